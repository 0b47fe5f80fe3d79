"""Which test a record comes from, and where each of its values is written."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map
from kernelwright.matrix.columns import Grid
from kernelwright.matrix.defaults import Written
from kernelwright.matrix.plan import Plan, origin


class Test(NamedTuple):
    """One entry of `Tests`."""

    mapping: Map
    plan: Plan
    defaults: Map

    @property
    def span(self) -> Span:
        return self.mapping.place

    @property
    def name(self) -> str:
        name = self.mapping.get("name", self.defaults.get("name"))
        return name if type(name) is str else ""


class Change(NamedTuple):
    """A rule or a known bug set `key` in the rows whose entry of `flags`, over `axes`, is 1."""

    key: str
    axes: int
    flags: bytes
    cause: Written | Span

    @property
    def span(self) -> Span:
        return self.cause if isinstance(self.cause, Span) else self.cause.span


class Provenance(NamedTuple):
    """Answers for the rows of a grid: some cases of one test, or all cases of several small ones."""

    tests: Sequence[Test]
    starts: Sequence[int]  # The row at which each test starts; negative if an earlier grid has its start.
    grid: Grid
    changes: list[Change]
    chosen: Sequence[int] | None = None  # After a reduction, the grid's row for each remaining one.

    def test_number(self, row: int) -> int:
        return bisect_right(self.starts, self._row(row)) - 1

    def test(self, row: int) -> Test:
        return self.tests[self.test_number(row)]

    def given_at(self, row: int, key: str) -> Span | None:
        """Where the suite gives the key a value, even if a rule then replaces it."""
        number = self.test_number(row)
        test = self.tests[number]
        span = origin(test.plan, self._row(row) - self.starts[number], key)
        return span or (test.defaults.span(key) if key in test.defaults else None)

    def change(self, row: int, key: str) -> Change | None:
        """The last rule or known bug that set the key."""
        for change in self.changes[::-1]:
            if change.key == key and change.flags[self.grid.entry(change.axes, self._row(row))]:
                return change
        return None

    def span(self, row: int, key: str) -> Span:
        change = self.change(row, key)
        return change.span if change else self.given_at(row, key) or self.test(row).span

    def _row(self, row: int) -> int:
        return row if self.chosen is None else self.chosen[row]
