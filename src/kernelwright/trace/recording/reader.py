"""A recording that is open for reading, and the calls that were chosen of it."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelwright.core.diagnostics import Diagnostic
from kernelwright.core.inputs import StrPath
from kernelwright.core.tables import printable
from kernelwright.trace.patterns import select_names
from kernelwright.trace.recording import layout
from kernelwright.trace.recording.blocks import BlockFile
from kernelwright.trace.recording.coverage import read_coverage
from kernelwright.trace.recording.layout import Block

Array = NDArray[Any]

CALL = np.dtype(layout.CALL_FIELDS)

# Counters run at between a few megahertz and a few gigahertz.
_TICK_RANGE = (0.01, 10_000.0)
_LONGEST_RECORDING = 1 << 54  # Ticks or nanoseconds: months.


class Thread(NamedTuple):
    pid: int
    tid: int
    name: str


class Recording:
    """What `open_recording` gives. Times are nanoseconds since the program started."""

    def __init__(self, file: BlockFile) -> None:
        self.file = file
        self.functions = file.description.functions
        self.coverage = read_coverage(file)
        self.first_tick, self.tick = _calibrate(file)
        self.blocks = [block for block in file.blocks if self._is_in_time(block)]
        self.threads = {block.thread: _thread(block) for block in self.blocks}
        self.wanted = np.ones(len(self.functions), bool)
        self.since, self.until, self.min_duration, self.failed = 0, 1 << 62, 0, False

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """Ask after reading: damage among the calls is found only then."""
        return (*self.coverage.warnings, *filter(None, [self.file.damage]))

    @property
    def is_filtered(self) -> bool:
        by_time = self.since or self.min_duration or self.until < 1 << 62
        return bool(by_time or self.failed or not self.wanted.all())

    def _is_in_time(self, block: Block) -> bool:
        if 0 <= block.ticks - self.first_tick < _LONGEST_RECORDING / max(self.tick, 1):
            return True
        self.file.damaged(f"the block at byte {block.offset:,} has an impossible time")
        return False

    def entries(self, data: bytes, count: int = -1) -> tuple[Array, Array | None]:
        """The entries that stand for a call, and which those are of all if some do not."""
        entries = np.frombuffer(data, CALL, count)
        used = entries["outcome"].astype(np.uint8) & layout.STATE_MASK != layout.UNUSED
        if len(entries) and entries["function"].max() >= len(self.functions):
            if (used & (unknown := entries["function"] >= len(self.functions))).any():
                self.file.damaged("a call is of no function that it describes")
            used &= ~unknown
        return (entries, None) if used.all() else (np.compress(used, entries), used)

    def times(self, entries: Array, block_ticks: Array | int) -> tuple[Array, Array]:
        """Each call's start and duration. `block_ticks` counts from `first_tick`."""
        start = entries["start"].astype(np.int64) + block_ticks
        ticks = (entries["outcome"] >> layout.DURATION_SHIFT).view(np.int64)
        # Rounding the two ends, and not the duration, keeps a call inside the one that made it.
        start, end = (
            np.minimum(each * self.tick, 2.0**61).astype(np.int64) for each in (start, start + ticks)
        )
        return start, end - start

    def chosen(self, entries: Array, start: Array, duration: Array) -> Array:
        """Which of the calls pass the filters."""
        state = entries["outcome"] & layout.STATE_MASK
        lasts = (start + duration >= self.since) & (duration >= self.min_duration)
        kept: Array = self.wanted[entries["function"]] & (start < self.until)
        kept &= lasts | (state == layout.UNFINISHED)
        return kept & (state != layout.RETURNED) if self.failed else kept


def open_recording(
    path: StrPath,
    *,
    only: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    threads: Sequence[int] = (),
    since: int | None = None,
    until: int | None = None,
    min_duration: int | None = None,
    failed: bool = False,
    salvage: bool = False,
) -> Recording:
    """Open a recording, for `report`, `read_calls`, `dump` or `export`, which see only the calls chosen here.

    `only` and `exclude` are patterns of names, `threads` are thread IDs, and times are in nanoseconds.
    A damaged recording raises `InputError`, unless `salvage` asks for the parts that are whole.
    """
    recording = Recording(BlockFile(os.fspath(path), salvage=salvage))
    names = [function.name for function in recording.functions]
    wanted = select_names(names, *([each] if isinstance(each, str) else each for each in (only, exclude)))
    recording.wanted = np.array([name in wanted for name in names], bool)
    if threads:
        recording.blocks = [block for block in recording.blocks if block.tid in threads]
    recording.since, recording.min_duration, recording.failed = since or 0, min_duration or 0, failed
    if until is not None:
        recording.until = until
    return recording


def _thread(block: Block) -> Thread:
    name = block.thread_name.partition(b"\0")[0].decode(errors="backslashreplace")
    return Thread(block.pid, block.tid, printable(name))


def _calibrate(file: BlockFile) -> tuple[int, float]:
    """The first tick, and the nanoseconds in one, from the two readings that are furthest apart."""
    readings = [(block.ticks, block.nanoseconds) for block in (*file.notes, *file.blocks)]
    (first, began), (last, ended) = min(readings, default=(0, 0)), max(readings, default=(0, 0))
    if first == last:
        return first, 1.0
    tick = (ended - began) / (last - first)
    if not _TICK_RANGE[0] < tick < _TICK_RANGE[1]:
        file.damaged("its clock readings disagree, so times are unreliable")
        return first, 1.0
    return first, tick
