"""What a recording says about itself, so that it can be read with no header."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from kernelwright.trace.recording.layout import MAX_CAPTURES, MAX_FUNCTIONS

MAX_TYPE_DEPTH = 70
MAX_VALUE_BYTES = 1 << 16
MAX_SCALARS_IN_A_VALUE = 1 << 17

Size = Annotated[int, Meta(ge=0, le=MAX_VALUE_BYTES)]
Index = Annotated[int, Meta(ge=0)]
TypeKind = Literal[
    "bool", "signed", "unsigned", "float", "x87", "address", "record", "array", "text", "bytes"
]
# How a slot's bytes are shown: as the parameter itself (a string, or a struct that is passed by
# reference), or beside its address, as one element or as several.
Shape = Literal["string", "value", "one", "array"]


class Member(Struct, frozen=True, array_like=True):
    name: str
    type: Index
    offset: Size
    bits: Annotated[int, Meta(ge=0, le=128)] = 0
    first_bit: Annotated[int, Meta(ge=0, le=7)] = 0


class Type(Struct, frozen=True, omit_defaults=True):
    """Refers only to types that stand before it. Of a union, only the bytes are known."""

    kind: TypeKind
    size: Size
    enumerators: tuple[tuple[str, int], ...] = ()
    members: tuple[Member, ...] = ()
    element: Index = 0


ADDRESS = Type("address", 8)


class Capture(Struct, frozen=True, omit_defaults=True):
    slot: Index
    shape: Shape
    type: Index = 0
    output: bool = False


class Value(Struct, frozen=True, omit_defaults=True):
    """An argument or a result, at `offset` among the call's values."""

    name: str
    type: Index
    offset: Size
    capture: Capture | None = None


class Signature(Struct, frozen=True, omit_defaults=True):
    name: str
    size: Size  # Of a call's values, without the slots.
    arguments: tuple[Value, ...] = ()
    result: Value | None = None
    slots: Annotated[int, Meta(ge=0, le=MAX_CAPTURES)] = 0
    open_ended: bool = False  # There may be further arguments, which are not recorded.


class Description(Struct, frozen=True):
    libraries: tuple[str, ...]
    types: tuple[Type, ...]
    functions: Annotated[tuple[Signature, ...], Meta(max_length=MAX_FUNCTIONS)]


def parse_description(data: bytes) -> Description:
    """Raises `ValueError` unless every value can be decoded, in bounded time."""
    try:
        description = msgspec.json.decode(data, type=Description)
    except (msgspec.DecodeError, RecursionError) as failure:
        raise ValueError(str(failure)) from None
    _check_types(description.types)
    for function in description.functions:
        for value in (*function.arguments, *filter(None, [function.result])):
            if not _fits(value, function, description.types):
                raise ValueError(f"`{value.name}` does not fit in a call of `{function.name}`")
    return description


def _fits(value: Value, function: Signature, types: tuple[Type, ...]) -> bool:
    if value.type >= len(types) or value.offset + types[value.type].size > function.size:
        return False
    if (capture := value.capture) is None:
        return True
    has_type = capture.type < len(types) and (capture.shape == "string" or types[capture.type].size > 0)
    return has_type and capture.slot < function.slots and types[value.type] == ADDRESS


def _check_types(types: tuple[Type, ...]) -> None:
    costs: list[tuple[int, int]] = []  # Each type's depth and number of scalars.
    for number, each in enumerate(types):
        parts = [(member.type, 1) for member in each.members]
        if each.kind == "array":
            has_element = each.element < number and types[each.element].size
            parts = [(each.element, each.size // types[each.element].size) if has_element else (number, 0)]
        if any(part >= number for part, _ in parts):
            raise ValueError(f"type {number} is made of a later one")
        depth = 1 + max((costs[part][0] for part, _ in parts), default=0)
        scalars = 1 + sum(costs[part][1] * count for part, count in parts)
        if depth > MAX_TYPE_DEPTH or scalars > MAX_SCALARS_IN_A_VALUE:
            raise ValueError(f"type {number} is too large")
        costs.append((depth, scalars))
