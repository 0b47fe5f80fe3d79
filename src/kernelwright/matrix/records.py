"""A suite's records: what every verb starts from, and what Python users hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

from kernelwright.core.diagnostics import Diagnostic, UsageError, did_you_mean
from kernelwright.core.inputs import StrPath
from kernelwright.core.outputs import write_file
from kernelwright.matrix.blocks import Block
from kernelwright.matrix.dialect import Dialect
from kernelwright.matrix.layout import Layout

if TYPE_CHECKING:
    import numpy

    from kernelwright.core.source import Span
    from kernelwright.matrix.decoding import Decoder


class Records(Collection[dict[str, Any]]):
    """Distinct records in the suite's order. They take little memory until they are written or listed.

    Iterating gives each as a dictionary, with text for text, names for enums and tuples for arrays.
    """

    def __init__(
        self, blocks: Iterable[Block], layout: Layout, dialect: Dialect, warnings: Sequence[Diagnostic] = ()
    ) -> None:
        self.blocks = tuple([block for block in blocks if block.count])
        self.layout = layout
        self.dialect = dialect
        self.warnings = tuple(warnings)
        self._decoders: dict[str, Decoder] = {}

    def __len__(self) -> int:
        return sum(block.count for block in self.blocks)

    def __contains__(self, case: object) -> bool:
        return any(case == each for each in self)

    def __repr__(self) -> str:
        return f"<Records: {len(self):,} of {self.layout.size:,} bytes, dialect {self.dialect.name}>"

    def __iter__(self) -> Iterator[dict[str, Any]]:
        from kernelwright.matrix.decoding import in_kept_rows

        for piece in self.pieces():
            values = {name: self.decoder(name).column(piece) for name in self.fields}
            varying = [name for name, field in self.layout.fields.items() if field.offset in piece.columns]
            for row in zip(
                range(piece.count), *(in_kept_rows(piece, values[name]) for name in varying), strict=True
            ):
                case = values.copy()
                case.update(zip(varying, row[1:], strict=True))
                yield case

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(self.layout.fields)

    @property
    def size(self) -> int:
        """Of the data file, in bytes."""
        return len(self.preamble()) + len(self) * self.layout.size if self.blocks else 0

    def preamble(self) -> bytes:
        """What a data file holds before its first record."""
        return b"%s\0%s%s\0" % (
            self.dialect.header.encode(),
            self.layout.signature(),
            self.dialect.trailer.encode(),
        )

    def chunks(self) -> Iterator[bytes | memoryview]:
        """The data file. Each chunk is valid only until the next is asked for."""
        if self.blocks:
            yield self.preamble()
        for block in self.blocks:
            yield from block.chunks()

    def write(self, path: StrPath) -> bool:
        """Write the data file, whole or not at all; returns whether it changed."""
        return write_file(path, self.chunks(), size=self.size)

    def to_numpy(self) -> numpy.ndarray[Any, Any]:
        """A structured array with the C struct's layout."""
        import numpy

        fields = self.layout.fields.values()
        formats = [
            f"S{field.size}"
            if field.code == "c"
            else (f"<{field.code}", (field.length,) if field.length else ())
            for field in fields
        ]
        offsets = [field.offset for field in fields]
        spec: Any = {
            "names": self.fields,
            "formats": formats,
            "offsets": offsets,
            "itemsize": self.layout.size,
        }
        data = numpy.empty(len(self) * self.layout.size, numpy.uint8)
        view, end = data.data, 0
        for block in self.blocks:
            for chunk in block.chunks():
                view[end : end + len(chunk)] = chunk
                end += len(chunk)
        records: numpy.ndarray[Any, Any] = data.view(numpy.dtype(spec))
        return records

    def count(self, field: str) -> Counter[Any]:
        """How many records have each value of the field, in order of appearance."""
        from kernelwright.matrix.decoding import tally

        decoder = self.decoder(field)
        counts: Counter[Any] = Counter()
        for piece in self.pieces():
            tally(piece, decoder.column(piece), counts)
        return counts

    def values(self, field: str) -> list[Any]:
        """The distinct values of the field, in order of appearance."""
        from kernelwright.matrix.decoding import kept_entries

        decoder = self.decoder(field)
        found: dict[Any, None] = {}
        for piece in self.pieces():
            found.update(dict.fromkeys(kept_entries(piece, decoder.column(piece))))
        return list(found)

    def place_of(self, field: str) -> dict[Any, Span]:
        """For each value of the field, where it is written for the first record that has it."""
        from kernelwright.matrix.columns import Column
        from kernelwright.matrix.decoding import in_kept_rows

        places: dict[Any, Span] = {}
        for piece in self.pieces():
            column = self.decoder(field).column(piece)
            values = column.values if type(column) is Column else [column]
            if piece.provenance and not places.keys() >= set(values):
                for value, row in zip(in_kept_rows(piece, column), kept_rows(piece), strict=True):
                    if value not in places:
                        places[value] = piece.provenance.span(row, field)
        return places

    def where(self, *conditions: str, platform: str | None = None) -> Records:
        """The records that meet every condition: an expression, or `FIELD=PATTERN,...`.

        With `platform`, its known bugs are left out, and so are those of all platforms.
        """
        from kernelwright.matrix.selection import select

        return select(self, conditions, platform)

    def shard(self, number: int, total: int, cost: str | None = None) -> Records:
        """Part `number`, from 1, of `total` parts of nearly equal cost, which together are all records."""
        from kernelwright.matrix.sharding import take_shard

        return take_shard(self, number, total, cost)

    def head(self, count: int) -> Records:
        """The first `count` records."""
        from kernelwright.matrix.duplicates import to_rows

        blocks = []
        for piece in self.pieces():
            if count <= 0:
                break
            flags = (b"\1" * min(count, piece.count)).ljust(piece.count, b"\0")
            blocks.append(piece.keeping(to_rows(piece, flags)))
            count -= piece.count
        return self.with_blocks(blocks)

    def with_blocks(self, blocks: Iterable[Block]) -> Records:
        records = Records(blocks, self.layout, self.dialect, self.warnings)
        records._decoders = self._decoders
        return records

    def pieces(self) -> Iterator[Block]:
        """Blocks small enough that a column may span all of one."""
        return (piece for block in self.blocks for piece in block.pieces() if piece.count)

    def decoder(self, field: str) -> Decoder:
        if field not in self._decoders:
            from kernelwright.matrix.decoding import Decoder

            if field not in self.layout.fields:
                advice = did_you_mean(field, self.fields)
                raise UsageError(f"`{field}` is not a field" + (f"; {advice}" if advice else ""))
            self._decoders[field] = Decoder(self.layout.fields[field], self.dialect)
        return self._decoders[field]


def kept_rows(block: Block) -> Iterable[int]:
    """The number that the block's provenance gives each kept record."""
    rows = range(block.first, block.first + block.grid.size)
    return rows if block.keep is None else compress(rows, block.keep)
