"""A tree's files: their texts, and which of them include which."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property

from kernelwright.core.diagnostics import Diagnostic, InputError
from kernelwright.core.inputs import depend_on_stamp
from kernelwright.core.stamps import MISSING, Stamp
from kernelwright.cxx.includes import IncludeResolver
from kernelwright.cxx.outline import MacroLine, Outline, skim
from kernelwright.scan.files import HEADER_ENDINGS, SOURCE_ENDINGS, list_sources, read_text
from kernelwright.scan.store import Memory, Summary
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
        self._sought: dict[str, Stamp | None] = {}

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
        if path not in self._texts:
            text = read_text(path, self.shown(self.file(path)))
            self._room -= len(text)
            if self._room < 0:
                self._texts, self._outlines, self._room = {}, {}, _KEPT_CHARACTERS
            self._texts[path] = text
        return self._texts[path]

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

    def included_paths(self, path: str) -> list[str]:
        names = self.memory.summaries[path].includes
        return self._resolver.resolve_all(path.rpartition("/")[0], names.split("\n")) if names else []

    def _exists_unlisted(self, path: str) -> bool:
        in_tree = path.startswith(self._inside) and not path.startswith(self._include)
        if in_tree and path.endswith(SOURCE_ENDINGS):
            return False  # It would have been listed.
        if path not in self._sought:
            self._sought[path] = depend_on_stamp(path)
        return self._sought[path] != MISSING and os.path.isfile(path)

    def refresh(self, old: Memory) -> None:
        """Make `memory` true of the files as they are now, keeping what still holds of `old`."""
        new = self.memory
        new.files = self.paths
        outside = old.summaries.keys() - old.files
        stamps = {path: depend_on_stamp(path) for path in [*self.paths, *sorted(outside)]}
        stale = [
            path
            for path, stamp in stamps.items()
            if stamp is None or path not in old.summaries or old.summaries[path].stamp != stamp
        ]
        fresh = self.map(self._summarise, stale)
        new.summaries = {
            path: tuple.__new__(Summary, (stamp, *fresh[path])) if path in fresh else old.summaries[path]
            for path, stamp in stamps.items()
        }
        self.changed = bool(stale) or old.files != new.files
        if old.files == new.files and all(
            path not in outside and old.summaries[path].includes == fresh[path][0] for path in stale
        ):
            new.headers = old.headers
        else:
            self._find_headers()
        if old.findings and (not self.changed or _macros(old) == _macros(new)):
            self._keep_results(old, stale)

    def _keep_results(self, old: Memory, stale: list[str]) -> None:
        """With the headers' macros as they were, a result depends on its own file, and that of a file
        that followed a macro into a header depends on everything that the file includes too."""
        new = self.memory
        gone = set(stale) | (old.summaries.keys() - new.summaries.keys())
        if old.files != new.files or not set(stale).issubset(new.files):
            # A file came or went, so an include may now mean another.
            gone |= old.followers | (set(old.files) - set(new.files))
        elif touched := gone & (new.headers.keys() | old.headers.keys()):
            reached = self._with_includers(touched)
            gone |= {
                path for path in old.followers - gone if not reached.isdisjoint(self.included_paths(path))
            }
        new.findings, new.declarations, new.followers = old.findings, old.declarations, old.followers - gone
        for path in gone:
            new.findings.pop(path, None)
            new.declarations.pop(path, None)

    def _with_includers(self, paths: set[str]) -> set[str]:
        """`paths`, and every header that includes one, directly or not."""
        found: set[str] = set()
        while paths:
            found |= paths
            paths = {
                path for path, included in self.memory.headers.items() if not paths.isdisjoint(included)
            } - found
        return found

    def _summarise(self, path: str) -> tuple[str, list[MacroLine]]:
        """A `Summary` without its stamp."""
        try:
            includes, macros = skim(self.text(path))
        except InputError:
            return "", []
        return "\n".join(includes), macros

    def _find_headers(self) -> None:
        summaries = self.memory.summaries
        headers = {path: self.included_paths(path) for path in self.paths if path.endswith(HEADER_ENDINGS)}
        by_folder: dict[str, list[str]] = {}
        for path in self.paths:
            if path not in headers:
                by_folder.setdefault(path.rpartition("/")[0], []).append(summaries[path].includes)
        pending = set[str]().union(*headers.values())
        for folder, includes in by_folder.items():
            pending.update(self._resolver.resolve_all(folder, [*{*"\n".join(includes).split("\n")} - {""}]))
        while pending := pending - headers.keys():
            for path in sorted(pending):
                if path not in summaries:
                    summaries[path] = Summary(self._sought[path], *self._summarise(path))
                headers[path] = self.included_paths(path)
                pending.update(headers[path])
        kept = {path: summaries[path] for path in (*self.paths, *headers)}
        # A file that was sought in vain matters too: the result changes if it appears.
        absent = {path: Summary(stamp, "", []) for path, stamp in self._sought.items() if path not in kept}
        self.memory.summaries, self.memory.headers = kept | absent, headers


def _macros(memory: Memory) -> dict[str, object]:
    return {path: macros for path in memory.headers if (macros := memory.summaries[path].macros)}


def _absolute(path: str) -> str:
    return os.path.abspath(path).replace(os.sep, "/")
