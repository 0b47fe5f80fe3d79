"""Telling that a file has not changed, without reading it."""

import os
import time

# Size, modification time, change time and inode. No program can set the change time back, so a restored
# modification time does not hide an edit.
Stamp = tuple[int, int, int, int]

MISSING: Stamp = (-1, 0, 0, 0)

_SECOND = 1_000_000_000
_FINE_CLOCK_TICK = 20_000_000
_COARSE_CLOCK_TICK = 2 * _SECOND


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return MISSING
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def settled_stamp(path: str) -> Stamp | None:
    """The stamp to store, taken before the file is read.

    None if the file changed so recently that another edit could fall in the same tick of the file
    system's clock, and so leave the stamp as it is.
    """
    found = stamp(path)
    changed = found[2]
    tick = _FINE_CLOCK_TICK if changed % _SECOND else _COARSE_CLOCK_TICK
    return found if time.time_ns() - changed > tick else None
