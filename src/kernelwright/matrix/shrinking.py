"""Taking rows out of a pairwise covering array, and repairing it by tabu search.

The search is seeded and its effort is counted in steps, so the result is the same on every machine.
"""

from collections.abc import Sequence
from itertools import accumulate
from operator import itemgetter
from random import Random

Array = list[list[int]]

_MOST_EFFORT = 60_000  # Candidate moves weighed, for one array.
_MOST_VALUES = 1500
_TABU_STEPS = 3
_OWN = 1 << 30  # The count between two values of one parameter, which is neither needed nor lost.


def shrink(rows: Array, levels: Sequence[int], fewest: int) -> Array:
    """A negative value in `rows` is free. The result has no more rows, and no fewer than `fewest`."""
    if len(rows) <= fewest or sum(levels) > _MOST_VALUES:
        return rows
    search = _Search(rows, levels)
    best = rows
    while len(best) > fewest:
        search.remove_row()
        if not search.repair():
            break
        best = [
            [value - start for value, start in zip(row, search.starts, strict=False)] for row in search.rows
        ]
    return best


class _Search:
    """Values are numbered through all parameters, so that one table counts the rows of every pair."""

    def __init__(self, rows: Array, levels: Sequence[int]) -> None:
        self.random = Random(0).random
        self.starts = list(accumulate(levels, initial=0))
        self.parameter = [place for place, level in enumerate(levels) for _ in range(level)]
        self.rows = [
            [
                start + (value if value >= 0 else int(self.random() * level))
                for value, start, level in zip(row, self.starts, levels, strict=False)
            ]
            for row in rows
        ]
        self.counts = [[_OWN * (own == other) for other in self.parameter] for own in self.parameter]
        self.holders: list[dict[int, list[int]]] = [{} for _ in self.parameter]
        for row in self.rows:
            for value in row:
                self.holders[value][id(row)] = row
                counts = self.counts[value]
                for other in row:
                    counts[other] += 1
        self.missing: dict[tuple[int, int], None] = {}
        # Few parameters leave little to find, and a suite may have a thousand such tests.
        self.effort = min(_MOST_EFFORT, 12 * len(levels) ** 4)

    def remove_row(self) -> None:
        """The one that holds the fewest pairs alone."""

        def alone(row: list[int]) -> int:
            pick = itemgetter(*row)
            return sum([pick(self.counts[value]).count(1) for value in row])

        self.effort -= len(self.rows) * len(self.rows[0]) // 2
        row = self.rows.pop(min(range(len(self.rows)), key=lambda number: alone(self.rows[number])))
        for value in row:
            del self.holders[value][id(row)]
            for other in row:
                self.counts[value][other] -= 1
                if value < other and not self.counts[value][other]:
                    self.missing[value, other] = None

    def repair(self) -> bool:
        changed_at: dict[tuple[int, int], int] = {}
        step = 0
        while self.missing and self.effort > 0:
            step += 1
            pair = list(self.missing)[int(self.random() * len(self.missing))]
            best: tuple[float, list[int], int] | None = None
            for held, wanted in (pair, pair[::-1]):
                place, gains = self.parameter[wanted], self.counts[wanted]
                self.effort -= 1 + len(self.holders[held])
                for row in self.holders[held].values():
                    if changed_at.get((id(row), place), -_TABU_STEPS) + _TABU_STEPS < step:
                        pick = itemgetter(*row)
                        score = pick(gains).count(0) - pick(self.counts[row[place]]).count(1) + self.random()
                        if best is None or score > best[0]:
                            best = score, row, wanted
            _, row, value = best or (0, self.rows[int(self.random() * len(self.rows))], pair[0])
            self._set(row, value)
            changed_at[id(row), self.parameter[value]] = step
        return not self.missing

    def _set(self, row: list[int], value: int) -> None:
        place, counts = self.parameter[value], self.counts
        old = row[place]
        self.holders[value][id(row)] = self.holders[old].pop(id(row))
        for other in row:
            if other != old:
                counts[old][other] = counts[other][old] = counts[old][other] - 1
                if not counts[old][other]:
                    self.missing[min(old, other), max(old, other)] = None
                if not counts[value][other]:
                    del self.missing[min(value, other), max(value, other)]
                counts[value][other] = counts[other][value] = counts[value][other] + 1
        row[place] = value
