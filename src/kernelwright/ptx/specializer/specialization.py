"""`ptx specialize`: one entry, for one launch."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, UsageError, did_you_mean
from kernelwright.core.inputs import StrPath
from kernelwright.ptx.launch import Launch
from kernelwright.ptx.launch_file import parse_launch, read_launch
from kernelwright.ptx.passes import constants
from kernelwright.ptx.specializer import promises
from kernelwright.ptx.specializer.assumptions import DEFAULT_UNROLL_BUDGET, Assumptions, Settings
from kernelwright.ptx.specializer.explain import Decision, decisions
from kernelwright.ptx.specializer.manifest import head_comment, manifest
from kernelwright.ptx.specializer.pipeline import OPTIONAL_PASSES, Optimizer
from kernelwright.ptx.specializer.promises import Name
from kernelwright.ptx.specializer.rewrite import entry_text, in_style_of, replacements, rewrite
from kernelwright.ptx.ssa.builder import Remark
from kernelwright.ptx.syntax import Item, Module, Symbol, read_module
from kernelwright.ptx.syntax.printer import module_pieces
from kernelwright.ptx.syntax.tokens import NAME

MAX_UNROLL_BUDGET = 8192


class Specialization(NamedTuple):
    entry: str
    params: tuple[int, ...]  # The original positions of the parameters that remain.
    manifest: dict[str, Any]
    warnings: tuple[Diagnostic, ...]
    original: Module
    launch: Launch | None
    definition: str  # The text of the new entry.
    head: str  # The comment for the start of the file.
    remarks: tuple[Remark, ...]

    @property
    def text(self) -> str:
        """The whole module. All but the entry is as it was."""
        return "".join(combined_text([self]))

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return decisions(self.original.source, self.remarks)


def combined_text(results: Sequence[Specialization]) -> Iterator[str]:
    """The pieces of one module with several of its entries specialised."""
    module = results[0].original
    texts: dict[Item, str] = {}
    for result in results:
        texts |= replacements(module, result.entry, result.definition)
    yield from (result.head for result in results)
    yield from module_pieces(module, texts)


def specialize(
    input: StrPath | Module,
    launch: StrPath | Launch | Mapping[str, Any] | None = None,
    *,
    entry: str | None = None,
    values: Mapping[Name, int | float] | None = None,
    grid: int | Sequence[int] | None = None,
    block: int | Sequence[int] | None = None,
    align: int | Mapping[Name, int] | None = None,
    no_overlap: bool = False,
    runtime: Iterable[Name] = (),
    bake: bool = False,
    disable: Iterable[str] = (),
    unroll_budget: int = DEFAULT_UNROLL_BUDGET,
    max_registers: int | None = None,
    verify: bool = False,
) -> Specialization:
    """Specialise an entry to a launch, or to the facts from `values` to `no_overlap`.

    The result tests what it assumes and is right for every launch, unless it is baked.
    """
    settings = checked_settings(disable, unroll_budget, max_registers)._replace(guarded=not bake)
    if launch is not None and (values or grid or block or align or no_overlap):
        raise UsageError("a launch states the values, sizes and pointers itself; give it or them, not both")
    if launch is None and verify:
        raise UsageError("verifying needs a launch, for the buffers to run on")
    module = input if isinstance(input, Module) else read_module(input)
    if launch is not None and not isinstance(launch, Launch):
        launch = parse_launch(launch) if isinstance(launch, Mapping) else read_launch(launch)
    if launch and launch.entry and entry and launch.entry != entry:
        raise UsageError(f"the launch is one of `{launch.entry}`, not of `{entry}`")
    with CollectorPaused():
        optimizer = Optimizer(module, entry or (launch.entry if launch else None))
        if launch:
            launch = launch._replace(entry=optimizer.entry.name)
            assumptions = promises.from_launch(optimizer.entry, launch)
        else:
            alignments: Mapping[Name, int] = (
                {promises.ALL_POINTERS: align} if isinstance(align, int) else align or {}
            )
            assumptions = promises.from_facts(optimizer, values or {}, grid, block, alignments, no_overlap)
        assumptions = promises.left_to_run_time(optimizer.entry, assumptions, runtime)
        result = _specialized(optimizer, launch, assumptions, settings)
    if verify:
        from kernelwright.ptx.specializer.proof import prove

        return result._replace(warnings=result.warnings + prove(result, max_registers))
    return result


def _specialized(
    optimizer: Optimizer, launch: Launch | None, assumptions: Assumptions, settings: Settings
) -> Specialization:
    entry, bake = optimizer.entry, not settings.guarded
    rewritten = rewrite(optimizer, assumptions, settings)
    droppable = assumptions.droppable if bake else frozenset()
    if droppable and (place := _address_taken(optimizer.module, entry.name)) is not None:
        reason = "the module may launch the entry itself, so its parameters stay"
        rewritten.remarks.append(Remark(constants.NAME, False, place, reason))
        droppable = frozenset()
    kept = tuple(
        position
        for position, parameter in enumerate(entry.parameters)
        if position not in droppable or rewritten.reads(parameter)
    )
    facts = manifest(entry, kept, assumptions, rewritten.reliance, bake)
    definition = entry_text(entry, rewritten, kept)
    head = in_style_of(entry, head_comment(entry, facts)) if bake else ""
    warnings, remarks = rewritten.warnings, tuple(rewritten.remarks)
    return Specialization(
        entry.name, kept, facts, warnings, optimizer.module, launch, definition, head, remarks
    )


def _address_taken(module: Module, name: str) -> int | None:
    """Where an instruction or an initialiser names an entry, as a launch from the device does."""
    mention = re.compile(rf"{re.escape(name)}\s*[;,}})]")  # Few items have it, and the rest are not decoded.
    for item in module.items:
        if not mention.search(module.source.text, item.start, item.end):
            continue
        if item.kind == "variable" and name in re.findall(NAME, module.source.text[item.start : item.end]):
            return item.start
        if item.kind in ("entry", "func") and item.body_start is not None:
            for instruction in module.function(item.name).instructions:
                if instruction.opcode == "mov" and Symbol(name) in instruction.operands:
                    return instruction.start
    return None


def checked_settings(disable: Iterable[str], unroll_budget: int, max_registers: int | None) -> Settings:
    disabled = frozenset(disable)
    for name in sorted(disabled.difference(OPTIONAL_PASSES)):
        advice = did_you_mean(name, OPTIONAL_PASSES) or f"those are {', '.join(OPTIONAL_PASSES)}"
        raise UsageError(f"`{name}` is not a pass that can be turned off; {advice}")
    if not 0 <= unroll_budget <= MAX_UNROLL_BUDGET:
        raise UsageError(f"the unroll budget is from 0 to {MAX_UNROLL_BUDGET:,} instructions")
    if max_registers is not None and not 16 <= max_registers <= 255:
        raise UsageError("the most registers for a thread is from 16 to 255")
    return Settings(disabled, unroll_budget, max_registers=max_registers)
