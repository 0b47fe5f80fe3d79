"""The chosen calls of all threads, in the order in which they began, as batches of columns."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from kernelwright.trace.recording import layout
from kernelwright.trace.recording.layout import Block
from kernelwright.trace.recording.reader import Array, Recording

_BATCH_CALLS = 1 << 14
# Rows of `Batch.table`.
START, DURATION, FUNCTION, DEPTH, STATE, THREAD, OFFSET = range(7)


class Batch(NamedTuple):
    table: Array  # A column for each call.
    values: bytes  # Where `OFFSET` points.

    def alike(self) -> Iterator[tuple[int, int, Array]]:
        """Each pair of function and state that occurs, and the positions of its calls."""
        keys = (self.table[FUNCTION] * (layout.STATE_MASK + 1) + self.table[STATE]).astype(np.uint16)
        order = np.argsort(keys, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            yield int(self.table[FUNCTION, positions[0]]), int(self.table[STATE, positions[0]]), positions


def batches(recording: Recording) -> Iterator[Batch]:
    """Holds only the blocks that overlap in time: about one for each thread that is making calls."""
    sizes = np.array([function.size for function in recording.functions], np.int64)
    blocks = sorted(recording.blocks, key=attrgetter("ticks"))
    starts = [int((block.ticks - recording.first_tick) * recording.tick) for block in blocks]
    del starts[bisect_left(starts, recording.until) :]
    waiting: list[Batch] = []
    loaded = 0
    for block, horizon in zip(blocks, [*starts[1:], 1 << 62] if starts else [], strict=False):
        waiting.append(_load(recording, block, sizes))
        loaded += waiting[-1].table.shape[1]
        # No call that is still to be read began before the next block did.
        if loaded + 16 * len(waiting) >= _BATCH_CALLS // 2 or horizon == 1 << 62:
            ready, waiting = _split(waiting, horizon)
            loaded = -16 * len(waiting)
            yield from _merged(ready)


def _load(recording: Recording, block: Block, sizes: Array) -> Batch:
    data = recording.file.contents(block)
    entries, _ = recording.entries(data, block.calls)
    values = data[block.calls * layout.CALL_BYTES :]
    start, duration = recording.times(entries, block.ticks - recording.first_tick)
    table = np.empty((OFFSET + 1, len(entries)), np.int64)
    table[START], table[DURATION], table[FUNCTION], table[THREAD] = (
        start,
        duration,
        entries["function"],
        block.thread,
    )
    table[DEPTH] = entries["outcome"] >> layout.DEPTH_SHIFT & layout.MAX_DEPTH
    table[STATE] = entries["outcome"] & layout.STATE_MASK
    table[OFFSET] = entries["values"].astype(np.int64) * layout.VALUES_UNIT
    kept = table[OFFSET] + sizes[table[FUNCTION]] <= np.append(table[OFFSET, 1:], len(values))
    if not kept.all() or (np.diff(table[OFFSET]) < 0).any():
        recording.file.damaged(f"the values of the block at byte {block.offset:,} are out of place")
        return Batch(table[:, :0], b"")
    return Batch(
        table[:, recording.chosen(entries, start, duration)] if recording.is_filtered else table, values
    )


def _split(waiting: list[Batch], horizon: int) -> tuple[list[Batch], list[Batch]]:
    """The calls that began before `horizon`, each with no more values than it needs, and the others."""
    ready, later = [], []
    for table, values in waiting:
        count = int(np.searchsorted(table[START], horizon)) if horizon < 1 << 62 else table.shape[1]
        if count < table.shape[1]:
            later.append(Batch(table[:, count:], values))
        if count:
            first = int(table[OFFSET, 0])
            end = int(table[OFFSET, count]) if count < table.shape[1] else len(values)
            table[OFFSET, :count] -= first
            ready.append(Batch(table[:, :count], values[first:end]))
    return ready, later


def _merged(parts: list[Batch]) -> Iterator[Batch]:
    if not parts:
        return
    table, values = parts[0]
    if len(parts) > 1:
        table = np.concatenate([part.table for part in parts], axis=1)
        shifts = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
        table[OFFSET] += np.repeat(shifts, [part.table.shape[1] for part in parts])
        table = table[:, np.argsort(table[START], kind="stable")]
        values = b"".join(part.values for part in parts)
    for first in range(0, table.shape[1], _BATCH_CALLS):
        yield Batch(table[:, first : first + _BATCH_CALLS], values)
