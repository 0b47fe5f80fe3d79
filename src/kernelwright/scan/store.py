"""What is remembered of a tree between scans, and when it can be trusted.

Each fact about a file is a function of its text and of the tree's macros. So it is kept while the
file's stamp is the same, and every header's directives and resolved includes are.
"""

import marshal
from typing import NamedTuple

from kernelwright.core import cache
from kernelwright.core.stamps import Stamp

_AREA = "scan"


class Summary(NamedTuple):
    """What other files can learn from one. `marshal` gives it back as a plain tuple."""

    stamp: Stamp | None
    includes: str  # One a line.
    directives: str | None  # All of them, in order; `None` until the file is known to be included.
    macros: list[tuple[str, str | None]]


class Memory:
    """Keys are absolute paths."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self.summaries: dict[str, Summary] = {}  # Of those, and of each file sought outside the root.
        self.headers: dict[str, list[str]] = {}  # Each included file, and the files that it includes.
        self.findings: dict[str, bytes] = {}
        self.declarations: dict[str, dict[str, bytes]] = {}  # Then by the name that was asked for.


def load(key: str) -> Memory:
    """Empty if nothing whole was stored."""
    memory = Memory()
    if data := cache.load(_AREA, key):
        memory.files, summaries, memory.headers, memory.findings, memory.declarations = marshal.loads(data)
        memory.summaries = {path: tuple.__new__(Summary, plain) for path, plain in summaries.items()}
    return memory


def save(key: str, memory: Memory) -> None:
    summaries = {path: tuple(summary) for path, summary in memory.summaries.items()}
    parts = memory.files, summaries, memory.headers, memory.findings, memory.declarations
    cache.store(_AREA, key, marshal.dumps(parts))
