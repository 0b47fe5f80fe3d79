"""Estimates the registers that a rewritten body asks of ptxas."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from kernelwright.ptx.flow.lower import lower
from kernelwright.ptx.flow.opcodes import LOAD, ORDERED, PURE
from kernelwright.ptx.flow.program import Program, Unsupported
from kernelwright.ptx.flow.registers import words
from kernelwright.ptx.ssa.graph import Block, Op, all_ops
from kernelwright.ptx.syntax import Module

FOR_A_CALL = 16  # The registers that the calling convention sets aside.
UNBOUNDED = 255


class Demand(NamedTuple):
    """In 32-bit words."""

    live: int  # The most at once, as the body is written.
    original: int  # Likewise, in the original.
    hidden: int  # What the text does not show: callees, unknown instructions, and reads that are kept.
    loaded: int  # By all instructions together.
    has_loops: bool


def demand_of(module: Module, program: Program, blocks: list[Block], live: int) -> Demand:
    loops = _loops(blocks)
    effects = {op: block for block in blocks for op in block.ops if op.effect != PURE}
    kept = _words(_repeated_reads(effects)) + max(map(_words, map(_steady_reads, loops)), default=0)
    pinned = sum(words(program.widths[register]) for register in program.pinned)
    calls = max((_for_callee(module, name) for name in program.callees), default=0)
    return Demand(live, program.pressure, kept + pinned + calls, _words(effects), bool(loops))


def _words(ops: Iterable[Op]) -> int:
    return sum([words(atom.bits) for op in ops for atom in op.results])


def _for_callee(module: Module, name: str) -> int:
    if name not in module.definitions:  # Such as `vprintf`.
        return FOR_A_CALL
    try:
        callee = lower(module, module.function(name), inline=True)
    except Unsupported:
        return UNBOUNDED
    return UNBOUNDED if callee.callees or callee.pinned else FOR_A_CALL + callee.pressure


def _loops(blocks: list[Block]) -> list[list[Block]]:
    places = {block: place for place, block in enumerate(blocks)}
    ends = {
        places[successor]: place
        for place, block in enumerate(blocks)
        for successor in block.successors()
        if places[successor] <= place
    }
    return [blocks[start : end + 1] for start, end in ends.items()]


def _reads_what_never_changes(op: Op) -> bool:
    if op.access:
        return op.effect == LOAD and ("nc" in op.access.qualifiers or op.access.space == "const")
    return op.template.startswith(("tex", "tld4"))


def _may_write(op: Op) -> bool:
    return op.effect not in (PURE, ORDERED, LOAD) and not _reads_what_never_changes(op)


def _repeated_reads(ops: dict[Op, Block]) -> Iterable[Op]:
    """ptxas holds the first one's result for the next, and would rather spill it than read again."""
    latest: dict[Hashable, Block] = {}
    repeated: dict[Hashable, Op] = {}
    writes = 0
    for op, block in ops.items():
        if _may_write(op):
            writes += 1
        elif op.effect != ORDERED:
            key = op.template, op.inputs, None if _reads_what_never_changes(op) else writes
            if key in latest and latest[key].dominates(block):
                repeated[key] = op
            else:
                latest[key] = block
    return repeated.values()


def _steady_reads(loop: list[Block]) -> list[Op]:
    """ptxas may hold these from one iteration to the next, or make them before the loop."""
    ops = [op for op in all_ops(loop) if op.effect != PURE]
    if any(map(_may_write, ops)):
        return list(filter(_reads_what_never_changes, ops))
    return [op for op in ops if op.effect != ORDERED]
