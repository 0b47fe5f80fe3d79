"""`--verify`: the checks that a specialised kernel must pass before it is written."""

from __future__ import annotations

from kernelwright.core.diagnostics import Diagnostic, InputError, error
from kernelwright.ptx.specializer.specialization import Specialization
from kernelwright.ptx.syntax import Module, parse_module
from kernelwright.ptx.toolchain import AssemblyError, assemble
from kernelwright.ptx.verification import verify


def prove(result: Specialization, max_registers: int | None) -> tuple[Diagnostic, ...]:
    """Raise InputError unless it gives the original's results and, where ptxas is installed, no new spill."""
    assert result.launch
    rewritten = parse_module(result.text, f"<{result.entry}, specialised>")
    warnings = verify(result.original, rewritten, result.launch, params=result.params).warnings
    place = result.original.source.span(result.original.definitions[result.entry].start)
    try:
        before = _spilled_bytes(result.original, result.entry, max_registers)
    except AssemblyError:  # An older ptxas, which is no judge of this module.
        return warnings
    try:
        after = _spilled_bytes(rewritten, result.entry, max_registers)
    except AssemblyError as failure:
        raise InputError(
            error("not-verified", f"ptxas rejects the specialised kernel: {failure}", place)
        ) from None
    if after and not before:
        fault = error(
            "not-verified", f"the specialised kernel spills {after} bytes, and the original none", place
        )
        raise InputError(fault.with_help("leave out passes, as with `--disable unroll,reuse`"))
    return warnings


def _spilled_bytes(module: Module, entry: str, max_registers: int | None) -> int:
    resources = assemble(module, [entry], max_registers=max_registers, disassemble=False)
    return resources[entry].spilled_bytes if resources and entry in resources else 0
