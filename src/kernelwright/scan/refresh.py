"""Bringing what is remembered of a tree up to date with its files, and keeping what still holds."""

import sys
from collections.abc import Container
from itertools import chain

from kernelwright.core.diagnostics import InputError
from kernelwright.core.inputs import depend_on_stamps
from kernelwright.core.stamps import Stamp, settled_stamp
from kernelwright.cxx.skimming import MacroLine, include_names, macro_lines
from kernelwright.scan.files import HEADER_ENDINGS, may_pass
from kernelwright.scan.sources import Sources
from kernelwright.scan.store import Memory

# A file's stamp, its includes, and its macros if it is known to be a header.
_Skimmed = tuple[Stamp | None, list[str], list[MacroLine]]


def refresh(sources: Sources, old: Memory) -> None:
    """Make `sources.memory` true of the files as they are now. It takes over parts of `old`."""
    _Refresh(sources, old).run()
    depend_on_stamps(sources.memory.stamps)


class _Refresh:
    def __init__(self, sources: Sources, old: Memory) -> None:
        self.sources = sources
        self.old = old
        self.new = sources.memory
        self.stale = {path for path, stamp in old.stamps.items() if not stamp or stamp != settled_stamp(path)}

    def run(self) -> None:
        sources, old, new, stale = self.sources, self.old, self.new, self.stale
        new.files = sources.paths
        sources.changed = bool(stale) or old.files != new.files
        # A file that came or went, in the tree or outside it, may change what any include means.
        same_layout = old.files == new.files and all(map(sources.is_listed, stale))
        if same_layout:
            new.stamps, new.includes, new.macros = old.stamps, dict(old.includes), dict(old.macros)
            self._skim(sorted(stale), old.headers)
        else:
            self._skim([path for path in new.files if not self._carry_over(path)], ())
        if not (same_layout and self._mend_headers()):
            self._find_headers()
        if old.findings and (not sources.changed or old.macros == new.macros):
            self._keep_results(same_layout)

    def _carry_over(self, path: str) -> bool:
        """Keep what is known of a file, if it is as it was."""
        old, new = self.old, self.new
        if path not in old.includes or path in self.stale:
            return False
        new.stamps[path], new.includes[path] = old.stamps[path], old.includes[path]
        if path in old.macros:
            new.macros[path] = old.macros[path]
        return True

    def _skim(self, paths: list[str], headers: Container[str]) -> None:
        def skim(path: str) -> _Skimmed:
            try:
                text, stamp = self.sources.read(path)
            except InputError as failure:
                return None if may_pass(failure) else settled_stamp(path), [], []
            is_header = path.endswith(HEADER_ENDINGS) or path in headers
            # The same few names fill most files, and one copy of each keeps the cache small.
            return stamp, list(map(sys.intern, include_names(text))), macro_lines(text) if is_header else []

        new = self.new
        for path, (stamp, includes, macros) in self.sources.map(skim, paths).items():
            if self.old.stamps.get(path, stamp) != stamp:
                self.stale.add(path)  # It may have changed a moment ago.
            new.stamps[path], new.includes[path] = stamp, includes
            new.macros.pop(path, None)
            if macros:
                new.macros[path] = macros

    def _mend_headers(self) -> bool:
        """Follow the edits of a few includes, unless they may change which files are headers."""
        sources, old, new = self.sources, self.old, self.new
        new.headers = dict(old.headers)
        for path in self.stale:
            if new.includes[path] != old.includes[path]:
                now = sources.included_paths(path)
                lost = set(sources.resolve_all(path, old.includes[path])).difference(now)
                stay_headers = all(sources.is_listed(each) and each.endswith(HEADER_ENDINGS) for each in lost)
                if not stay_headers or not all(each in old.headers for each in now):
                    return False
                if path in new.headers:
                    new.headers[path] = now
        self._add_sought()
        return True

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
            self._skim([p for p in ordered if not (p in old.headers and self._carry_over(p))], included)
            headers |= {path: sources.included_paths(path) for path in ordered}
            included = set[str]().union(*map(headers.__getitem__, ordered))
        new.headers = headers
        new.macros = {path: lines for path, lines in new.macros.items() if path in headers}
        new.includes = {path: new.includes[path] for path in chain(new.files, headers)}
        new.stamps = {path: new.stamps[path] for path in new.includes}
        self._add_sought()

    def _add_sought(self) -> None:
        """A file that was sought in vain matters too: the result changes if it appears."""
        for path, stamp in sorted(self.sources.sought.items()):
            self.new.stamps.setdefault(path, stamp)

    def _keep_results(self, same_layout: bool) -> None:
        """With the headers' macros as they were, a result depends on its own file, and that of a file
        that followed a macro into a header depends on everything that the file includes too."""
        old, new = self.old, self.new
        gone = self.stale | (old.stamps.keys() - new.stamps.keys())
        if not same_layout:
            gone |= old.followers | (set(old.files) - set(new.files))
        elif touched := {path for path in gone if path in new.headers or path in old.headers}:
            reached = self._with_includers(touched)
            included_paths = self.sources.included_paths
            gone |= {path for path in old.followers - gone if not reached.isdisjoint(included_paths(path))}
        new.findings, new.declarations, new.followers = old.findings, old.declarations, old.followers - gone
        new.leads = old.leads
        for path in gone:
            new.findings.pop(path, None)
            new.declarations.pop(path, None)

    def _with_includers(self, paths: set[str]) -> set[str]:
        """`paths`, and every header that includes one, directly or not."""
        found: set[str] = set()
        while paths:
            found |= paths
            paths = {path for path, included in self.new.headers.items() if not paths.isdisjoint(included)}
            paths -= found
        return found
