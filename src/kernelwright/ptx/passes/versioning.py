"""Where only a possible overlap keeps accesses from merging, each thread tests its own addresses.

The block is kept in two versions: merged for threads whose accesses are apart, and as it was for
the rest. Only the order within one thread changes, so this needs no promise from the caller.
"""

from __future__ import annotations

from functools import reduce

from kernelwright.ptx.flow.opcodes import LOAD, PURE, STORE
from kernelwright.ptx.passes.aliasing import Memory
from kernelwright.ptx.passes.merge import merge_accesses
from kernelwright.ptx.passes.ranges import BINARY, both
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.graph import Block, Branch, Jump, Op
from kernelwright.ptx.ssa.values import Atom, Linear, Terms, add_terms, constant, substitute

NAME = "versioning"
MOST_OPS = 400
MOST_TESTS = 6
MOST_BLOCKS = 96  # That one entry may gain.
SAVING_PER_TEST = 2  # In requests. A test costs about four machine instructions.


class _Hopeful(Memory):
    """Takes any two accesses to be apart if their bases can be compared beforehand, and lists those."""

    def __init__(self, memory: Memory, late: set[Atom]) -> None:
        vars(self).update(vars(memory))
        self.late = late
        self.pairs: dict[tuple[Terms, Terms], None] = {}

    def may_overlap(self, first: Op, second: Op) -> bool:
        assert first.access
        assert second.access
        if not super().may_overlap(first, second):
            return False
        one, other = first.inputs[0].terms, second.inputs[0].terms
        is_comparable = (
            first.access.space == second.access.space and first.widths[0] == second.widths[0] == 64
        )
        if one == other or not is_comparable or any(atom in self.late for atom, _ in one + other):
            return True
        if (other, one) not in self.pairs:
            self.pairs[one, other] = None
        return False


def version(block: Block, blocks: list[Block], memory: Memory, builder: Builder, widest: int) -> list[Block]:
    """The blocks that are to follow `block`, which then ends in the test; none if it does not pay."""
    # A barrier or a shuffle must not be split between two paths.
    if len(block.ops) > MOST_OPS or any(op.effect not in (PURE, LOAD, STORE) for op in block.ops):
        return []
    early, late = _split(block.ops)
    merged, plain, after = (Block(block, block.facts) for _ in range(3))
    merged_values = _copy(late, merged, builder)
    remarks = len(builder.remarks)
    hopeful = _Hopeful(memory, {atom for op in merged.ops for atom in op.results})
    merge_accesses(merged, hopeful, builder, widest)
    saving = sum(op.access is not None for op in late) - sum(op.access is not None for op in merged.ops)
    if not 0 < len(hopeful.pairs) <= min(MOST_TESTS, saving // SAVING_PER_TEST):
        del builder.remarks[remarks:]
        return []
    builder.remarks[remarks:] = [
        Remark(NAME, True, remark.offset, f"{remark.message} in threads whose own accesses do not overlap")
        for remark in builder.remarks[remarks:]
        if remark.applied
    ]
    after.joined = _used_elsewhere(late, block, blocks)
    after.exit = block.exit
    for side, values in ((merged, merged_values), (plain, _copy(late, plain, builder))):
        side.exit = Jump(after, tuple([values[atom] for atom in after.joined]))
    block.ops, builder.block = early, block
    tests = [_are_apart(builder, late, *pair) for pair in hopeful.pairs]
    block.exit = Branch(reduce(lambda one, other: both(builder, one, other), tests), merged, plain)
    return [merged, plain, after]


def _split(ops: list[Op]) -> tuple[list[Op], list[Op]]:
    """What the addresses are computed from, as far as that can be done before any store, and the rest."""
    needed: set[Atom] = set()
    for op in reversed(ops):
        if not needed.isdisjoint(op.results):
            needed.update(atom for value in op.reads() for atom, _ in value.terms)
        elif op.access:
            needed.update(atom for atom, _ in op.inputs[0].terms)
    early: list[Op] = []
    late: list[Op] = []
    unready: set[Atom] = set()
    has_stored = False
    for op in ops:
        has_stored = has_stored or op.effect == STORE
        is_ready = not any(atom in unready for value in op.reads() for atom, _ in value.terms)
        if is_ready and not needed.isdisjoint(op.results) and not (op.access and has_stored):
            early.append(op)
        else:
            late.append(op)
            unready.update(op.results)
    return early, late


def _copy(ops: list[Op], block: Block, builder: Builder) -> dict[Atom, Linear]:
    builder.block = block
    images: dict[Atom, Linear] = {}
    for op in ops:
        twin = builder.duplicate(op, tuple([substitute(value, images) for value in op.reads()]))
        images.update(zip(op.results, [atom.value for atom in twin.results], strict=True))
    return images


def _used_elsewhere(ops: list[Op], block: Block, blocks: list[Block]) -> list[Atom]:
    values = [value for other in blocks if other is not block for op in other.ops for value in op.reads()]
    for other in blocks:
        if other.exit:
            values += [other.exit.predicate] if isinstance(other.exit, Branch) else other.exit.arguments
    used = {atom for value in values for atom, _ in value.terms}
    return [atom for op in ops for atom in op.results if atom in used]


def _are_apart(builder: Builder, ops: list[Op], one: Terms, other: Terms) -> Linear:
    """They overlap if the distance between the bases lies in a window; one test covers both ends."""
    (first, first_end), (second, second_end) = _extent(ops, one), _extent(ops, other)
    nearest, farthest = second - first_end + 1, second_end - first - 1
    inputs = Linear(add_terms(one, other, -1), -nearest), constant(min(farthest - nearest, (1 << 64) - 1))
    return builder.compute("setp.gt.u64" + BINARY, inputs, (64, 64), 1).value


def _extent(ops: list[Op], base: Terms) -> tuple[int, int]:
    spans = [
        (op.inputs[0].constant, op.access.size) for op in ops if op.access and op.inputs[0].terms == base
    ]
    return min(start for start, _ in spans), max(start + size for start, size in spans)
