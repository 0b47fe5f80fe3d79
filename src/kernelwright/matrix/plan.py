"""A test's expansion as a small tree of products and unions, from which any case can be found."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from math import prod
from operator import itemgetter
from typing import Any, Final, NamedTuple

from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map
from kernelwright.matrix.columns import Column

# A union of smaller branches is cheaper as one axis than as a grid for each branch.
_SMALL_BRANCH: Final = 512

Row = dict[str, Any]
# A method that finds a place, and its argument. Most places are never asked for.
Place = tuple[Callable[[Any], Span], Any]


class Inherit:
    """Stands where a row leaves a key as the earlier steps set it."""


INHERIT: Final = Inherit()


class Places(dict[str, Place]):
    """The places of a row that no one mapping of the suite holds."""

    def span(self, key: str) -> Span:
        find, slot = self[key]
        return find(slot)


class Rows:
    """An axis whose every row lays some keys over the case."""

    __slots__ = ("_columns", "key", "owners", "rows", "size")

    def __init__(self, rows: Sequence[Row], owners: Sequence[Map | Places] = (), key: str = "") -> None:
        self.key = key  # The list that the rows come from.
        self.rows = rows
        self.owners = owners
        self.size = len(rows)
        self._columns: dict[str, Column] | None = None

    def columns(self, keys: Collection[str]) -> dict[str, Column]:
        """A column for each of `keys` that some row sets. The caller gives it its axis."""
        if self._columns is None:
            present = dict.fromkeys(key for shape in dict.fromkeys(map(tuple, self.rows)) for key in shape)
            self._columns = {key: Column(0, self._values(key), memo={}) for key in present if key in keys}
        return self._columns

    def _values(self, key: str) -> list[Any]:
        try:
            return list(map(itemgetter(key), self.rows))
        except KeyError:
            return [row.get(key, INHERIT) for row in self.rows]

    def cut(self, start: int, stop: int) -> Rows:
        return Rows(self.rows[start:stop])

    def origin(self, index: int, key: str) -> Span | None:
        return self.owners[index].span(key) if key in self.rows[index] else None


class Values:
    """An axis of one key's values: a list, or a range that is never written out."""

    __slots__ = ("_column", "find", "key", "size", "values")

    def __init__(self, key: str, values: Sequence[Any], size: int, find: Callable[[int], Span]) -> None:
        self.key = key
        self.values = values
        self.size = size  # `len` fails on a range that is long enough.
        self.find = find
        self._column = Column(0, values, frozenset({int}) if type(values) is range else None, {})

    @property
    def rows(self) -> list[Row]:
        return [{self.key: value} for value in self.values]

    def columns(self, keys: Collection[str]) -> dict[str, Column]:
        return {self.key: self._column} if self.key in keys else {}

    def cut(self, start: int, stop: int) -> Values:
        return Values(self.key, self.values[start:stop], min(stop, self.size) - start, self.find)

    def origin(self, index: int, key: str) -> Span | None:
        return self.find(index) if key == self.key else None


class Union:
    """One plan after another, where the items of a step lead to different further steps."""

    __slots__ = ("_ends", "_flat", "branches", "key", "size")

    def __init__(self, branches: list[Plan], key: str) -> None:
        self.key = key
        self.branches = branches
        self._ends: list[int] = []
        self.size = 0
        for branch in branches:
            self.size += size_of(branch)
            self._ends.append(self.size)
        self._flat: Rows | None = None

    @property
    def rows(self) -> Sequence[Row]:
        return self.flat().rows

    def flat(self) -> Rows:
        if self._flat is None:
            self._flat = Rows([row for branch in self.branches for row in rows_of(branch)])
        return self._flat

    def origin(self, index: int, key: str) -> Span | None:
        number = bisect_right(self._ends, index)
        return origin(self.branches[number], index - (self._ends[number - 1] if number else 0), key)


Axis = Rows | Values
# The product of its factors, the first slowest. A later factor's keys win over an earlier one's.
Plan = tuple[Rows | Values | Union, ...]


class Part(NamedTuple):
    """A product of axes that gives a plan's cases from `start` on."""

    axes: tuple[Axis, ...]
    start: int

    def halves(self) -> tuple[Part, Part]:
        place = next(place for place, axis in enumerate(self.axes) if axis.size > 1)
        before, axis, after = self.axes[:place], self.axes[place], self.axes[place + 1 :]
        middle = axis.size // 2
        return (
            Part((*before, axis.cut(0, middle), *after), self.start),
            Part((*before, axis.cut(middle, axis.size), *after), self.start + middle * size_of(after)),
        )


def size_of(plan: Plan) -> int:
    return prod([factor.size for factor in plan])


def rows_of(plan: Plan) -> Sequence[Row]:
    if not size_of(plan):
        return ()
    rows = plan[0].rows
    for factor in plan[1:]:
        later = factor.rows
        rows = [{**row, **over} for row in rows for over in later]
    return rows


def origin(plan: Plan, index: int, key: str) -> Span | None:
    """Where the value that case `index` has for `key` is written, unless it is a default."""
    for factor in reversed(plan):
        index, position = divmod(index, factor.size)
        if span := factor.origin(position, key):
            return span
    return None


def parts_of(plan: Plan) -> Iterator[Part]:
    """The plan's cases, in order, as products."""
    waiting, start = [iter([plan])], 0
    while waiting:
        current = next(waiting[-1], None)
        if current is None:
            waiting.pop()
        elif size := size_of(current):
            flat = tuple([_flat_if_small(factor) for factor in current])
            axes = tuple([factor for factor in flat if not isinstance(factor, Union)])
            if len(axes) == len(flat):
                yield Part(axes, start)
                start += size
            else:
                waiting.append(_alternatives(flat))


def _flat_if_small(factor: Rows | Values | Union) -> Rows | Values | Union:
    if isinstance(factor, Union) and factor.size <= _SMALL_BRANCH * len(factor.branches):
        return factor.flat()
    return factor


def _alternatives(plan: Plan) -> Iterator[Plan]:
    """The plan with its first choice made in each way."""
    place = next(place for place, factor in enumerate(plan) if factor.size > 1)
    before, factor, after = plan[:place], plan[place], plan[place + 1 :]
    if isinstance(factor, Union):
        return ((*before, *branch, *after) for branch in factor.branches)
    return ((*before, factor.cut(index, index + 1), *after) for index in range(factor.size))
