"""A block's bytes as Python values again: text, numbers, enum names and arrays."""

import struct
from collections import Counter
from collections.abc import Iterable
from itertools import compress, repeat
from typing import Any

from kernelwright.matrix.blocks import Block, Packed
from kernelwright.matrix.columns import Column, Vector
from kernelwright.matrix.dialect import Dialect
from kernelwright.matrix.layout import INTEGER_CODES, Field

# One object, so that all NaNs are one key of a dictionary.
_NAN = float("nan")


class Decoder:
    """Decodes one field. An array drops its unused elements, and is a scalar where a suite writes one."""

    def __init__(self, field: Field, dialect: Dialect) -> None:
        self.field = field
        self.names = field.enum.names() if field.enum else {}
        self.filler = dialect.terminated_arrays.get(field.name, 0)
        self.takes_scalar = dialect.scalars_fill_arrays or field.name in dialect.terminated_arrays
        self.unpack = struct.Struct(f"<{field.length or 1}{field.code}").unpack
        self.cache: dict[bytes, Any] = {}

    def value(self, data: bytes) -> Any:
        """The value whose bytes start with `data`, and are zero after it."""
        value = self.cache.get(data)
        if value is None:
            value = self._decode(data)
            if len(self.cache) < 1 << 16:
                self.cache[data] = value
        return value

    def column(self, block: Block) -> Any:
        """The field in every row of the block: a column, or one value."""
        field = self.field
        if field.offset not in block.columns:
            return self.value(block.base[field.offset : field.offset + field.size])
        axes, packed = block.columns[field.offset]
        return Column(axes, self._values(packed))

    def _values(self, packed: Packed) -> Any:
        field = self.field
        single = not field.length or (self.takes_scalar and not self.filler)
        if field.code in INTEGER_CODES and not self.names and single and packed.width <= field.element_size:
            return struct.unpack(f"<{packed.count}{field.code}", packed.resized(field.element_size).data)
        return list(map(self.value, packed.entries()))

    def _decode(self, data: bytes) -> Any:
        field = self.field
        if field.code == "c":
            return data.partition(b"\0")[0].decode(errors="replace")
        elements = list(self.unpack(data.ljust(field.size, b"\0")))
        if not field.length:
            return self._element(elements[0])
        while len(elements) > self.takes_scalar and repr(elements[-1]) in (
            f"{self.filler}",
            f"{self.filler}.0",
        ):
            elements.pop()
        if self.takes_scalar and len(elements) == 1:
            return self._element(elements[0])
        return Vector(map(self._element, elements))

    def _element(self, number: Any) -> Any:
        if number != number:
            return _NAN
        if self.field.code == "f":
            return _shortest_single(number)
        return self.names.get(number, number) if self.names else number


def _shortest_single(number: float) -> float:
    """0.1, not the 0.10000000149011612 that its 32 bits are."""
    stored = struct.pack("<f", number)
    for digits in range(1, 10):
        short = float(f"{number:.{digits}g}")
        if abs(short) <= 3.4028235e38 and struct.pack("<f", short) == stored:
            return short
    return number


def in_kept_rows(block: Block, value: Any) -> Iterable[Any]:
    """A column or a single value, once for each kept record."""
    if type(value) is not Column:
        return repeat(value, block.count)
    values = block.grid.spread(value.values, value.axes, block.grid.every_axis)
    return values if block.keep is None else compress(values, block.keep)


def kept_entries(block: Block, value: Any) -> Iterable[Any]:
    """The values that the kept records have, though not once for each."""
    if type(value) is not Column:
        return (value,)
    return value.values if block.keep is None else in_kept_rows(block, value)


def tally(block: Block, value: Any, counts: Counter[Any]) -> None:
    """Add how many kept records have each of the column's values."""
    if type(value) is not Column:
        if count := block.count:
            counts[value] += count
    elif block.keep is not None:
        counts.update(in_kept_rows(block, value))
    else:
        each = block.grid.size // len(value.values)
        for entry, times in Counter(value.values).items():
            counts[entry] += times * each
