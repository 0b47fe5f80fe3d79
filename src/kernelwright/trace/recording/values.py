"""Recorded bytes as Python values."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernelwright.trace.recording.description import Member, Type

Decoder = Callable[[bytes], Any]


class Address(int):
    """A pointer's value."""

    def __repr__(self) -> str:
        return hex(self)


class Name(str):
    """An enumerator."""


class Missing:
    """What was not read, such as an output after a failure, or the rest of a long array."""

    def __repr__(self) -> str:
        return "MISSING"


MISSING = Missing()


class CutString(str):
    """The start of a string that is longer."""


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class Decoders:
    """One function for each type of a description, made when it is first needed."""

    def __init__(self, types: Sequence[Type]) -> None:
        self.types = types
        self._made: dict[int, Decoder] = {}

    def __getitem__(self, number: int) -> Decoder:
        if number not in self._made:
            self._made[number] = self._make(self.types[number])
        return self._made[number]

    def array(self, element: int) -> Decoder:
        decode, size = self[element], self.types[element].size
        return lambda data: [decode(data[at : at + size]) for at in range(0, len(data) - size + 1, size)]

    def _make(self, ctype: Type) -> Decoder:
        if ctype.kind in ("signed", "unsigned"):
            signed = ctype.kind == "signed"
            names = {value: Name(name) for name, value in reversed(ctype.enumerators)}
            return lambda data: names.get(value := int.from_bytes(data, "little", signed=signed), value)
        if ctype.kind == "record":
            members = [(member.name, self._member(member)) for member in ctype.members]
            return lambda data: {name: decode(data) for name, decode in members}
        if ctype.kind == "array":
            return self.array(ctype.element)
        return _SCALARS[ctype.kind]

    def _member(self, member: Member) -> Decoder:
        decode, ctype = self[member.type], self.types[member.type]
        if not member.bits:
            return lambda data: decode(data[member.offset : member.offset + ctype.size])

        def decode_bits(data: bytes) -> Any:
            value = int.from_bytes(data[member.offset : member.offset + 17], "little") >> member.first_bit
            value &= (1 << member.bits) - 1
            if ctype.kind == "signed" and value >> member.bits - 1:
                value -= 1 << member.bits
            return decode((value % 256**ctype.size).to_bytes(ctype.size, "little"))

        return decode_bits


def _float(data: bytes) -> float | bytes:
    if len(data) in (2, 4, 8):
        # NumPy prints the shortest digits that give the same value at this width: 0.1, not 0.10000000149.
        return float(str(np.frombuffer(data, f"<f{len(data)}")[0]))
    return _wide_float(int.from_bytes(data, "little"), 112, implicit_one=True) if len(data) == 16 else data


def _wide_float(bits: int, width: int, *, implicit_one: bool) -> float:
    """A float with a 15-bit exponent above `width` bits of significand, as the nearest double."""
    significand, exponent = bits & (1 << width) - 1, bits >> width & 0x7FFF
    point = width if implicit_one else width - 1
    if exponent == 0x7FFF:
        value = math.nan if significand & (1 << point) - 1 else math.inf
    else:
        significand |= (implicit_one and exponent > 0) << point
        try:
            value = math.ldexp(significand, exponent - 0x3FFF - point)
        except OverflowError:
            value = math.inf
    return -value if bits >> width + 15 & 1 else value


def _text(data: bytes) -> str | bytes:
    """An array of `char` is as often an opaque handle, whose bytes after a zero matter."""
    text = data.rstrip(b"\0")
    return text.decode() if text.isascii() and text.decode().isprintable() else data


_SCALARS: dict[str, Decoder] = {
    "bool": any,
    "float": _float,
    "x87": lambda data: _wide_float(int.from_bytes(data[:10], "little"), 64, implicit_one=False),
    "address": lambda data: Address.from_bytes(data, "little"),
    "text": _text,
    "bytes": bytes,
}
