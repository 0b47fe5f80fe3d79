"""Dealing records into shards of nearly equal cost."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import repeat
from math import isfinite
from typing import Any

from kernelwright.core.diagnostics import UsageError
from kernelwright.matrix.blocks import Block
from kernelwright.matrix.columns import NUMBERS, Vector, kinds_of
from kernelwright.matrix.decoding import in_kept_rows, tally
from kernelwright.matrix.duplicates import to_rows
from kernelwright.matrix.records import Records
from kernelwright.matrix.selection import formula

MAX_SHARDS = 100_000

_NEVER = repeat(0)


def take_shard(records: Records, number: int, total: int, cost: str | None) -> Records:
    """The costliest records are placed first, each in the shard that has least so far."""
    if not 1 <= number <= total <= MAX_SHARDS:
        raise UsageError(
            f"there is no shard {number} of {total}: they count from 1, to at most {MAX_SHARDS:,}"
        )
    cost_of = formula(records, cost or "1")

    def costs(piece: Block) -> Any:
        values = cost_of(piece)
        return values if kinds_of(values) <= NUMBERS else piece.grid.apply(_summed, values)

    counts: Counter[Any] = Counter()
    for piece in records.pieces():
        tally(piece, costs(piece), counts)
    for value in counts:
        if type(value) not in NUMBERS or (type(value) is float and not isfinite(value)):
            raise UsageError(f"the cost `{cost}` must be a finite number, but is `{value}` for some records")
    turns = dict(_deal(counts, number - 1, total))
    return records.with_blocks(
        piece.keeping(
            to_rows(piece, bytes(map(next, map(turns.__getitem__, in_kept_rows(piece, costs(piece))))))
        )
        for piece in records.pieces()
    )


def _summed(value: Any) -> Any:
    """A grouped record costs what its shapes do."""
    return sum(value) if type(value) is Vector and NUMBERS.issuperset(map(type, value)) else value


def _deal(counts: Counter[Any], shard: int, total: int) -> Iterator[tuple[Any, Iterator[int]]]:
    """For each cost, whether the shard takes each of the records that have it, in their order."""
    loads = [(0, 0, each) for each in range(total)]
    least = min([1, *(cost for cost in counts if cost > 0)])
    for cost in sorted(counts, reverse=True):
        # Sizes below zero test argument checks. Even those records take some time.
        weight, left = cost if cost > 0 else least, counts[cost]
        shares: dict[int, int] = {}
        while left:
            load, taken, lightest = loads[0]
            step = left // (2 * total) or 1
            heapq.heapreplace(loads, (load + step * weight, taken + step, lightest))
            shares[lightest] = shares.get(lightest, 0) + step
            left -= step
        yield cost, _turns(shares, shard)


def _turns(shares: dict[int, int], shard: int) -> Iterator[int]:
    """The shards take turns for as long as all have a share, so that each gets some of every test."""
    if shard not in shares:
        return _NEVER
    rounds = min(shares.values())
    turn = bytes([each == shard for each in shares])
    rest = b"".join([bytes([each == shard]) * (share - rounds) for each, share in shares.items()])
    return iter(turn * rounds + rest)
