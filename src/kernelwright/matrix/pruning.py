"""Dropping the rows of a table that add no combination of values."""

import heapq
from collections.abc import Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy

# Past this many cells of rows by combinations, the rows are left as they are.
_MOST_CELLS = 30_000_000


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
    for row in picked[::-1]:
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


def _greedy(table: Any, holders: Any) -> list[int]:
    """Take the row that adds most, again and again. A row's gain only falls, so it is checked late."""
    gains = (holders[table] == 0).sum(axis=1)
    rows = numpy.flatnonzero(gains)
    # Ties are taken in a scattered order: neighbouring rows have most of their values in common.
    waiting = list(
        zip((-gains[rows]).tolist(), (rows * 2654435761 % 2**32).tolist(), rows.tolist(), strict=True)
    )
    heapq.heapify(waiting)
    picked = []
    while waiting:
        promised, order, row = heapq.heappop(waiting)
        own = table[row]
        gain = len(own) - int(numpy.count_nonzero(holders[own]))
        if gain == -promised:
            holders[own] += 1
            picked.append(row)
        elif gain:
            heapq.heappush(waiting, (-gain, order, row))
    return picked
