"""What is remembered of a tree between scans. `Sources.refresh` decides how much of it still holds."""

import marshal
from typing import NamedTuple

from kernelwright.core import cache
from kernelwright.core.stamps import Stamp

_AREA = "scan"


class Summary(NamedTuple):
    """What other files can learn from one. `marshal` gives it back as a plain tuple."""

    stamp: Stamp | None
    includes: str  # One a line.
    macros: list[tuple[str, str | None]]


class Memory:
    """Keys are absolute paths."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self.summaries: dict[str, Summary] = {}  # Of those, and of each file sought that is not one.
        self.headers: dict[
            str, list[str]
        ] = {}  # Each header or included file, and the files that it includes.
        self.findings: dict[str, bytes] = {}
        self.declarations: dict[str, dict[str, bytes]] = {}  # Then by the name that was asked for.
        self.followers: set[str] = set()  # Files that were read with a macro followed into a header.


def load(key: str) -> Memory:
    """Empty if nothing whole was stored."""
    memory = Memory()
    if data := cache.load(_AREA, key):
        summaries, *rest = marshal.loads(data)
        memory.summaries = {path: tuple.__new__(Summary, plain) for path, plain in summaries.items()}
        memory.files, memory.headers, memory.findings, memory.declarations, memory.followers = rest
    return memory


def save(key: str, memory: Memory) -> None:
    summaries = {path: tuple(summary) for path, summary in memory.summaries.items()}
    rest = memory.files, memory.headers, memory.findings, memory.declarations, memory.followers
    cache.store(_AREA, key, marshal.dumps((summaries, *rest)))
