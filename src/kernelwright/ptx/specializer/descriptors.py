"""`ptx replace`: folds the shapes of MLIR's memref descriptors into a kernel.

A memref of rank `r` is `3 + 2r` parameters: the allocated pointer, the aligned pointer, an offset,
the sizes and the strides. A shape file has a row `[offset, sizes..., strides...]` for each memref.
"""

import os
import re
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.documents import parse_json
from kernelwright.core.inputs import STANDARD_INPUT, StrPath, depend_on, read_source
from kernelwright.core.source import Source, Span
from kernelwright.ptx.passes import noncoherent
from kernelwright.ptx.specializer.assumptions import NOTHING_KNOWN, Assumptions, PointerFact, Settings
from kernelwright.ptx.specializer.explain import Decision, decisions
from kernelwright.ptx.specializer.pipeline import Optimizer
from kernelwright.ptx.specializer.rewrite import Rewritten, entry_text, replacements, rewrite
from kernelwright.ptx.ssa.builder import Remark
from kernelwright.ptx.syntax import Function, Module, print_module, read_module

PROMISED_ALIGNMENT = 16
_SMALLEST_DESCRIPTOR = 3


class Replacement(NamedTuple):
    text: str  # The whole module.
    params: tuple[int, ...] | None  # The original positions of the parameters that remain; None for a copy.
    warnings: tuple[Diagnostic, ...]
    source: Source
    remarks: tuple[Remark, ...] = ()

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return decisions(self.source, self.remarks)


def replace(
    input: StrPath | Module,
    shapes: StrPath,
    *,
    nc: bool = False,
    dynamic_shape: bool = False,
    entry: str | None = None,
) -> Replacement:
    """`nc` promises that the tensors do not overlap. With `dynamic_shape` the signature stays."""
    module = input if isinstance(input, Module) else read_module(input)
    name = os.fspath(shapes)
    if name != STANDARD_INPUT and not os.path.lexists(name):
        depend_on(name)
        missing = warning(
            "no-shape-file", f"`{name}` does not exist, so the input is copied", Span(name, line=0)
        )
        return Replacement(module.source.text, None, (missing,), module.source)
    source = read_source(name)
    rows = read_rows(source)
    optimizer = Optimizer(module, entry)
    function = optimizer.entry
    left_over = _check_fit(function, rows, source)
    warnings = [] if dynamic_shape else left_over  # With the signature kept, they are only tile sizes.
    assumptions = _assumptions(rows, nc, dynamic_shape)
    rewritten = rewrite(optimizer, assumptions, Settings(frozenset(() if nc else (noncoherent.NAME,))))
    _refuse_if_still_read(function, rewritten, assumptions)
    kept = tuple(
        position for position in range(len(function.parameters)) if position not in assumptions.droppable
    )
    text = print_module(module, replacements(module, function.name, entry_text(function, rewritten, kept)))
    return Replacement(text, kept, (*warnings, *rewritten.warnings), module.source, tuple(rewritten.remarks))


def read_rows(source: Source) -> list[list[int]]:
    rows = parse_json(source)
    if not isinstance(rows, list) or not rows:
        raise _invalid("the shape file has no rows; it is a list with one for each memref", source.span(0))
    for number, row in enumerate(rows):
        if not isinstance(row, list) or len(row) % 2 == 0:
            message = f"row {number} is not a list of an offset, the sizes, and as many strides"
            raise _invalid(message, _row_place(source, number))
        for index, item in enumerate(row):
            if type(item) is not int or not -(1 << 63) <= item < 1 << 64:
                raise _invalid(
                    f"row {number}, item {index} is not a 64-bit integer", _row_place(source, number)
                )
    return rows


def _invalid(message: str, span: Span) -> InputError:
    return InputError(error("invalid-value", message, span))


def _row_place(source: Source, number: int) -> Span:
    """The rows before it are flat lists of numbers, so counting brackets finds it."""
    ends = [source.text.index("[") + 1, *(match.end() for match in re.finditer(r"\]\s*,\s*", source.text))]
    return source.span(ends[number])


def _check_fit(entry: Function, rows: list[list[int]], source: Source) -> list[Diagnostic]:
    described, parameters = sum(2 + len(row) for row in rows), entry.parameters
    if described > len(parameters):
        message = f"the rows describe {described} parameters, but `{entry.name}` has {len(parameters)}"
        fault = error("shape-mismatch", message, _row_place(source, len(rows) - 1))
        raise InputError(fault.with_note("declared here", entry.source.span(entry.item.start)))
    for parameter in parameters[:described]:
        if parameter.type not in ("u64", "s64", "b64") or parameter.shape:
            message = f"`{parameter.name}` is not a 64-bit integer, so it is no part of a descriptor"
            raise InputError(
                error("shape-mismatch", message, entry.source.span(parameter.start, parameter.end))
            )
    rest = parameters[described : described + _SMALLEST_DESCRIPTOR]
    if len(rest) < _SMALLEST_DESCRIPTOR or any(parameter.size != 8 for parameter in rest):
        return []
    message = f"`{source.name}` has no row for `{rest[0].name}` and those after it, so they stay parameters"
    return [warning("shapes-left-over", message, entry.source.span(rest[0].start, rest[0].end))]


def _assumptions(rows: list[list[int]], apart: bool, dynamic_shape: bool) -> Assumptions:
    values, pointers, position = {}, {}, 0
    droppable: set[int] = set()
    for number, row in enumerate(rows):
        pointers[position, 0] = PointerFact()
        pointers[position + 1, 0] = PointerFact(PROMISED_ALIGNMENT, number if apart else None)
        if not dynamic_shape:
            for index, item in enumerate(row, position + 2):
                values[index] = NOTHING_KNOWN.including(0, 8, item)
            droppable.update((position, *values))
        position += 2 + len(row)
    return Assumptions(values, pointers, droppable=frozenset(droppable))


def _refuse_if_still_read(entry: Function, rewritten: Rewritten, assumptions: Assumptions) -> None:
    for position in sorted(assumptions.droppable):
        parameter = entry.parameters[position]
        if rewritten.reads(parameter):
            what = "takes the address of" if position in assumptions.values else "reads the allocated pointer"
            message = f"the kernel {what} `{parameter.name}`, which the host will no longer pass"
            fault = error("descriptor-in-use", message, entry.source.span(parameter.start, parameter.end))
            raise InputError(fault.with_help("pass `dynamic_shape` to keep the signature"))
