"""Assumptions from a launch file, or from facts that are given one by one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from math import prod

from kernelwright.core.diagnostics import UsageError, did_you_mean
from kernelwright.ptx.flow.program import Unsupported
from kernelwright.ptx.launch import SCALAR_TYPES, Launch, Scalar, check_launch, fields, scalar, sizes_fault
from kernelwright.ptx.specializer.assumptions import (
    NOTHING_KNOWN,
    Assumptions,
    Known,
    Place,
    PointerFact,
    Sizes,
)
from kernelwright.ptx.specializer.pipeline import Optimizer
from kernelwright.ptx.syntax import Function

Name = str | int  # A parameter's name or position.
ALL_POINTERS = "*"

_FIELD = r"([^+:]+)(?:\+(\d{1,9}))?(?::(\w+))?"


class Hexadecimal(int):
    """A number that was written in the way that bits are."""


def from_launch(entry: Function, launch: Launch) -> Assumptions:
    check_launch(launch, entry)
    values: dict[int, Known] = {}
    pointers: dict[Place, PointerFact] = {}
    first_with_value: dict[tuple[str, int], Place] = {}
    droppable = set()
    for position, argument in enumerate(launch.arguments):
        parts = list(fields(argument))
        if all(not part.runtime and (isinstance(part, Scalar) or part.unused) for _, part in parts):
            droppable.add(position)
        for start, part in parts:
            place = position, start
            if isinstance(part, Scalar):
                if not part.runtime:
                    values[position] = values.get(position, NOTHING_KNOWN).including(
                        start, part.size, part.bits
                    )
            elif part.runtime or part.unused:
                pointers[place] = PointerFact()
            else:
                first = first_with_value.setdefault((part.buffer, part.offset), place)
                extent = -part.offset, launch.buffers[part.buffer].size - part.offset
                same_as = None if first == place else first
                pointers[place] = PointerFact(launch.alignment(part), part.buffer, extent, same_as)
    grid, block = (None if name in launch.runtime else getattr(launch, name) for name in ("grid", "block"))
    return Assumptions(values, pointers, grid, block, frozenset(droppable))


def from_facts(
    optimizer: Optimizer,
    values: Mapping[Name, int | float],
    grid: int | Sequence[int] | None,
    block: int | Sequence[int] | None,
    alignments: Mapping[Name, int],
    no_overlap: bool,
) -> Assumptions:
    entry = optimizer.entry
    known: dict[int, Known] = {}
    for name, value in values.items():
        position, start, kind = _field(entry, name)
        if kind is None:
            kind = _plain_type(optimizer, name, position, start, value)
        number = _scalar(entry, name, position, start, kind, value)
        known[position] = known.get(position, NOTHING_KNOWN).including(start, number.size, number.bits)
    common = alignments.get(ALL_POINTERS, 1)
    aligned = {(position, 0): common for position in sorted(pointer_parameters(optimizer) - known.keys())}
    for name, multiple in alignments.items():
        if multiple < 1 or multiple & multiple - 1:
            raise UsageError(f"an alignment is a power of two, not {multiple}")
        if name != ALL_POINTERS:
            position, start, _ = _field(entry, name)
            if start + 8 > entry.parameters[position].size:
                raise UsageError(f"`{name}` is too small to be a pointer")
            aligned[position, start] = multiple
    pointers = {
        place: PointerFact(multiple, place if no_overlap else None) for place, multiple in aligned.items()
    }
    whole = frozenset(at for at in known if known[at].read(0, entry.parameters[at].size) is not None)
    return Assumptions(known, pointers, checked_sizes("grid", grid), checked_block(entry, block), whole)


def left_to_run_time(entry: Function, assumptions: Assumptions, names: Iterable[Name]) -> Assumptions:
    """Without what was known of some parameters, or of `grid` or `block`."""
    names = list(names)
    left = {position_of(entry, name) for name in names if name not in ("grid", "block")}
    pointers = {
        place: PointerFact()
        if place[0] in left
        else fact._replace(same_as=None)
        if fact.same_as and fact.same_as[0] in left
        else fact
        for place, fact in assumptions.pointers.items()
    }
    return Assumptions(
        {position: known for position, known in assumptions.values.items() if position not in left},
        pointers,
        None if "grid" in names else assumptions.grid,
        None if "block" in names else assumptions.block,
        assumptions.droppable - left,
    )


def pointer_parameters(optimizer: Optimizer) -> frozenset[int]:
    return _roles(optimizer)[0]


def _roles(optimizer: Optimizer) -> tuple[frozenset[int], frozenset[int]]:
    try:
        program = optimizer.program()
    except Unsupported:
        return frozenset(), frozenset()
    return program.pointers, program.floats


def position_of(entry: Function, name: Name) -> int:
    names = [parameter.name for parameter in entry.parameters]
    for spellings in (names, [str(position) for position in range(len(names))]):
        if str(name) in spellings:
            return spellings.index(str(name))
    advice = did_you_mean(str(name), names) or f"it has {len(names)}, numbered from 0"
    raise UsageError(f"`{entry.name}` has no parameter `{name}`; {advice}")


def checked_sizes(name: str, sizes: int | Sequence[int] | None) -> Sizes | None:
    if sizes is None:
        return None
    listed = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    if not 1 <= len(listed) <= 3 or not all(hasattr(size, "__index__") for size in listed):
        raise UsageError(f"a {name} is one to three integers, not {sizes!r}")
    x, y, z = map(int, [*listed, 1, 1][:3])
    if fault := sizes_fault(name, (x, y, z)):
        raise UsageError(fault)
    return x, y, z


def checked_block(entry: Function, sizes: int | Sequence[int] | None) -> Sizes | None:
    block, required = checked_sizes("block", sizes), entry.sizes("reqntid")
    if block and required and block != required:
        raise UsageError(f"`{entry.name}` requires a block of {list(required)}")
    if block and (most := entry.sizes("maxntid")) and prod(block) > prod(most):
        raise UsageError(f"`{entry.name}` takes at most {prod(most)} threads in a block")
    return block


def _field(entry: Function, name: Name) -> tuple[int, int, str | None]:
    """The position, offset and type in `NAME`, `NAME:TYPE` or `NAME+OFFSET:TYPE`."""
    match = re.fullmatch(_FIELD, str(name))
    if not match:
        raise UsageError(f"`{name}` is not a parameter, or a field such as `4+8:s32`")
    return position_of(entry, match[1]), int(match[2] or 0), match[3]


def _plain_type(optimizer: Optimizer, name: Name, position: int, start: int, value: int | float) -> str:
    """The type of a value that was given without one."""
    parameter = optimizer.entry.parameters[position]
    if parameter.shape or start:
        raise UsageError(f"`{name}` is in a structure; give its offset and type, as in `{position}+8:s32`")
    as_float, as_bits = "f" + parameter.type[1:], "b" + parameter.type[1:]
    if parameter.type[0] == "f":
        is_float, is_unclear = True, isinstance(value, Hexadecimal)
    else:  # Compilers declare signed and unsigned integers alike, and LLVM floats too.
        is_used_as_float = position in _roles(optimizer)[1]
        is_float = is_used_as_float and isinstance(value, float)
        is_unclear = is_used_as_float and not is_float and not isinstance(value, Hexadecimal)
    if is_unclear and value:
        choices = f"`{name}:{as_float}` for the number, or `{name}:{as_bits}` for its bits"
        raise UsageError(f"`{name}` is a floating-point parameter; write {choices}")
    return as_float if is_float else as_bits


def _scalar(entry: Function, name: Name, position: int, start: int, kind: str, value: int | float) -> Scalar:
    parameter = entry.parameters[position]
    if kind not in SCALAR_TYPES:
        raise UsageError(f"`{name}`: the type is one of {', '.join(SCALAR_TYPES)}")
    try:
        number = scalar(kind, value)
    except ValueError as failure:
        raise UsageError(f"`{name}`: {failure}") from None
    if start + number.size > parameter.size:
        raise UsageError(f"`{name}` lies outside the {parameter.size} bytes of `{parameter.name}`")
    return number
