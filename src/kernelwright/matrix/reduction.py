"""Shrinking each test to the records that keep every combination of values of any few fields."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import Any, NamedTuple, Unpack

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import InputError, UsageError, error, raise_if_errors
from kernelwright.core.inputs import StrPath
from kernelwright.matrix.blocks import Block, Packed
from kernelwright.matrix.columns import Grid, TooWideError, axes_of, entries_of, settled
from kernelwright.matrix.coverage import lost_combination
from kernelwright.matrix.covering import TooManyCombinationsError, covering_array, members
from kernelwright.matrix.duplicates import without_duplicates
from kernelwright.matrix.expansion import Report, expand_suite
from kernelwright.matrix.keys import PLATFORMS
from kernelwright.matrix.known_bugs import KNOWN_BUG
from kernelwright.matrix.layout import Layout
from kernelwright.matrix.records import Records
from kernelwright.matrix.selection import Formula, tests_for
from kernelwright.matrix.suite import SuiteOptions, read_suite


class Reduction(NamedTuple):
    records: Records
    cases: int  # That the reduced records stand for, duplicates included.
    known_bugs: int  # Cases that run nowhere, and so are left out.


class _Rows(NamedTuple):
    """Some rows of a grid: those whose entry of `flags`, over `axes`, is 1."""

    axes: int
    flags: bytes


def reduce(
    suite: StrPath,
    strength: int = 2,
    *,
    where: Sequence[str] = (),
    platform: str | None = None,
    listed_only: bool = False,
    progress: Report | None = None,
    **options: Unpack[SuiteOptions],
) -> Reduction:
    """For each test, few records that have every combination of values of any `strength` fields.

    Only cases that meet `where`, and are no known bug of `platform`, are covered and chosen.
    With `listed_only`, the values that the dialect's rules compute need no covering.
    """
    if strength < 1:
        raise UsageError("the strength must be at least 1")
    with CollectorPaused():
        model = read_suite(suite, options)
        blocks, found = expand_suite(model, reducing=True)
        empty = Records((), model.layout or Layout({}, 0, {}), model.dialect, raise_if_errors(found))
        reducer = _Reducer(
            empty,
            strength,
            tests_for(empty, where, platform) if blocks else [],
            listed_only,
            model.max_records,
        )
        reduced: list[Block] = []
        for number, block in enumerate(blocks):
            reduced += reducer.reduce(block)
            if progress:
                progress(number, len(blocks))
        records = empty.with_blocks(without_duplicates(reduced, empty.layout))
        return Reduction(records, reducer.cases, reducer.known_bugs)


class _Reducer:
    def __init__(
        self, records: Records, strength: int, tests: list[Formula], listed_only: bool, max_records: int
    ) -> None:
        self.max_records = max_records
        self.records = records
        self.strength = strength
        self.tests = tests
        self.listed_only = listed_only
        self.names = {field.offset: name for name, field in records.layout.fields.items()}
        self.cases = self.known_bugs = 0
        # Many tests have lists of the same lengths.
        self.cover = lru_cache(maxsize=64)(partial(covering_array, strength=strength))

    def reduce(self, block: Block) -> list[Block]:
        assert block.provenance is not None
        try:
            classes = list(self._classes(block))
        except TooWideError:
            # A condition ties too many axes together for them to be one parameter.
            if block.grid.size > self.max_records:
                raise _too_many(block, self.strength) from None
            return [reduced for piece in block.pieces() for reduced in self.reduce(piece)]
        if len(block.provenance.tests) > 1 or block.grid.size == 1:
            # Each row is a test of its own.
            spread = [
                block.grid.spread_bytes(rows.flags, rows.axes, block.grid.every_axis) for rows in classes
            ]
            return [block.keeping(bytes(map(any, zip(*spread, strict=True))))] if classes else []
        try:
            return [self._reduce_class(block, rows) for rows in classes]
        except TooManyCombinationsError:
            raise _too_many(block, self.strength) from None

    def _classes(self, block: Block) -> Iterator[_Rows]:
        """A known bug of some platforms covers nothing for those platforms, so each kind is reduced apart."""
        grid, records = block.grid, self.records
        category, platforms = (
            records.decoder(name).column(block) if name in records.layout.fields else ""
            for name in ("category", PLATFORMS)
        )
        broken = settled(grid.apply(lambda each: each == KNOWN_BUG, category))
        wanted = True
        for test in self.tests:
            wanted = grid.both(wanted, test(block))
        kinds = grid.apply(lambda meets, bug, names: meets and (bug or (names,)), wanted, broken, platforms)
        entries = entries_of(kinds)
        each = grid.size // len(entries)
        self.known_bugs += each * entries.count(True)
        for kind in dict.fromkeys(entries):
            if type(kind) is tuple:
                self.cases += each * entries.count(kind)
                yield _Rows(axes_of(kinds), bytes([entry == kind for entry in entries]))

    def _reduce_class(self, block: Block, among: _Rows) -> Block:
        assert block.provenance is not None
        computed = {
            change.key for change in block.provenance.changes if self.listed_only and all(change.flags)
        }
        offsets = [offset for offset in block.columns if self.names[offset] not in computed]
        positions = _covering_positions(block, among, offsets, self.cover)
        numbers = {offset: _value_numbers(block.columns[offset][1]) for offset in offsets}
        if not _is_tight(block, among, numbers):
            positions = _pruned(block, positions, numbers, self.strength)
        reduced = _gathered(block, positions)
        if lost := lost_combination(block, among, reduced, offsets, self.strength):
            message = (
                f"the reduced test lacks a combination of {', '.join(self.names[each] for each in lost)}"
            )
            raise InputError(error("coverage-lost", message, block.provenance.test(0).span))
        return reduced


def _too_many(block: Block, strength: int) -> InputError:
    assert block.provenance is not None
    message = f"this test has too many combinations of {strength} values to cover"
    return InputError(error("limit-exceeded", message, block.provenance.test(0).span))


# For each axis of a grid, where each chosen row lies on it.
_Positions = list[Sequence[int]]


def _covering_positions(
    block: Block, among: _Rows, offsets: list[int], cover: Callable[..., Any]
) -> _Positions:
    """The axes that decide which rows count become one parameter, whose values are those rows."""
    grid = block.grid
    tied = members(among.axes)
    allowed = list(compress(range(len(among.flags)), among.flags))
    joint = 1 << len(grid.shape)
    factors = {block.columns[offset][0] for offset in offsets}
    factors = {axes & ~among.axes | joint if axes & among.axes else axes for axes in factors}
    rows = cover((*grid.shape, len(allowed)), frozenset(factors))
    *columns, choices = zip(*rows, strict=True)
    positions: _Positions = list(columns)
    entries = [allowed[choice] for choice in choices]
    for axis in reversed(tied):
        positions[axis] = [entry % grid.shape[axis] for entry in entries]
        entries = [entry // grid.shape[axis] for entry in entries]
    return positions


def _value_numbers(packed: Packed) -> list[int]:
    numbers: dict[bytes, int] = {}
    return [numbers.setdefault(entry, len(numbers)) for entry in packed.entries()]


def _is_tight(block: Block, among: _Rows, numbers: dict[int, list[int]]) -> bool:
    """Whether each axis is one field with distinct values, so that covering axes is covering fields."""
    used = distinct = 0
    for offset, values in numbers.items():
        axes = block.columns[offset][0]
        used |= axes
        if axes.bit_count() > 1:
            return False
        if values[-1] == len(values) - 1:
            distinct |= axes
    return used == distinct and not among.axes & used


def _entries(block: Block, positions: _Positions, axes: int) -> Sequence[int]:
    """Each chosen row's entry in a column over `axes`."""
    first, *others = members(axes)
    entries = positions[first]
    for axis in others:
        length = block.grid.shape[axis]
        entries = [
            entry * length + position for entry, position in zip(entries, positions[axis], strict=True)
        ]
    return entries


