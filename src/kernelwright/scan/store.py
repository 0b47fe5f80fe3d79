"""What is remembered of a tree between scans. `scan.refresh` decides how much of it still holds."""

import marshal
import os
from typing import Any

from kernelwright.core import cache
from kernelwright.core.stamps import Stamp
from kernelwright.scan.packing import Plain

_AREA, _CHANGES_AREA = "scan", "scan-changes"

# A new value; or else None, with a table's new entries and the keys that it has lost.
_Change = tuple[Any, dict[str, Any], set[str]]


class Memory:
    """Plain data, which `marshal` takes in one step. Keys are absolute paths."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self.stamps: dict[str, Stamp | None] = {}  # Of those, and of each file sought that is not one.
        self.includes: dict[str, list[str]] = {}  # As they are written.
        self.headers: dict[str, list[str]] = {}  # Each header or included file, and the files it includes.
        self.macros: dict[str, list[tuple[str, str | None]]] = {}  # Of each of `headers` that has any.
        self.forget_results()

    def forget_results(self) -> None:
        self.leads: list[set[str]] = []  # The names that lead to calls and to keywords, once worked out.
        self.findings: dict[str, list[Plain]] = {}
        self.declarations: dict[str, dict[str, list[Plain]]] = {}  # Then by the name that was asked for.
        self.searches: dict[str, dict[str, list[str]]] = {}  # Then by the name of the search.
        self.followers: set[str] = set()  # Files that were read with a macro followed into a header.
        self.consulted: set[str] = set()  # The headers that were entered for any of those.

    def copy(self) -> "Memory":
        other = Memory()
        vars(other).update({name: value.copy() for name, value in vars(self).items()})
        return other


class Store:
    """A whole `Memory`, and beside it what has changed since, so that an edit does not rewrite it all."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._mark = b""  # Ties the changes to one writing of the whole.
        self._whole: dict[str, Any] = {}

    def load(self) -> Memory:
        """Empty if nothing whole was stored. Replace the values in its tables; never alter them."""
        memory = Memory()
        if whole := cache.load(_AREA, self._key):
            self._mark, self._whole = marshal.loads(whole)
            stored = cache.load(_CHANGES_AREA, self._key)
            mark, changes = marshal.loads(stored) if stored else (b"", {})
            for name, value in self._whole.items():
                setattr(memory, name, _changed(value, changes.get(name) if mark == self._mark else None))
        return memory

    def save(self, memory: Memory) -> None:
        changes = {name: _change(value, getattr(memory, name)) for name, value in self._whole.items()}
        count = sum(len(change[1]) for change in changes.values() if change)
        if self._whole and count < len(memory.files) // 2:
            cache.store(_CHANGES_AREA, self._key, marshal.dumps((self._mark, changes)))
        else:
            cache.store(_AREA, self._key, marshal.dumps((os.urandom(16), vars(memory))))


def _change(before: Any, after: Any) -> _Change | None:
    if not isinstance(before, dict):
        return None if before == after else (after, {}, set())
    entries = {key: value for key, value in after.items() if before.get(key, before) is not value}
    return None, entries, before.keys() - after.keys()


def _changed(before: Any, change: _Change | None) -> Any:
    """A copy, so that `before` stays as it was stored."""
    if change is None:
        return before.copy()
    after, entries, removed = change
    if after is None:
        after = before | entries
        for key in removed:
            del after[key]
    return after
