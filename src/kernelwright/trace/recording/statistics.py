"""Calls, times and failures by function, in memory that does not grow with the recording."""

import mmap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kernelwright.core.diagnostics import Diagnostic
from kernelwright.trace.recording import layout
from kernelwright.trace.recording.coverage import Coverage
from kernelwright.trace.recording.layout import Block
from kernelwright.trace.recording.reader import Array, Recording

_BATCH_CALLS = 1 << 14  # Its columns stay in the processor's cache.

# A duration's bin is the top of its float32 form: 128 bins to each doubling, so a percentile is within
# 0.4%, and exact below 256 ticks. A zero duration counts as the bin of 1/2.
_BIN_SHIFT = 16
_FIRST_BIN = int(np.float32(0.5).view(np.uint32)) >> _BIN_SHIFT
_BINS = 56 << 7


class FunctionTimes(NamedTuple):
    """Times are in nanoseconds, of the calls that returned; they are None if none did."""

    name: str
    calls: int
    failures: int
    unfinished: int
    total_ns: int
    self_ns: int  # Without the recorded calls made inside these.
    min_ns: int | None
    p50_ns: int | None
    p90_ns: int | None
    p99_ns: int | None
    max_ns: int | None


class Report(NamedTuple):
    functions: tuple[FunctionTimes, ...]  # Those that were called, the longest total first.
    threads: int
    processes: int
    coverage: Coverage
    warnings: tuple[Diagnostic, ...]


def report(recording: Recording) -> Report:
    """Sum up the chosen calls."""
    tally = _Tally(len(recording.functions))
    for blocks in _batches(recording.blocks):
        data = b"".join(recording.file.contents(block, block.calls * layout.CALL_BYTES) for block in blocks)
        entries, used = recording.entries(data)
        chosen = None
        if recording.is_filtered:
            ticks = [block.ticks - recording.first_tick for block in blocks]
            block_ticks = np.repeat(ticks, [block.calls for block in blocks])
            times = recording.times(entries, block_ticks if used is None else block_ticks[used])
            chosen = recording.chosen(entries, *times)
        if len(entries):
            tally.add(entries, chosen)
    rows = [tally.row(number, recording.functions[number].name, recording.tick) for number in tally.called()]
    rows.sort(key=lambda row: (-row.total_ns, row.name))
    threads = {(block.pid, block.thread) for block in recording.blocks}
    processes = len({pid for pid, _ in threads})
    return Report(tuple(rows), len(threads), processes, recording.coverage, recording.warnings)


def _batches(blocks: list[Block]) -> Iterator[list[Block]]:
    first = calls = 0
    for end, block in enumerate(blocks, 1):
        calls += block.calls
        if calls >= _BATCH_CALLS // 2 or end == len(blocks):
            yield blocks[first:end]
            first, calls = end, 0


class _Tally:
    """Takes each thread's calls in order, one thread after the other. Times are in ticks."""

    def __init__(self, functions: int) -> None:
        # Pages that are never written take no memory. NumPy would ask for huge ones.
        self._histogram = np.frombuffer(
            mmap.mmap(-1, 8 * _BINS * max(functions, 1), mmap.MAP_PRIVATE), np.int64
        )
        self._total, self._inside, self._longest, self._failures, self._unfinished = np.zeros(
            (5, functions), np.int64
        )
        self._shortest = np.full(functions, np.iinfo(np.int64).max)
        # For each depth, the function of the last call there if it is counted, else -1.
        self._last_at = np.full(layout.MAX_DEPTH + 1, -1)

    def add(self, entries: Array, chosen: Array | None) -> None:
        function = entries["function"].astype(np.intp)
        outcome = entries["outcome"].copy().view(np.int64)
        ticks = outcome >> layout.DURATION_SHIFT & (1 << 64 - layout.DURATION_SHIFT) - 1
        low = outcome.astype(np.uint16) & (1 << layout.DURATION_SHIFT) - 1
        if chosen is None and (low == layout.RETURNED).all():
            self._last_at[0] = function[-1]
            self._add_returned(function, ticks)
            return
        state = low & layout.STATE_MASK
        if chosen is not None:
            state[~chosen] = layout.UNUSED
        np.add.at(self._failures, function[state == layout.FAILED], 1)
        np.add.at(self._unfinished, function[state == layout.UNFINISHED], 1)
        counted = state >= layout.RETURNED
        self._charge_callers(np.where(counted, function, -1), low >> layout.DEPTH_SHIFT, ticks)
        self._add_returned(function[counted], ticks[counted])

    def _add_returned(self, function: Array, ticks: Array) -> None:
        bins = np.maximum(ticks.astype(np.float32).view(np.int32) >> _BIN_SHIFT, _FIRST_BIN)
        np.add.at(self._histogram, function * _BINS + (bins - _FIRST_BIN), 1)
        if len(function) and (function == function[0]).all():
            # Scattering to one place would make each step wait for the last.
            self._total[function[0]] += ticks.sum()
            function, ticks = function[:2], np.array([ticks.min(), ticks.max()])[: len(function)]
        else:
            np.add.at(self._total, function, ticks)
        np.minimum.at(self._shortest, function, ticks)
        np.maximum.at(self._longest, function, ticks)

    def _charge_callers(self, function: Array, depth: Array, ticks: Array) -> None:
        """A call's caller is the last call before it that is one level less deep."""
        deepest = int(depth.max())
        callers, caller_functions = np.empty(0, np.intp), np.array([-1])
        for level in range(deepest + 1):
            here = np.flatnonzero(depth == level)
            caller = caller_functions[np.searchsorted(callers, here)]
            np.add.at(self._inside, caller[caller >= 0], ticks[here][caller >= 0])
            callers, caller_functions = (
                here,
                np.concatenate([self._last_at[level : level + 1], function[here]]),
            )
            self._last_at[level] = caller_functions[-1]

    def called(self) -> list[int]:
        return [
            int(number)
            for number in np.flatnonzero((self._shortest <= self._longest) | (self._unfinished > 0))
        ]

    def row(self, number: int, name: str, tick: float) -> FunctionTimes:
        running = np.cumsum(self._histogram[number * _BINS : (number + 1) * _BINS])
        returned, unfinished = int(running[-1]), int(self._unfinished[number])
        spread: list[int | None] = [None] * 5
        if returned:
            shortest, longest = int(self._shortest[number]), int(self._longest[number])
            bins = np.searchsorted(running, [-(-returned * percent // 100) for percent in (50, 90, 99)])
            middles = ((bins + _FIRST_BIN << _BIN_SHIFT) + (1 << _BIN_SHIFT - 1)).astype(np.int32)
            ranks = np.clip(np.floor(middles.view(np.float32)).astype(np.int64), shortest, longest).tolist()
            spread = [round(ticks * tick) for ticks in (shortest, *ranks, longest)]
        total = int(self._total[number])
        own = max(total - int(self._inside[number]), 0)
        counts = returned + unfinished, int(self._failures[number]), unfinished
        return FunctionTimes(name, *counts, round(total * tick), round(own * tick), *spread)
