"""A tree's files: their texts, and which of them include which."""

import os
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from kernelwright.core.diagnostics import Diagnostic, InputError
from kernelwright.core.stamps import MISSING, Stamp, settled_stamp
from kernelwright.cxx.includes import IncludeResolver
from kernelwright.cxx.outline import Outline
from kernelwright.scan.files import SOURCE_ENDINGS, list_sources, read_text
from kernelwright.scan.store import Memory
from kernelwright.scan.workers import Item, Result, map_in_workers, worker_count

_KEPT_CHARACTERS = 64 << 20  # Past this, reading a file again is better than holding it.


class Sources:
    """Paths are absolute, since a header may lie outside the root. `file` names are relative to it."""

    def __init__(self, root: str, include: Sequence[str], jobs: int | None) -> None:
        self.root = root
        self._jobs = jobs
        self._inside = _absolute(root).rstrip("/") + "/"
        self._include = tuple(_absolute(folder).rstrip("/") + "/" for folder in include)
        if os.path.isfile(root):
            self.folder, name = os.path.split(root)
            self.files, self.faults = [name], list[Diagnostic]()
        else:
            self.folder = root
            self.files, self.faults = list_sources(root)
        self._prefix = _absolute(self.folder or ".").rstrip("/") + "/"
        self.paths = [self._prefix + file for file in self.files]
        self.memory = Memory()
        self.changed = False
        self._texts: dict[str, str] = {}
        self._outlines: dict[str, Outline] = {}
        self._room = _KEPT_CHARACTERS
        self.sought: dict[str, Stamp | None] = {}  # Each file that an include might mean, and is not listed.

    def path(self, file: str) -> str:
        return self._prefix + file if not file.startswith("../") else _absolute(self._prefix + file)

    def file(self, path: str) -> str:
        if path.startswith(self._prefix):
            return path[len(self._prefix) :]
        return os.path.relpath(path, self._prefix).replace(os.sep, "/")

    def shown(self, file: str) -> str:
        """The file's name as the user would write it."""
        return file if self.folder in ("", ".") else f"{self.folder.rstrip('/')}/{file}"

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> dict[Item, Result]:
        """Do a job for each of several files, on as many cores as pays."""
        return map_in_workers(function, items, worker_count(len(items), len(self.files), self._jobs))

    def text(self, path: str) -> str:
        """Raises `InputError`."""
        return self._texts[path] if path in self._texts else self.read(path)[0]

    def read(self, path: str) -> tuple[str, Stamp | None]:
        """The text as it is now, with its stamp. Raises `InputError`."""
        text, stamp = read_text(path, self.shown(self.file(path)))
        self._room -= len(text)
        if self._room < 0:
            self.forget_texts()
        self._texts[path] = text
        return text, stamp

    def forget_texts(self) -> None:
        """Memory that is used again costs less than new memory."""
        self._texts, self._outlines, self._room = {}, {}, _KEPT_CHARACTERS

    def outline(self, path: str) -> Outline:
        """Empty for a file that cannot be read."""
        if path not in self._outlines:
            try:
                self._outlines[path] = Outline(self.text(path))
            except InputError:
                self._outlines[path] = Outline("")
        return self._outlines[path]

    @cached_property
    def _resolver(self) -> IncludeResolver:
        return IncludeResolver(self._inside, self.paths, self._include, self._exists_unlisted)

    def resolve(self, path: str, include: str) -> str | None:
        return self._resolver.resolve(path.rpartition("/")[0], include)

    def resolve_all(self, path: str, includes: Collection[str]) -> list[str]:
        return self._resolver.resolve_all(path.rpartition("/")[0], includes)

    def included_paths(self, path: str) -> list[str]:
        return self.resolve_all(path, self.memory.includes[path])

    def is_listed(self, path: str) -> bool:
        index = bisect_left(self.paths, path)
        return self.paths[index : index + 1] == [path]

    def _exists_unlisted(self, path: str) -> bool:
        in_tree = path.startswith(self._inside) and not path.startswith(self._include)
        if in_tree and path.endswith(SOURCE_ENDINGS):
            return False  # It would have been listed.
        if path not in self.sought:
            self.sought[path] = settled_stamp(path)
        return self.sought[path] != MISSING and os.path.isfile(path)


def _absolute(path: str) -> str:
    return os.path.abspath(path).replace(os.sep, "/")
