"""Bringing what is remembered of a tree up to date with its files, and keeping what still holds."""

import os
import sys
from collections.abc import Container, Iterable

from kernelwright.core.diagnostics import InputError
from kernelwright.core.inputs import depend_on_stamps
from kernelwright.core.stamps import Stamp, settled_stamp, stamp
from kernelwright.cxx.skimming import MacroLine, include_names, macro_lines
from kernelwright.scan.files import HEADER_ENDINGS, may_pass
from kernelwright.scan.sources import Sources

_FEW_FILES = 100  # If more have come or gone, it is quicker to take every include to have changed.


def refresh(sources: Sources) -> None:
    """Make `sources.memory` true of the files as they are now."""
    _Refresh(sources).run()
    depend_on_stamps(dict(sorted(sources.memory.stamps.items())))


class _Refresh:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.new = sources.memory
        self.old = self.new.copy()
        self.stale = {path for path, known in self.old.stamps.items() if known != stamp(path)}

    def run(self) -> None:
        sources, old, new = self.sources, self.old, self.new
        new.files = sources.paths
        moved = set(old.files).symmetric_difference(new.files) if old.files != new.files else set()
        self.stale |= moved
        if not self.stale:
            return
        sources.changed = True
        # Outside the tree too, a file may have come where one was sought, or have gone.
        outside = [path for path in self.stale - moved if not sources.is_listed(path)]
        moved.update(path for path in outside if path not in old.headers or not os.path.isfile(path))
        for path in self.stale:
            self._forget(path)
        edited = [path for path in outside if path not in moved]
        self._skim([path for path in new.files if path not in new.stamps] + sorted(edited), old.headers)
        naming = self._files_naming(moved)
        rewired = {path for path in self.stale if new.includes.get(path) != old.includes.get(path)}
        if not old.files or naming or not self._mend_headers(rewired):
            self._find_headers()
        # A file that was sought in vain matters too: the result changes if it appears.
        for path, taken in sorted(sources.sought.items()):
            new.stamps.setdefault(path, taken)
        if old.macros == new.macros:
            self._drop_outdated_results(rewired | naming)
        else:
            new.forget_results()

    def _forget(self, path: str) -> None:
        for table in (self.new.stamps, self.new.includes, self.new.macros):
            table.pop(path, None)

    def _skim(self, paths: list[str], headers: Container[str]) -> None:
        def skim(path: str) -> tuple[Stamp | None, list[str], list[MacroLine]]:
            try:
                text, taken = self.sources.read(path)
            except InputError as failure:
                return None if may_pass(failure) else settled_stamp(path), [], []
            is_header = path.endswith(HEADER_ENDINGS) or path in headers
            # The same few names fill most files, and one copy of each keeps the cache small.
            return taken, list(map(sys.intern, include_names(text))), macro_lines(text) if is_header else []

        new = self.new
        for path, (taken, includes, macros) in self.sources.map(skim, paths).items():
            if self.old.stamps.get(path, taken) != taken:
                self.stale.add(path)  # It may have changed a moment ago.
            new.stamps[path], new.includes[path] = taken, includes
            if macros:
                new.macros[path] = macros

    def _files_naming(self, moved: set[str]) -> set[str]:
        """The files with an include that may now mean another file: it ends in the name of one that moved."""
        includes = self.old.includes
        if not moved or len(moved) > _FEW_FILES:
            return set(includes) if moved else set()
        endings = tuple(path.rpartition("/")[2] for path in moved)
        names = {name for name in set[str]().union(*includes.values()) if name.endswith(endings)}
        return {path for path in includes if not names.isdisjoint(includes[path])} if names else set()

    def _mend_headers(self, rewired: Iterable[str]) -> bool:
        """Follow the changes of a few files' includes, unless they may decide what else is a header."""
        sources, old, new = self.sources, self.old, self.new
        for path in rewired:
            now = sources.resolve_all(path, new.includes.get(path, ()))
            lost = set(sources.resolve_all(path, old.includes.get(path, ()))).difference(now)
            if not all(map(self._is_always_header, lost)) or not all(each in new.headers for each in now):
                return False
            if path not in new.includes:
                new.headers.pop(path, None)
            elif path in new.headers or self._is_always_header(path):
                new.headers[path] = now
        return True

    def _is_always_header(self, path: str) -> bool:
        return path.endswith(HEADER_ENDINGS) and self.sources.is_listed(path)

    def _find_headers(self) -> None:
        sources, old, new = self.sources, self.old, self.new
        headers = {path: sources.included_paths(path) for path in new.files if path.endswith(HEADER_ENDINGS)}
        by_folder: dict[str, list[str]] = {}
        for path in new.files:
            if path not in headers:
                by_folder.setdefault(path.rpartition("/")[0], []).append(path)
        included = set[str]().union(*headers.values())
        for paths in by_folder.values():
            names = set[str]().union(*map(new.includes.__getitem__, paths))
            included.update(sources.resolve_all(paths[0], names))
        while included := included - headers.keys():
            ordered = sorted(included)
            self._skim(
                [path for path in ordered if path not in old.headers or path not in new.stamps], included
            )
            headers |= {path: sources.included_paths(path) for path in ordered}
            included = set[str]().union(*map(headers.__getitem__, ordered))
        new.headers = headers
        new.macros = {path: lines for path, lines in new.macros.items() if path in headers}
        new.includes = {path: new.includes[path] for path in (*new.files, *headers)}
        new.stamps = {path: new.stamps[path] for path in new.includes}

    def _drop_outdated_results(self, rewired: set[str]) -> None:
        """With the headers' macros as they were, a result depends on its own file. That of a follower also
        depends on which headers it reaches, and on the text of those that were consulted."""
        old, new = self.old, self.new
        gone = self.stale | (old.includes.keys() - new.includes.keys()) | (rewired & old.followers)
        touched = {path for path in rewired | (self.stale & old.consulted) if path in new.headers}
        if touched and old.followers:
            reached, included_paths = self._with_includers(touched), self.sources.included_paths
            gone |= {path for path in old.followers - gone if not reached.isdisjoint(included_paths(path))}
        new.followers -= gone
        for path in gone:
            new.findings.pop(path, None)
            new.declarations.pop(path, None)
            new.searches.pop(path, None)

    def _with_includers(self, paths: set[str]) -> set[str]:
        """`paths`, and every header that includes one, directly or not."""
        found: set[str] = set()
        while paths:
            found |= paths
            paths = {path for path, included in self.new.headers.items() if not paths.isdisjoint(included)}
            paths -= found
        return found
