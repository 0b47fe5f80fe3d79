"""Dropping the rows of a table that add no combination of values."""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy

# Past this many cells of rows by combinations, the rows are left as they are.
_MOST_CELLS = 30_000_000
_BATCH = 256


def needed_rows(columns: Sequence[Sequence[int]], strength: int) -> list[int]:
    """Rows that hold every combination of values of any `strength` columns, and none that is redundant.

    The values of a column are small numbers.
    """
    kept = _independent([numpy.array(column, numpy.int64) for column in columns])
    strength = min(strength, len(kept))
    if comb(len(kept), strength) * len(columns[0]) > _MOST_CELLS:
        return list(range(len(columns[0])))
    table = _combination_numbers(kept, strength)
    counts = numpy.bincount(table.ravel())
    # A row that holds some combination alone is in every solution.
    essential = (counts[table] == 1).any(axis=1)
    holders = numpy.bincount(table[essential].ravel(), minlength=len(counts))
    picked = _greedy(table, holders)
    essential[picked] = (holders[table[picked]] == 1).any(axis=1)
    for row in picked[~essential[picked]][::-1]:
        if holders[table[row]].min() > 1:
            holders[table[row]] -= 1
        else:
            essential[row] = True
    rows: list[int] = numpy.flatnonzero(essential).tolist()
    return rows


def _independent(columns: list[Any]) -> list[Any]:
    """Without the columns that follow from another one, whose combinations imply theirs."""
    kept: list[Any] = []
    for column in sorted(columns, key=lambda each: -numpy.count_nonzero(numpy.bincount(each))):
        if not any(_follows(column, other) for other in kept):
            kept.append(column)
    return kept


def _follows(column: Any, other: Any) -> bool:
    implied = numpy.zeros(other.max() + 1, numpy.int64)
    implied[other] = column
    return bool((implied[other] == column).all())


def _combination_numbers(columns: list[Any], strength: int) -> Any:
    """For each row and each choice of columns, a number that stands for that combination of values."""
    numbers, first = [], 0
    for chosen in combinations(columns, strength):
        combined = chosen[0]
        for column in chosen[1:]:
            combined = combined * (column.max() + 1) + column
            if combined.max() > 2 * len(column):
                combined = numpy.unique(combined, return_inverse=True)[1]
        numbers.append((combined + first).astype(numpy.int32))
        first += combined.max() + 1
    return numpy.stack(numbers, axis=1)


def _greedy(table: Any, holders: Any) -> Any:
    """Take the row that adds most, again and again, and count its combinations in `holders`.

    A row's gain only falls, so it is counted again only when its last count is the highest.
    """
    gains = (holders[table] == 0).sum(axis=1)
    # Ties are taken in a scattered order: neighbouring rows have most of their values in common.
    order = numpy.argsort(numpy.arange(len(table), dtype=numpy.int64) * 2654435761 % 2**32)
    picked: list[int] = []
    while best := gains.max():
        tied = order[gains[order] == best]
        for start in range(0, len(tied), _BATCH):
            rows = tied[start : start + _BATCH]
            numbers = table[rows]
            new = holders[numbers] == 0
            counted = new.sum(axis=1)
            gains[rows] = numpy.minimum(counted, best - 1)
            still = counted == best
            taken = _disjoint(rows[still].tolist(), numbers[still][new[still]].reshape(-1, best).tolist())
            if taken:
                gains[taken] = 0
                numpy.add.at(holders, table[taken].ravel(), 1)
                picked += taken
    return numpy.array(picked, numpy.int64)


def _disjoint(rows: list[int], additions: list[list[int]]) -> list[int]:
    """The rows whose gain no earlier one of them lessens."""
    taken, added = [], set[int]()
    for row, numbers in zip(rows, additions, strict=True):
        if added.isdisjoint(numbers):
            added.update(numbers)
            taken.append(row)
    return taken
