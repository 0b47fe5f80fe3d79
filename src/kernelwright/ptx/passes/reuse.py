"""Replaces a load by an earlier one of the same bytes, if nothing between can have changed them."""

from __future__ import annotations

from collections.abc import Hashable

from kernelwright.ptx.flow.opcodes import LOAD, ORDERED, PURE
from kernelwright.ptx.passes.aliasing import Memory
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.graph import Block, Op

NAME = "reuse"
MOST_CROSSED = 64  # Stores and barriers between the two loads.


def reuse_loads(block: Block, memory: Memory, builder: Builder) -> None:
    earlier: dict[Hashable, tuple[Op, int]] = {}
    effects: list[Op] = []
    ops: list[Op] = []
    for op in block.ops:
        if op.effect == LOAD and op.access and op.access.mergeable:
            key = op.inputs[0], op.access, op.guard, op.otherwise
            first, position = earlier.get(key, (None, 0))
            if first and _still_holds(first, op, effects[position:], memory):
                builder.remarks.append(Remark(NAME, True, op.step.offset, "the value was already loaded"))
                ops += [_copy(op, index, first) for index in range(len(op.results))]
                continue
            earlier[key] = op, len(effects)
        elif op.effect not in (PURE, ORDERED, LOAD):
            effects.append(op)
        ops.append(op)
    block.ops = ops


def _still_holds(first: Op, second: Op, between: list[Op], memory: Memory) -> bool:
    if [atom.bits for atom in first.results] != [atom.bits for atom in second.results]:
        return False
    return len(between) <= MOST_CROSSED and not any(memory.obstacle(second, other) for other in between)


def _copy(load: Op, index: int, first: Op) -> Op:
    source = first.results[index]
    op = Op("", (source.value,), (source.bits,), PURE, load.block, load.facts, load.step)
    op.results = (load.results[index],)
    return op
