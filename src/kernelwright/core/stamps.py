"""Telling that a file has not changed, without reading it."""

import os
import time
from operator import attrgetter

# Size, modification time, change time and inode. No program can set the change time back, so a restored
# modification time does not hide an edit.
Stamp = tuple[int, int, int, int]

MISSING: Stamp = (-1, 0, 0, 0)

_SECOND = 1_000_000_000
_FINE_CLOCK_TICK = 20_000_000
_COARSE_CLOCK_TICK = 2 * _SECOND

_stamp_of: "attrgetter[Stamp]" = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


def stamp(path: str) -> Stamp:
    try:
        return _stamp_of(os.stat(path))
    except (OSError, ValueError):
        return MISSING


def settled_stamp(path: str) -> Stamp | None:
    """The stamp to store, taken before the file is read.

    None if the file changed so recently that another edit could fall in the same tick of the file
    system's clock, and so leave the stamp as it is.
    """
    try:
        return settled_stamp_of(os.stat(path))
    except (OSError, ValueError):
        return MISSING


def settled_stamp_of(status: os.stat_result) -> Stamp | None:
    """`settled_stamp`, for a file that is already open."""
    changed = status.st_ctime_ns
    tick = _FINE_CLOCK_TICK if changed % _SECOND else _COARSE_CLOCK_TICK
    return _stamp_of(status) if time.time_ns() - changed > tick else None
