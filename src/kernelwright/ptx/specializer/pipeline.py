"""Runs the passes over an entry, and holds back until the result fits its registers."""

from __future__ import annotations

from typing import NamedTuple

from kernelwright.core.collector import CollectorPaused
from kernelwright.ptx.flow.lower import lower
from kernelwright.ptx.flow.program import Program, Unsupported
from kernelwright.ptx.passes import dead_code, inline, merge, noncoherent, relayout, reuse, unroll
from kernelwright.ptx.passes.aliasing import Memory
from kernelwright.ptx.passes.constants import Inputs
from kernelwright.ptx.specializer import pressure
from kernelwright.ptx.specializer.assumptions import Assumptions, Reliance, Settings
from kernelwright.ptx.specializer.emit import emit
from kernelwright.ptx.specializer.evaluator import Evaluator
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.graph import Block, all_ops
from kernelwright.ptx.syntax import Module

OPTIONAL_PASSES = (inline.NAME, unroll.NAME, relayout.NAME, reuse.NAME, merge.NAME, noncoherent.NAME)

# What is given up, in turn, while the result needs too many registers.
_RETREATS = ((), (reuse.NAME,), (unroll.NAME, inline.NAME), (relayout.NAME, merge.NAME))
# With fewer loaded words than this, ptxas cannot reach 64 registers by starting loads early.
_FEW_LOADED_WORDS = 32


class Body(NamedTuple):
    lines: list[str]
    reliance: Reliance
    remarks: list[Remark]
    register_cap: int | None = None  # For `.maxnreg`.


class Optimizer:
    """One entry, lowered once, to be optimised for any number of launches."""

    def __init__(self, module: Module, name: str | None) -> None:
        self.module = module
        self.entry = module.entry(name)
        self.prefix = _unused_prefix(module.source.text)
        self.widest = 32 if module.architecture >= 100 and module.version >= (8, 8) else 16
        self._programs: dict[bool, Program | Unsupported] = {}
        self._pressure: int | None = None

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
        own_limit = pressure.register_limit(self.entry, None)
        limit = min(settings.max_registers or own_limit, self._launch_limit(assumptions, settings))
        retreats: list[Remark] = []
        for given_up in _RETREATS:
            settings = settings._replace(disabled=settings.disabled.union(given_up))
            with CollectorPaused():
                blocks, body = self._attempt(assumptions, settings)
            needed = pressure.pressure_of_lines(body.lines, self.prefix)
            if needed + pressure.MARGIN <= limit or needed <= min(self._original_pressure(), pressure.FEW):
                loaded = sum(atom.bits for op in all_ops(blocks) if op.access for atom in op.results) // 32
                may_grow = limit < own_limit and max(needed, loaded) >= _FEW_LOADED_WORDS
                return body._replace(
                    remarks=body.remarks + retreats, register_cap=limit if may_grow else None
                )
            reason = f"the result needs about {needed + pressure.MARGIN} registers, and may have {limit}"
            retreats = [
                Remark("registers", False, self.entry.item.start, f"some passes are left out: {reason}")
            ]
        raise Unsupported(reason, self.entry.item.start)

    def _launch_limit(self, assumptions: Assumptions, settings: Settings) -> int:
        """A kernel must stay small enough for each block that it could be launched with before."""
        is_declared = self.entry.sizes("reqntid") or self.entry.sizes("maxntid")
        if is_declared or (assumptions.block and not settings.guarded):
            return pressure.register_limit(self.entry, assumptions.block)
        limit = pressure.register_limit(self.entry, assumptions.block)
        fits_any_block = self._original_pressure() + pressure.MARGIN <= pressure.FOR_ANY_BLOCK
        return min(limit, pressure.FOR_ANY_BLOCK) if fits_any_block else limit

    def _original_pressure(self) -> int:
        if self._pressure is None:
            self._pressure = pressure.pressure_of_entry(self.entry)
        return self._pressure

    def _attempt(self, assumptions: Assumptions, settings: Settings) -> tuple[list[Block], Body]:
        program = self.program(inline.NAME not in settings.disabled)
        builder = Builder()
        builder.remarks += [
            Remark(inline.NAME, True, at, f"`{name}` is inlined") for at, name in program.inlined
        ]
        inputs = Inputs(builder, self.entry, assumptions, settings.widest)
        blocks = Evaluator(program, builder, inputs, settings).run()
        dead_code.remove_dead_code(blocks)
        memory = Memory(blocks, inputs, settings.guarded)
        if relayout.NAME not in settings.disabled and relayout.relayout(blocks, memory, builder):
            dead_code.remove_dead_code(blocks)
            memory = Memory(blocks, inputs, settings.guarded)
        if noncoherent.NAME not in settings.disabled and self.module.architecture >= 32:
            noncoherent.mark_noncoherent(blocks, memory, builder)
        for block in blocks:
            if reuse.NAME not in settings.disabled:
                reuse.reuse_loads(block, memory, builder)
            if merge.NAME not in settings.disabled:
                merge.merge_accesses(block, memory, builder, settings.widest)
        lines = emit(blocks, self.prefix)
        pinned = [f"\t.reg .{register.type} {register.name};" for register in program.pinned.values()]
        return blocks, Body(pinned + lines, inputs.reliance, builder.remarks)


def _unused_prefix(text: str) -> str:
    prefix = "k"
    while f"%{prefix}" in text or f"${prefix}_" in text:
        prefix += "w"
    return prefix
