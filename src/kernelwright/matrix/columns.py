"""Values that vary over a product of axes, stored only along the axes that they depend on.

A test with 500 sizes, 4 transpositions and 6 precisions has 12,000 cases, but its `lda` has 2,000
entries and its `a_type` has 6. A value that does not vary is held as itself, not as a column, so a
single case is a grid without axes and runs through the same code.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from math import prod
from operator import itemgetter
from typing import Any, Final

# The most entries that a derived column may have. A grid that needs more is cut into parts.
WIDEST: Final = 1 << 17

NUMBERS: Final[frozenset[type]] = frozenset({int, float, bool})
SCALARS: Final[frozenset[type]] = frozenset({*NUMBERS, str, type(None)})

_EVERY_BYTE: Final = bytes(range(256))


class NoValue:
    """Stands where a case lacks a key, or where a rule could not be computed (`reason`)."""

    __slots__ = ("reason",)

    def __init__(self, reason: str = "") -> None:
        self.reason = reason


ABSENT: Final = NoValue()


class Vector(tuple[Any, ...]):
    """One value for each shape of a grouped case. Rules act on each element."""

    __slots__ = ()


class TooWideError(Exception):
    """A column would have more than `WIDEST` entries."""


class Column:
    """One value for each combination of the axes in the bit set `axes`, first axis slowest."""

    __slots__ = ("_kinds", "axes", "memo", "values")

    def __init__(
        self,
        axes: int,
        values: Sequence[Any],
        kinds: frozenset[type] | None = None,
        memo: dict[Any, Any] | None = None,
    ) -> None:
        self.axes = axes
        self.values = values
        self._kinds = kinds
        # Shared by every use of one YAML list, so that its values are encoded once.
        self.memo = memo

    @property
    def kinds(self) -> frozenset[type]:
        """The types that the values may have."""
        if self._kinds is None:
            self._kinds = frozenset(map(type, self.values))
        return self._kinds


def axes_of(value: object) -> int:
    return value.axes if type(value) is Column else 0


def entries_of(value: Any) -> Sequence[Any]:
    return value.values if type(value) is Column else (value,)


def kinds_of(value: object) -> frozenset[type]:
    return value.kinds if type(value) is Column else frozenset((type(value),))


class Grid:
    """The product of some axes. Its rows are numbered with the first axis slowest."""

    __slots__ = ("_pickers", "_places", "every_axis", "shape", "size")

    def __init__(self, shape: Iterable[int]) -> None:
        self.shape = tuple(shape)
        self.size = prod(self.shape)
        self.every_axis = (1 << len(self.shape)) - 1
        self._pickers: dict[tuple[int, int], Callable[[Any], Any]] = {}
        self._places: dict[tuple[int, int], bytes] = {}

    def count(self, axes: int) -> int:
        """How many entries a column over `axes` has."""
        count = 1
        for axis, length in enumerate(self.shape):
            if axes >> axis & 1:
                count *= length
        return count

    def entry(self, axes: int, row: int) -> int:
        """The entry of a column over `axes` that holds the value of `row`."""
        entry, step = 0, 1
        for axis in reversed(range(len(self.shape))):
            row, position = divmod(row, self.shape[axis])
            if axes >> axis & 1:
                entry += position * step
                step *= self.shape[axis]
        return entry

    def first_row(self, axes: int, entry: int) -> int:
        """The first row whose value is that entry of a column over `axes`."""
        row, step = 0, 1
        for axis in reversed(range(len(self.shape))):
            if axes >> axis & 1:
                entry, position = divmod(entry, self.shape[axis])
                row += position * step
            step *= self.shape[axis]
        return row

    def spread(self, values: Sequence[Any], axes: int, wider: int) -> Sequence[Any]:
        """The entries of a column over `axes`, repeated to fill one over `wider`."""
        if axes == wider:
            return values
        picker = self._pickers.get((axes, wider))
        if picker is None:
            if self.count(wider) == 1:
                return values
            places = self._stretch(list(range(len(values))), axes, wider, _join_lists)
            picker = self._pickers[axes, wider] = itemgetter(*places)
        spread: Sequence[Any] = picker(values)
        return spread

    def spread_bytes(self, plane: bytes, axes: int, wider: int) -> bytes:
        """`spread` for a column of single bytes."""
        if axes == wider:
            return plane
        if len(plane) > 256:
            stretched: bytes = self._stretch(plane, axes, wider, b"".join)
            return stretched
        places = self._places.get((axes, wider))
        if places is None:
            places = self._stretch(_EVERY_BYTE[: len(plane)], axes, wider, b"".join)
            self._places[axes, wider] = places
        return places.translate(plane.ljust(256))

    def _stretch(self, data: Any, axes: int, wider: int, join: Callable[[Any], Any]) -> Any:
        inner = 1
        for axis in reversed(range(len(self.shape))):
            if not wider >> axis & 1:
                continue
            length = self.shape[axis]
            if not axes >> axis & 1:
                data = _repeat_runs(data, inner, length, join)
            inner *= length
        return data

    def align(self, operands: Sequence[Any]) -> tuple[int, list[Sequence[Any]]]:
        """The axes that the operands vary on together, and each operand's values over them."""
        axes = 0
        for operand in operands:
            if type(operand) is Column:
                axes |= operand.axes
        count = self.count(axes)
        if count > WIDEST:
            raise TooWideError
        return axes, [
            self.spread(operand.values, operand.axes, axes) if type(operand) is Column else (operand,) * count
            for operand in operands
        ]

    def apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        """`function` of the operands in every row: a column, or one value if none varies."""
        if Column not in map(type, operands):
            return function(*operands)
        axes, aligned = self.align(operands)
        return Column(axes, list(map(function, *aligned)))

    def choose(self, condition: Any, then: Any, otherwise: Any) -> Any:
        """`then` in the rows where the settled `condition` holds, `otherwise` in the others."""
        if type(condition) is not Column:
            return then if condition else otherwise
        axes, aligned = self.align((condition, then, otherwise))
        values = [first if holds else second for holds, first, second in zip(*aligned, strict=True)]
        return Column(axes, values, kinds_of(then) | kinds_of(otherwise))

    def both(self, first: Any, second: Any) -> Any:
        """Where two settled conditions hold."""
        if first is False or second is True:
            return first
        if first is True or second is False:
            return second
        return settled(self.apply(bool.__and__, first, second))

    def either(self, first: Any, second: Any) -> Any:
        """Where one of two settled conditions holds."""
        return negated(self.both(negated(first), negated(second)))


