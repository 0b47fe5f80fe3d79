"""`ptx verify`: two kernels must leave the same bits in every buffer and global variable."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from kernelwright.core.diagnostics import Diagnostic, InputError, error, raise_if_errors, warning
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.ptx.execution import (
    DEFAULT_MAX_STEPS,
    LaunchLike,
    ManifestLike,
    Outcome,
    as_module,
    execute,
    narrowed,
    outcome_of,
)
from kernelwright.ptx.interpreter.data import initial_contents, numbers_of
from kernelwright.ptx.interpreter.scheduler import Scheduler
from kernelwright.ptx.interpreter.values import Array
from kernelwright.ptx.launch import Buffer
from kernelwright.ptx.launch_file import as_launch
from kernelwright.ptx.syntax import Module

# Half of each format's digits: what atomic sums must agree in, since their order is not defined.
_SUM_TOLERANCES = {"bfloat16": 2.0**-4, "float16": 2.0**-5, "float32": 2.0**-12, "float64": 2.0**-26}
_MOST_STORES_SHOWN = 3


class Verification(NamedTuple):
    first: Outcome
    second: Outcome
    warnings: tuple[Diagnostic, ...]


def verify(
    first: StrPath | Module,
    second: StrPath | Module,
    launch: LaunchLike,
    *,
    manifest: ManifestLike | None = None,
    params: Sequence[int] | None = None,
    data: Mapping[str, Any] | None = None,
    seed: int = 0,
    max_steps: int = DEFAULT_MAX_STEPS,
) -> Verification:
    """Run two kernels on the same data. Raises InputError if either faults or their results differ.

    `manifest` or `params` says which parameters `second` still takes. The rest is as for `run`.
    """
    modules, launch = (as_module(first), as_module(second)), as_launch(launch)
    launch = launch._replace(entry=modules[0].entry(launch.entry).name)
    contents = initial_contents(launch, seed, data)
    other = narrowed(launch, manifest, params)
    if len(modules[1].entry_names) == 1:
        other = other._replace(entry=None)
    before = execute(modules[0], launch, contents, max_steps)
    try:
        after = execute(modules[1], other, contents, max_steps)
    except InputError as failure:
        fault = failure.diagnostics[0]
        if fault.code != "launch-mismatch" or len(other.arguments) < len(launch.arguments):
            raise
        raise InputError(fault.with_help("for a baked kernel, give its `--manifest` or `--params`")) from None
    comparison = _Comparison(before, after, contents)
    try:
        return comparison.verdict()
    except InputError as failure:
        if not any(instruction.opcode == "atom" for instruction in before.entry.instructions):
            raise
        difference = failure.diagnostics
    # Blocks that run together reach an atomic in the order of the text, which a rewrite changes.
    with suppress(InputError):
        before, after = (
            execute(run.machine.module, run.machine.launch, contents, max_steps, block_by_block=True)
            for run in (before, after)
        )
        return _Comparison(before, after, contents).verdict()
    raise InputError(
        *[fault.with_note("the order of atomics, which is not defined, may be why") for fault in difference]
    )


class _Comparison:
    def __init__(self, before: Scheduler, after: Scheduler, contents: Mapping[str, Array]) -> None:
        self.runs = before, after
        self.contents = contents
        self.outcomes = outcome_of(before), outcome_of(after)
        self.place: Span = after.entry.source.span(after.entry.item.start)

    def verdict(self) -> Verification:
        findings = [*self.outcomes[0].warnings, *self.findings()]
        return Verification(*self.outcomes, raise_if_errors(findings))

    def findings(self) -> Iterator[Diagnostic]:
        for buffer in self.outcomes[0].launch.buffers.values():
            yield from self._compare_buffer(buffer)
        machines = [run.machine for run in self.runs]
        names = dict.fromkeys(name for machine in machines for name in machine.written_variables())
        for name in names:
            first, second = (machine.variable(name) for machine in machines)
            if first is None or second is None or not np.array_equal(first, second):
                yield error("results-differ", f"the kernels leave different bytes in `{name}`", self.place)
        if not names and not any(any(outcome.written.values()) for outcome in self.outcomes):
            yield warning("nothing-written", "neither kernel writes anything in this launch", self.place)

    def _compare_buffer(self, buffer: Buffer) -> Iterator[Diagnostic]:
        first, second = (outcome.buffers[buffer.name].reshape(-1) for outcome in self.outcomes)
        bits = f"u{first.itemsize}"
        differs = first.view(bits) != second.view(bits)
        if not differs.any():
            return
        first, second = numbers_of(buffer, first), numbers_of(buffer, second)
        if buffer.dtype in _SUM_TOLERANCES:
            regions = [run.machine.buffers[buffer.name] for run in self.runs]
            is_sum = np.all([region.within(region.marked("summed")).view(bits) for region in regions], axis=0)
            scale = np.abs(first[is_sum & np.isfinite(first)]).max(initial=0)
            with np.errstate(all="ignore"):
                differs &= ~(is_sum & (np.abs(first - second) <= _SUM_TOLERANCES[buffer.dtype] * scale))
        if not differs.any():
            message = f"atomic sums in `{buffer.name}` were made in another order, and differ by rounding"
            yield warning("unordered-sum", message, self.place)
            return
        at = int(differs.argmax())
        index = ", ".join(str(int(part)) for part in np.unravel_index(at, buffer.shape or (1,)))
        message = (
            f"`{buffer.name}[{index}]` is {first[at]!s} after the first kernel but {second[at]!s} after the "
            f"second; {np.count_nonzero(differs):,} of {len(differs):,} elements differ"
        )
        yield self._with_stores(error("results-differ", message, self.place), buffer.name, at * int(bits[1]))

    def _with_stores(self, fault: Diagnostic, name: str, byte: int) -> Diagnostic:
        """Runs both kernels again, to find the instructions that store to a byte."""
        for which, run in zip(("first", "second"), self.runs, strict=True):
            again = execute(
                run.machine.module, run.machine.launch, self.contents, run.max_steps, (name, byte)
            )
            stores = [found for found in again.warnings.values() if found.code == "watched-store"]
            for store in stores[:_MOST_STORES_SHOWN]:
                fault = fault.with_note(f"the {which} kernel {store.message}", store.span)
            if not stores:
                fault = fault.with_note(f"the {which} kernel does not store to it")
        return fault
