"""What `generate` last made, and from which files. It lives in the cache: losing it only costs time."""

import marshal
import os
from typing import NamedTuple

from kernelwright.core import cache
from kernelwright.core.stamps import Stamp, stamp

# What a C compiler, and so the reader of headers, takes from the environment.
_VARIABLES = ("CC", "CXX", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


class Entry(NamedTuple):
    """One job that succeeded. Paths are relative to the project."""

    key: str  # Its verb and settings.
    name: str
    outputs: list[str]
    summary: str
    stamps: dict[str, Stamp | None]  # Of its inputs and its outputs.

    def is_fresh(self, folder: str) -> bool:
        return all(stamp(os.path.join(folder, path)) == then for path, then in self.stamps.items())


class Ledger(NamedTuple):
    config: Stamp | None  # None unless `entries` holds every job of that version of the file.
    entries: list[Entry]


def load_ledger(config_path: str) -> Ledger:
    data = cache.load("generate", _key(config_path))
    if data is None:
        return Ledger(None, [])
    config, entries = marshal.loads(data)
    return Ledger(config, [Entry(*entry) for entry in entries])


def store_ledger(config_path: str, ledger: Ledger) -> None:
    data = marshal.dumps((ledger.config, [tuple(entry) for entry in ledger.entries]))
    cache.store("generate", _key(config_path), data)


def _key(config_path: str) -> str:
    return repr([os.path.abspath(config_path), *map(os.environ.get, _VARIABLES)])