def _pruned(block: Block, positions: _Positions, numbers: dict[int, list[int]], strength: int) -> _Positions:
    """The items of a list repeat values, so fewer rows may do for the fields than for the axes."""
    from kernelwright.matrix.pruning import needed_rows

    entries = {
        axes: _entries(block, positions, axes) for axes in {block.columns[each][0] for each in numbers}
    }
    fields = dict.fromkeys((block.columns[offset][0], tuple(values)) for offset, values in numbers.items())
    rows = needed_rows([list(map(values.__getitem__, entries[axes])) for axes, values in fields], strength)
    return [list(map(axis.__getitem__, rows)) for axis in positions]


def _gathered(block: Block, positions: _Positions) -> Block:
    """The chosen rows, in the suite's order, as a block of one axis."""
    assert block.provenance is not None
    positions = list(zip(*sorted(zip(*positions, strict=True)), strict=True))
    count = len(positions[0])
    entries = {
        axes: _entries(block, positions, axes) for axes in {axes for axes, _ in block.columns.values()}
    }
    base, columns = bytearray(block.base), {}
    for offset, (axes, packed) in block.columns.items():
        data = b"".join(map(packed.entries().__getitem__, entries[axes]))
        columns[offset] = 1, Packed(data, count)
        base[offset : offset + packed.width] = data[: packed.width]
    rows = [block.first + row for row in _entries(block, positions, block.grid.every_axis)]
    provenance = block.provenance._replace(chosen=rows)
    return Block(Grid((count,)), bytes(base), columns, provenance)
