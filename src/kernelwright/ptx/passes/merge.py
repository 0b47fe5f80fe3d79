"""Merges accesses to neighbouring bytes into the widest that is proved aligned.

Loads move up to the first of their group and stores down to the last, and never across anything
that `Memory.obstacle` names.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable

from kernelwright.ptx.flow.opcodes import LOAD, ORDERED, PURE, STORE
from kernelwright.ptx.passes.aliasing import Memory
from kernelwright.ptx.passes.vectors import Vectors
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.graph import Block, Op
from kernelwright.ptx.ssa.values import ZERO, alignment

NAME = "merge"
MOST_CROSSED = 96  # Other accesses that one may move past. It bounds time and register pressure.

Group = dict[int, list[int]]  # For each displacement from a common base, the positions of accesses.


def merge_accesses(block: Block, memory: Memory, builder: Builder, widest: int) -> bool:
    """Say whether an obstacle kept some group from merging."""
    met_obstacle = False
    if len([op for op in block.ops if op.access and op.access.mergeable]) > 1:
        for effect in (LOAD, STORE):
            merger = _Merger(block.ops, effect, memory, builder, widest)
            block.ops = merger.run()
            met_obstacle = met_obstacle or merger.met_obstacle
    return met_obstacle


class _Merger:
    """Stores are handled as loads are, on the block reversed."""

    def __init__(self, ops: list[Op], effect: str, memory: Memory, builder: Builder, widest: int) -> None:
        self.effect = effect
        self.ops = ops if effect == LOAD else ops[::-1]
        self.memory = memory
        self.builder = builder
        self.widest = widest
        self.vectors = Vectors(builder)
        harmless = (PURE, ORDERED, LOAD) if effect == LOAD else (PURE, ORDERED)
        self.hazards = [at for at, op in enumerate(self.ops) if op.effect not in harmless]
        self.merged: dict[int, list[Op]] = {}  # What takes the place of each merged access.
        self.refusal = ""
        self.met_obstacle = False

    def run(self) -> list[Op]:
        groups: dict[Hashable, Group] = {}
        leaders: list[tuple[int, Group]] = []
        for position, op in enumerate(self.ops):
            if op.effect == self.effect and op.access and op.access.mergeable:
                key = op.inputs[0].terms, op.guard, op.access.qualifiers, op.access.lane_size
                group = groups.setdefault(key, {})
                group.setdefault(op.inputs[0].constant, []).append(position)
                leaders.append((position, group))
        for position, group in leaders:
            if position not in self.merged:
                self._merge(position, group)
        positions = range(len(self.ops)) if self.effect == LOAD else reversed(range(len(self.ops)))
        ops = [op for at in positions for op in self.merged.get(at, (self.ops[at],))]
        return self.vectors.without_repacking(ops)

    def _merge(self, leader: int, group: Group) -> None:
        op = self.ops[leader]
        assert op.access
        terms, displacement = op.inputs[0]
        size = op.access.size
        # The 32-byte forms exist only for global memory, and take no cache hints.
        is_plain = op.access.qualifiers in (("global",), ("global", "nc"))
        width = alignment(terms, self.widest if is_plain else 16)
        self.refusal = ""
        if size >= width and size < 16 and (displacement - size in group or displacement + size in group):
            self.refusal = f"the address is not known to be {2 * size}-byte aligned"
        members: list[int] = []
        while width > size and not members:
            members = self._members(leader, group, displacement - displacement % width, width)
            if members:
                self._replace(leader, members, width)
            width //= 2
        if self.refusal or (size < 16 and not members):
            refusal = self.refusal or "no access with the same guard completes an aligned group with it"
            self.builder.remarks.append(Remark(NAME, False, op.step.offset, refusal))

    def _members(self, leader: int, group: Group, start: int, width: int) -> list[int]:
        """Accesses that cover the bytes exactly and can all move to the leader's place, or none."""
        members, displacement = [], start
        while displacement < start + width:
            positions = group.get(displacement, [])
            first = bisect_left(positions, leader)
            member = next((at for at in positions[first : first + 4] if at not in self.merged), None)
            access = None if member is None else self.ops[member].access
            if member is None or access is None:
                return []
            members.append(member)
            displacement += access.size
        if displacement != start + width or leader not in members:
            return []
        return members if all(self._can_move(member, leader) for member in members) else []

    def _can_move(self, member: int, leader: int) -> bool:
        op = self.ops[member]
        if any(value != ZERO for value in op.otherwise) and not self.vectors.keeps_defaults(op):
            self.refusal = "a guarded load would have to keep an earlier value of its register"
            return False
        crossed = self.hazards[bisect_right(self.hazards, leader) : bisect_left(self.hazards, member)]
        if len(crossed) > MOST_CROSSED:
            self.refusal = "its neighbour is too far away"
            return False
        for position in crossed:
            # One that was merged has itself moved to before the leader, so their order is kept.
            if position not in self.merged and (obstacle := self.memory.obstacle(op, self.ops[position])):
                self.refusal = f"its neighbour would have to cross {obstacle}"
                self.met_obstacle = True
                return False
        return True

    def _replace(self, leader: int, members: list[int], width: int) -> None:
        ops = [self.ops[member] for member in members]
        if self.effect == LOAD:
            vector, parts = self.vectors.load(self.ops[leader], ops, width)
        else:
            vector, parts = self.vectors.store(self.ops[leader], ops, width), [[] for _ in members]
        self.merged.update(zip(members, parts, strict=True))
        self.merged[leader] = vector + self.merged[leader]
        message = f"{len(members)} {self.effect}s become one of {width} bytes"
        self.builder.remarks += [Remark(NAME, True, op.step.offset, message) for op in ops]
