"""Where a call's arguments and result are, by the System V x86-64 and the AArch64 conventions.

A place is an offset in the run time's `struct kw_registers`, which the arguments on the stack follow.
Only what is recorded depends on this: the call itself is passed on untouched.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from kernelwright.trace.model import CType, Kind
from kernelwright.trace.recording.layout import round_up

WORD = 8
_VECTOR_REGISTER = 16


class Piece(NamedTuple):
    place: int
    offset: int  # In the value.
    size: int


class Location(NamedTuple):
    pieces: tuple[Piece, ...]
    by_reference: bool = False  # The one piece is the value's address.
    x87: bool = False


class UnsupportedTypeError(Exception):
    """The place of this value, and so of any after it, is not known."""


class _Scalar(NamedTuple):
    offset: int
    size: int
    bank: str  # `general`, `float`, `vector` or `x87`.


_COMPLEX_FLOATS = re.compile(r"_Complex (?:float|double|long double|_Float\d+)$")


def complex_part(ctype: CType) -> CType | None:
    """The type of either half, if this is a complex floating-point number."""
    if ctype.kind is not Kind.OTHER or not _COMPLEX_FLOATS.search(ctype.canonical):
        return None
    name = ctype.canonical.partition("_Complex ")[2]
    return CType(name, name, Kind.FLOAT, ctype.size // 2)


class Convention(ABC):
    """Hands out the places of one call: first ask for its result, then for each argument in turn."""

    general_registers: int
    vector_start: int
    stack_start: int
    has_x87 = False

    def __init__(self) -> None:
        self._general = self._vector = self._stack = 0

    @abstractmethod
    def result(self, ctype: CType) -> Location:
        """If it is `by_reference`, the address is found before the call; otherwise the value, after it."""

    @abstractmethod
    def argument(self, ctype: CType) -> Location:
        """The place of the next argument."""

    @classmethod
    def is_x87(cls, ctype: CType) -> bool:
        return cls.has_x87 and ctype.canonical.endswith("long double")

    def _scalars(self, ctype: CType, offset: int = 0) -> Iterator[_Scalar]:
        if ctype.kind is Kind.RECORD:
            for field in ctype.fields:
                if field.bits:
                    for byte in range(round_up(field.first_bit + field.bits, 8) // 8):
                        yield _Scalar(offset + field.offset + byte, 1, "general")
                elif field.name or field.type.kind is Kind.RECORD:  # Else a bit field of no width.
                    yield from self._scalars(field.type, offset + field.offset)
        elif element := ctype.pointee if ctype.kind is Kind.ARRAY else complex_part(ctype):
            for start in range(0, ctype.size, element.size or 1):
                yield from self._scalars(element, offset + start)
        elif ctype.kind is Kind.FLOAT:
            yield _Scalar(offset, ctype.size, "x87" if self.is_x87(ctype) else "float")
        elif ctype.kind is not Kind.OTHER:
            yield _Scalar(offset, ctype.size, "general")
        elif "vector_size" in ctype.canonical and ctype.size in (WORD, _VECTOR_REGISTER):
            yield _Scalar(offset, ctype.size, "vector")
        else:
            raise UnsupportedTypeError(ctype.spelling)

    def _in_general(self, offset: int, size: int) -> Piece:
        self._general += 1
        return Piece((self._general - 1) * WORD, offset, size)

    def _in_vector(self, offset: int, size: int) -> Piece:
        self._vector += 1
        return Piece(self.vector_start + (self._vector - 1) * _VECTOR_REGISTER, offset, size)

    def _on_stack(self, size: int, alignment: int) -> Location:
        start = round_up(self._stack, max(alignment, WORD))
        self._stack = start + round_up(size, WORD)
        return Location((Piece(self.stack_start + start, 0, size),))


def _alignment(ctype: CType) -> int:
    return ctype.alignment or (complex_part(ctype) or ctype).size


def _words(size: int) -> list[tuple[int, int]]:
    return [(offset, min(WORD, size - offset)) for offset in range(0, size, WORD)]


class SystemV(Convention):
    general_registers, vector_start, stack_start = 6, 64, 208
    has_x87 = True

    def result(self, ctype: CType) -> Location:
        is_small = ctype.size <= 2 * WORD or complex_part(ctype)
        if is_small and {scalar.bank for scalar in self._scalars(ctype)} == {"x87"}:
            return Location((Piece(self.vector_start, 0, ctype.size),), x87=True)
        # Results are stored in the places of the first arguments.
        if (location := SystemV()._in_registers(ctype)) is not None:
            return location
        return Location((self._in_general(0, WORD),), by_reference=True)

    def argument(self, ctype: CType) -> Location:
        return self._in_registers(ctype) or self._on_stack(ctype.size, _alignment(ctype))

    def _in_registers(self, ctype: CType) -> Location | None:
        if ctype.size > 2 * WORD:
            if ctype.size in (32, 64) and _alignment(ctype) == ctype.size:
                list(self._scalars(ctype))  # Refuses a wide vector, whose place depends on `-mavx`.
            return None
        scalars = list(self._scalars(ctype))
        if any(scalar.bank == "x87" or scalar.offset % (scalar.size or 1) for scalar in scalars):
            return None
        parts: list[tuple[int, int, bool]] = []  # Offset, size, and whether it takes a general register.
        for offset, size in _words(ctype.size):
            if inside := [each for each in scalars if offset - each.size < each.offset < offset + WORD]:
                parts.append((offset, size, any(each.bank == "general" for each in inside)))
        general = sum(part[2] for part in parts)
        if not general and any(scalar.size > WORD for scalar in scalars):
            parts = [(0, ctype.size, False)]  # One vector register holds it all.
        if self._general + general > self.general_registers or self._vector + len(parts) - general > 8:
            return None
        return Location(
            tuple((self._in_general if part[2] else self._in_vector)(*part[:2]) for part in parts)
        )


class AArch64(Convention):
    general_registers, vector_start, stack_start = 8, 80, 224

    def result(self, ctype: CType) -> Location:
        location = AArch64().argument(ctype)
        return Location((Piece(8 * WORD, 0, WORD),), True) if location.by_reference else location

    def argument(self, ctype: CType) -> Location:
        # A record is aligned as its members are, whatever it asks for itself.
        members = [field.type for field in ctype.fields] or [ctype]
        alignment = min(16, _alignment(ctype), max(_alignment(_innermost(member)) for member in members))
        if size := self._homogeneous_member_size(ctype):
            if self._vector + ctype.size // size <= 8:
                return Location(tuple(self._in_vector(offset, size) for offset in range(0, ctype.size, size)))
            self._vector = 8
            return self._on_stack(ctype.size, alignment)
        if ctype.size > 2 * WORD:
            return self._in_words(WORD, WORD)._replace(by_reference=True)
        return self._in_words(ctype.size, alignment)

    def _in_words(self, size: int, alignment: int) -> Location:
        if alignment > WORD:
            self._general = round_up(self._general, 2)
        if self._general + len(_words(size)) <= self.general_registers:
            return Location(tuple(self._in_general(*word) for word in _words(size)))
        self._general = self.general_registers
        return self._on_stack(size, alignment)

    def _homogeneous_member_size(self, ctype: CType) -> int:
        """If the type is one to four floats or vectors of one kind, their size; else 0."""
        scalars = set(self._scalars(ctype)) if ctype.size <= 4 * _VECTOR_REGISTER else set()
        if len({(scalar.bank, scalar.size) for scalar in scalars}) != 1 or len(scalars) > 4:
            return 0
        _, size, bank = next(iter(scalars))
        return size if bank != "general" and size * len(scalars) == ctype.size else 0


def _innermost(ctype: CType) -> CType:
    return _innermost(ctype.pointee) if ctype.kind is Kind.ARRAY and ctype.pointee else ctype


CONVENTIONS: dict[str, type[Convention]] = {"x86_64": SystemV, "aarch64": AArch64}
