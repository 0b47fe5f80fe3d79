"""Counting the combinations of values that a reduction keeps. It shares no logic with the reducer."""

from collections.abc import Sequence
from itertools import combinations, compress
from math import prod

from kernelwright.matrix.blocks import Block
from kernelwright.matrix.columns import Grid


def lost_combination(
    whole: Block, among: tuple[int, bytes], reduced: Block, offsets: Sequence[int], strength: int
) -> tuple[int, ...] | None:
    """The offsets of some fields that have fewer combinations in `reduced` than in `whole`, if there are any.

    `among` gives the axes and flags of the rows of `whole` that count; `reduced` has only such rows.
    """
    fields: dict[tuple[int, tuple[int, ...]], int] = {}
    for offset in offsets:
        axes, packed = whole.columns[offset]
        fields.setdefault((axes, _numbered(packed.entries())), offset)
    kept = {offset: _numbered(reduced.columns[offset][1].entries()) for offset in fields.values()}
    counter = _Counter(whole.grid, among)
    for chosen in combinations(fields, min(strength, len(fields))):
        names = tuple([fields[field] for field in chosen])
        if chosen and len(set(zip(*(kept[name] for name in names), strict=True))) != counter.count(chosen):
            return names
    return None


def _numbered(values: list[bytes]) -> tuple[int, ...]:
    """Equal for two fields that part the rows alike, and so need one count only."""
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return tuple(map(numbers.__getitem__, values))


_Field = tuple[int, tuple[int, ...]]


class _Counter:
    """Counts in the whole product without expanding it: fields on separate axes multiply."""

    def __init__(self, grid: Grid, among: tuple[int, bytes]) -> None:
        self.grid = grid
        self.among = among
        self.counts: dict[tuple[int, ...], int] = {}

    def count(self, fields: Sequence[_Field]) -> int:
        linked: list[tuple[int, list[_Field]]] = [(self.among[0], [])]
        for field in fields:
            axes, joined = field[0], [field]
            for other in [group for group in linked if group[0] & field[0]]:
                linked.remove(other)
                axes, joined = axes | other[0], other[1] + joined
            linked.append((axes, joined))
        return prod([self._count_linked(axes, joined) for axes, joined in linked if joined])

    def _count_linked(self, over: int, fields: list[_Field]) -> int:
        key = tuple(map(id, fields))
        if key not in self.counts:
            rows = zip(*(self.grid.spread(values, axes, over) for axes, values in fields), strict=True)
            axes, flags = self.among
            counted = compress(rows, self.grid.spread_bytes(flags, axes, over)) if axes & over else rows
            self.counts[key] = len(set(counted))
        return self.counts[key]