def settled(condition: Any) -> Any:
    """A value as a condition: True, False, or a column that holds both. No value is false."""
    if type(condition) is not Column:
        return type(condition) is not NoValue and bool(condition)
    values = condition.values
    if NoValue in condition.kinds:
        values = [type(value) is not NoValue and bool(value) for value in values]
    elif condition.kinds != {bool}:
        values = list(map(bool, values))
    if all(values):
        return True
    return any(values) and Column(condition.axes, values, frozenset({bool}))


def negated(condition: Any) -> Any:
    """The opposite of a settled condition."""
    if type(condition) is not Column:
        return not condition
    return Column(condition.axes, [not holds for holds in condition.values], condition.kinds)


def is_fault(value: object) -> bool:
    return type(value) is NoValue and value is not ABSENT


def first_fault(grid: Grid, value: Any, among: Any = True) -> tuple[str, int] | None:
    """The reason and the row of the first value that could not be computed, in the rows `among`."""
    if NoValue not in kinds_of(value):
        return None
    faults = grid.apply(lambda each, counts: each.reason if counts and is_fault(each) else "", value, among)
    for entry, reason in enumerate(entries_of(faults)):
        if reason:
            return reason, grid.first_row(axes_of(faults), entry)
    return None


def _join_lists(parts: Iterable[list[int]]) -> list[int]:
    return list(chain.from_iterable(parts))


def _repeat_runs(data: Any, run: int, times: int, join: Callable[[Any], Any]) -> Any:
    """Each `run` items of `data`, `times` times over, in as few Python steps as possible."""
    if run == len(data):
        return data * times
    if len(data) // run <= run * times:
        return join([data[start : start + run] * times for start in range(0, len(data), run)])
    result = bytearray(len(data) * times) if type(data) is bytes else [0] * (len(data) * times)
    for place in range(run):
        strand = data[place::run]
        for copy in range(times):
            result[copy * run + place :: run * times] = strand
    return bytes(result) if type(result) is bytearray else result
