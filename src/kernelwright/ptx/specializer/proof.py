"""`--verify`: the checks that a specialised kernel must pass before it is written."""

from __future__ import annotations

from kernelwright.core.diagnostics import Diagnostic, InputError, error
from kernelwright.ptx.specializer.budget import misfit, takes_any_block
from kernelwright.ptx.specializer.specialization import Specialization
from kernelwright.ptx.syntax import parse_module
from kernelwright.ptx.toolchain import AssemblyError, entry_resources
from kernelwright.ptx.verification import verify


def prove(result: Specialization, max_registers: int | None) -> tuple[Diagnostic, ...]:
    """Raise InputError unless it gives the original's results and, where ptxas is installed, still fits."""
    assert result.launch
    rewritten = parse_module(result.text, f"<{result.entry}, specialised>")
    warnings = verify(result.original, rewritten, result.launch, params=result.params).warnings
    place = result.original.source.span(result.original.definitions[result.entry].start)
    try:
        before = entry_resources(result.original, result.entry, max_registers)
    except AssemblyError:  # An older ptxas, which is no judge of this module.
        return warnings
    try:
        after = entry_resources(rewritten, result.entry, max_registers)
    except AssemblyError as failure:
        raise InputError(
            error("not-verified", f"ptxas rejects the specialised kernel: {failure}", place)
        ) from None
    for_any_block = takes_any_block(rewritten.entry(result.entry))
    if before and after and (message := misfit(before, after, for_any_block)):
        fault = error("not-verified", f"the specialised kernel {message}", place)
        raise InputError(fault.with_help("leave out passes, as with `--disable unroll,reuse`"))
    return warnings
