"""A cache of bytes on disk. One that is missing, damaged or read-only only costs time."""

import os
import re
import sys
import time
from binascii import crc32

from kernelwright import __version__
from kernelwright.core.diagnostics import UsageError
from kernelwright.core.outputs import write_file

_CHECKSUM_BYTES = 4
_KEPT_SECONDS = 30 * 24 * 3600


def cache_folder() -> str | None:
    """None in a sandbox that has no home folder."""
    if named := os.environ.get("KERNELWRIGHT_CACHE_DIR"):
        return os.path.abspath(named)
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(base, "kernelwright") if os.path.isabs(base) else None


def load(area: str, key: str) -> bytes | None:
    """What `store` last wrote under this key, whole, from this installation."""
    head = _head(key)
    path = _path(area, key)
    if path is None:
        return None
    try:
        with open(path, "rb", buffering=0) as file:  # A buffer would cost another copy.
            found_head, checksum, data = file.read(len(head)), file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return data if found_head == head and checksum == _checksum(data) else None


def store(area: str, key: str, data: bytes) -> None:
    """Replace an entry atomically, so that builds can share a cache."""
    head = _head(key)
    if path := _path(area, key):
        try:
            if not os.path.exists(path):
                _evict(os.path.dirname(path))
            write_file(path, [head, _checksum(data), data])
        except UsageError:
            pass


def _evict(folder: str) -> None:
    """Builds in ever new folders would otherwise fill the disk."""
    try:
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            if re.fullmatch("[0-9a-f]{8}", name) and os.stat(path).st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(path)
    except OSError:
        pass  # There is no folder yet, or another run is at the same job.


def _head(key: str) -> bytes:
    # Reinstalling renews this file's time, so an entry never outlives the code that made it.
    installation = f"{__version__} {sys.hexversion} {os.stat(__file__).st_ctime_ns}"
    return os.fsencode(f"{installation}\0{key}\0")


def _path(area: str, key: str) -> str | None:
    folder = cache_folder()
    # An entry starts with its whole key, so two keys with one checksum merely evict each other.
    return folder and os.path.join(folder, area, f"{crc32(os.fsencode(key)):08x}")


def _checksum(data: bytes) -> bytes:
    return crc32(data).to_bytes(_CHECKSUM_BYTES, "little")
