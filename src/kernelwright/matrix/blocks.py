"""Encoded records, held as a base record and the few columns that vary, and turned into bytes.

Records are written by planes: one plane is the byte at one offset of every record. Most planes are
constant, and each of the others takes one strided copy, so Python does no work for a single record.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final

from kernelwright.matrix.columns import Grid

if TYPE_CHECKING:
    from kernelwright.matrix.provenance import Provenance

# A buffer that stays in the processor's cache while its planes are filled.
_CHUNK_BYTES: Final = 1 << 19
PIECE_ROWS: Final = 1 << 16
# Up to this many entries, a column's time matters more than its memory.
SMALL_COLUMN: Final = 4096


class Packed:
    """`count` values of equal width, end to end. A field's bytes beyond that width are zero."""

    __slots__ = ("_distinct", "_planes", "count", "data", "width")

    def __init__(self, data: bytes, count: int) -> None:
        self.data = data
        self.count = count
        self.width = len(data) // count
        self._planes: list[tuple[int, bytes]] | None = None
        self._distinct: frozenset[bytes] | None = None

    def entry(self, index: int) -> bytes:
        return self.data[index * self.width : (index + 1) * self.width]

    def entries(self) -> list[bytes]:
        return split_rows(self.data, self.width)

    def resized(self, width: int) -> Packed:
        """The values with zeros added, or with their last bytes cut off."""
        if width == self.width:
            return self
        data = bytearray(width * self.count)
        for offset in range(min(width, self.width)):
            data[offset::width] = self.data[offset :: self.width]
        return Packed(bytes(data), self.count)

    def narrowed(self) -> Packed:
        """Without the bytes at the end that are zero in every value, as most of a size's are."""
        width = self.width
        while width > 1 and self.data[width - 1 :: self.width].count(0) == self.count:
            width -= 1
        return self.resized(width)

    def varies(self) -> bool:
        return self.data != self.data[: self.width] * self.count

    def planes(self) -> list[tuple[int, bytes]]:
        """Each offset at which the values differ, with their bytes there."""
        planes = self._planes
        if planes is None:
            data, width, count = self.data, self.width, self.count
            planes = [
                (offset, plane)
                for offset in range(width)
                if (plane := data[offset::width]).count(plane[0]) != count
            ]
            if count <= SMALL_COLUMN:
                self._planes = planes
        return planes

    def distinct(self) -> frozenset[bytes]:
        """The values, without trailing zeros so that other widths compare."""
        if self._distinct is None:
            self._distinct = frozenset([value.rstrip(b"\0") for value in set(self.entries())])
        return self._distinct


class Block:
    """The records of one grid. `columns` gives the axes and values of each varying field, by offset."""

    __slots__ = ("base", "columns", "first", "grid", "keep", "provenance")

    def __init__(
        self,
        grid: Grid,
        base: bytes,
        columns: dict[int, tuple[int, Packed]],
        provenance: Provenance | None,
        keep: bytes | None = None,
        first: int = 0,
    ) -> None:
        self.grid = grid
        self.base = base  # The first record.
        self.columns = columns
        self.provenance = provenance
        self.keep = keep  # 1 for each row that is in the result; None for all.
        self.first = first  # The number that the provenance gives this block's first row.

    @property
    def count(self) -> int:
        return self.grid.size if self.keep is None else self.keep.count(1)

    def keeping(self, keep: bytes | None) -> Block:
        """This block without the rows that `keep` leaves out."""
        if keep is None or 0 not in keep:
            return self
        if self.keep is not None:
            keep = (int.from_bytes(keep) & int.from_bytes(self.keep)).to_bytes(len(keep))
        return Block(self.grid, self.base, self.columns, self.provenance, keep, self.first)

    def pieces(self, limit: int = PIECE_ROWS) -> Iterator[Block]:
        """The block in order, as blocks of at most `limit` rows."""
        shape = self.grid.shape
        if self.grid.size <= limit:
            yield self
            return
        axis = next(axis for axis, length in enumerate(shape) if length > 1)
        step = max(1, limit // (self.grid.size // shape[axis]))
        for start in range(0, shape[axis], step):
            yield from self._cut(axis, start, min(start + step, shape[axis])).pieces(limit)

    def _cut(self, axis: int, start: int, stop: int) -> Block:
        shape = self.grid.shape
        base, columns = bytearray(self.base), dict(self.columns)
        for offset, (axes, packed) in self.columns.items():
            if axes >> axis & 1:
                each = packed.count // shape[axis]
                data = packed.data[start * each * packed.width : stop * each * packed.width]
                columns[offset] = axes, Packed(data, (stop - start) * each)
                base[offset : offset + packed.width] = data[: packed.width]
        rows = self.grid.size // shape[axis]
        keep = None if self.keep is None else self.keep[start * rows : stop * rows]
        grid = Grid((*shape[:axis], stop - start, *shape[axis + 1 :]))
        return Block(grid, bytes(base), columns, self.provenance, keep, self.first + start * rows)

    def planes(self, over: int) -> Iterator[tuple[int, bytes]]:
        """The varying planes of the columns that lie within the axes `over`, spread over them."""
        spread = self.grid.spread_bytes
        for offset, (axes, packed) in self.columns.items():
            if not axes & ~over:
                for place, plane in packed.planes():
                    yield offset + place, spread(plane, axes, over)

    def keys(self, offsets: Sequence[int], over: int) -> list[bytes]:
        """For each combination of the axes `over`, the record's bytes at `offsets`."""
        count, width = self.grid.count(over), len(offsets)
        if not width:
            return [b""] * count
        table = bytearray(map(self.base.__getitem__, offsets)) * count
        places = {offset: place for place, offset in enumerate(offsets)}
        for offset, plane in self.planes(over):
            if offset in places:
                table[places[offset] :: width] = plane
        return split_rows(bytes(table), width)

    def chunks(self) -> Iterator[bytes | memoryview]:
        """The kept records. Each chunk is valid only until the next is asked for."""
        for piece in self.pieces():
            if piece.keep is None or 1 in piece.keep:
                yield from piece._fill()

    def _fill(self) -> Iterator[bytes | memoryview]:
        size, total = len(self.base), self.grid.size
        step = _chunk_rows(self.grid.shape, max(1, _CHUNK_BYTES // size))
        buffer = bytearray(self.base) * step
        planes = list(self.planes(self.grid.every_axis))
        filled: list[bytes | None] = [None] * len(planes)
        view = memoryview(buffer)
        for start in range(0, total, step):
            keep = None if self.keep is None else self.keep[start : start + step]
            if keep is not None and 1 not in keep:
                continue
            end = min(step, total - start) * size
            for number, (offset, plane) in enumerate(planes):
                part = plane[start : start + step]
                if part != filled[number]:
                    buffer[offset:end:size] = filled[number] = part
            if keep is None or 0 not in keep:
                yield view[:end]
            else:
                yield b"".join([view[low * size : high * size] for low, high in runs_of(keep)])


def _chunk_rows(shape: tuple[int, ...], most: int) -> int:
    """Whole rounds of the inner axes, so that their planes are the same in every chunk."""
    rows = 1
    for length in reversed(shape):
        if rows * length > most:
            return rows * (most // rows)
        rows *= length
    return rows


def runs_of(keep: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each run of ones."""
    start = keep.find(1)
    while start >= 0:
        end = keep.find(0, start)
        end = len(keep) if end < 0 else end
        yield start, end
        start = keep.find(1, end)


def split_rows(data: bytes, width: int) -> list[bytes]:
    return [data[start : start + width] for start in range(0, len(data), width)]
