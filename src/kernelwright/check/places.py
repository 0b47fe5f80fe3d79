"""Quoting the lines of a scanned tree, and telling where its scan fell short."""

import os
from collections.abc import Iterable

from kernelwright.core.diagnostics import Diagnostic, InputError
from kernelwright.core.source import Source, Span
from kernelwright.scan.files import read_text
from kernelwright.scan.model import Kernel, Signature

# Besides errors, what tells that a scan may have missed something. Its other remarks are `scan check`'s.
_GAPS = ("unknown-macro", "unreadable-file", "binary-file", "hidden-registration", "code-template")


def scan_gaps(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """What could not be read is unchecked, not faulty, so only an error stays as loud as it was."""
    return [
        fault if fault.severity == "error" else fault._replace(severity="note")
        for fault in diagnostics
        if fault.severity == "error" or fault.code in _GAPS
    ]


class Places:
    """Turns an inventory's places into spans. A file is read again only if a finding quotes it."""

    def __init__(self, root: str) -> None:
        self._folder = os.path.dirname(root) if os.path.isfile(root) else root
        self._sources: dict[str, Source] = {}

    def shown(self, file: str) -> str:
        """The file's name as the user would write it."""
        return file if self._folder in ("", ".") else os.path.join(self._folder, file)

    def source(self, file: str) -> Source:
        if file not in self._sources:
            name = self.shown(file)
            try:
                self._sources[file] = Source(name, read_text(name, name)[0])
            except InputError:  # It has changed since the scan.
                self._sources[file] = Source(name, "")
        return self._sources[file]

    def span(self, at: Kernel | Signature) -> Span:
        return self.source(at.file).span_at(at.line, at.column)
