"""Runs the passes over an entry."""

import re
from typing import NamedTuple

from kernelwright.core.collector import CollectorPaused
from kernelwright.ptx.flow.lower import lower
from kernelwright.ptx.flow.program import Program, Unsupported
from kernelwright.ptx.launch import grid_in_blocks
from kernelwright.ptx.passes import (
    dead_code,
    edge,
    inline,
    merge,
    noncoherent,
    relayout,
    reuse,
    unroll,
    versioning,
)
from kernelwright.ptx.passes.aliasing import Memory
from kernelwright.ptx.passes.constants import Inputs
from kernelwright.ptx.specializer.assumptions import Assumptions, Reliance, Settings
from kernelwright.ptx.specializer.demand import Demand, demand_of
from kernelwright.ptx.specializer.emit import emit
from kernelwright.ptx.specializer.evaluator import Evaluator
from kernelwright.ptx.specializer.judge import Judge
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.graph import Block, find_dominators
from kernelwright.ptx.syntax import Module

OPTIONAL_PASSES = tuple(
    module.NAME for module in (inline, unroll, edge, relayout, noncoherent, reuse, merge, versioning)
)


class Body(NamedTuple):
    lines: list[str]
    demand: Demand
    reliance: Reliance
    remarks: list[Remark]


class _Attempt(NamedTuple):
    blocks: list[Block]
    inputs: Inputs
    remarks: list[Remark]


class Optimizer:
    """One entry, lowered once, to be optimised for any number of launches."""

    def __init__(self, module: Module, name: str | None) -> None:
        self.module = module
        self.entry = module.entry(name)
        self.prefix = _unused_prefix(module.source.text)
        self.widest = 32 if module.architecture >= 100 and module.version >= (8, 8) else 16
        self.judge = Judge(module, self.entry)
        self._programs: dict[bool, Program | Unsupported] = {}

    def program(self, inlining: bool = True) -> Program:
        if inlining not in self._programs:
            try:
                with CollectorPaused():
                    self._programs[inlining] = lower(self.module, self.entry, inlining)
            except Unsupported as refusal:
                self._programs[inlining] = refusal
        program = self._programs[inlining]
        if isinstance(program, Unsupported):
            raise Unsupported(program.reason, program.offset)
        return program

    def optimize(self, assumptions: Assumptions, settings: Settings) -> Body:
        """Raises `Unsupported` if the entry must stay as it is."""
        settings = settings._replace(widest=self.widest)
        if assumptions.grid:
            assumptions = assumptions._replace(grid=grid_in_blocks(self.entry, assumptions.grid))
        program = self.program(inline.NAME not in settings.disabled)
        blocks, inputs, remarks = self._best_attempt(program, assumptions, settings)
        lines, live = emit(blocks, self.prefix)
        pinned = [f"\t.reg .{register.type} {register.name};" for register in program.pinned.values()]
        return Body(pinned + lines, demand_of(self.module, program, blocks, live), inputs.reliance, remarks)

    def _best_attempt(self, program: Program, assumptions: Assumptions, settings: Settings) -> _Attempt:
        whole = self._attempt(program, assumptions, settings, split=False)
        if edge.NAME not in settings.disabled and edge.may_pay(whole.blocks, whole.inputs):
            split = self._attempt(program, assumptions, settings, split=True)
            if edge.has_paid(whole.blocks, split.blocks):
                return split
        return whole

    def _attempt(
        self, program: Program, assumptions: Assumptions, settings: Settings, split: bool
    ) -> _Attempt:
        builder = Builder()
        builder.step.offset = self.entry.item.start
        builder.remarks += [
            Remark(inline.NAME, True, at, f"`{name}` is inlined") for at, name in program.inlined
        ]
        inputs = Inputs(builder, self.entry, assumptions, settings.widest)
        condition = edge.is_interior(builder, inputs) if split else None
        blocks = Evaluator(program, builder, inputs, settings).run(condition)
        dead_code.remove_dead_code(blocks, builder)
        memory = Memory(blocks, inputs, settings.guarded)
        start = edge.interior(blocks) if split else blocks[0]
        if relayout.NAME not in settings.disabled and relayout.relayout(start, memory, builder):
            dead_code.remove_dead_code(blocks, builder)
            memory = Memory(blocks, inputs, settings.guarded)
        if noncoherent.NAME not in settings.disabled and self.module.architecture >= 32:
            noncoherent.mark_noncoherent(blocks, memory, builder)
        return _Attempt(_with_fewer_accesses(blocks, memory, builder, settings), inputs, builder.remarks)


def _with_fewer_accesses(
    blocks: list[Block], memory: Memory, builder: Builder, settings: Settings
) -> list[Block]:
    result = list(blocks)
    for block in blocks:
        if reuse.NAME not in settings.disabled:
            reuse.reuse_loads(block, memory, builder)
        if merge.NAME in settings.disabled:
            continue
        met_obstacle = merge.merge_accesses(block, memory, builder, settings.widest)
        has_room = len(result) < len(blocks) + versioning.MOST_BLOCKS
        if met_obstacle and has_room and versioning.NAME not in settings.disabled:
            following = result.index(block) + 1
            result[following:following] = versioning.version(block, result, memory, builder, settings.widest)
    find_dominators(result)
    return result


def _unused_prefix(text: str) -> str:
    prefix = "k"
    # A search for two characters is slow in megabytes of registers. The expression finds the rarer first.
    while re.search(rf"{prefix}(?:(?<=%{prefix})|_(?<=\${prefix}_))", text):
        prefix += "w"
    return prefix
