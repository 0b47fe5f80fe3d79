"""A tree being scanned: what each file registers and declares, read once and then remembered."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from kernelwright.core.diagnostics import Diagnostic, InputError
from kernelwright.core.source import Source, Span
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.model import Kernel, Signature
from kernelwright.scan.packing import pack_findings, pack_signatures, unpack_findings, unpack_signatures
from kernelwright.scan.profiles import Profile
from kernelwright.scan.sources import Sources

if TYPE_CHECKING:
    from kernelwright.cxx.preprocessor import Preprocessor
    from kernelwright.scan.reader import Reader


class Tree:
    """What `Dialect.link` is given. Files are named relative to the root, with `/`."""

    def __init__(self, sources: Sources, dialects: Sequence[Dialect], build: Profile | None) -> None:
        self.files = sources.files
        self._sources = sources
        self._dialects = dialects
        self._build = build
        self._findings: dict[str, list[Finding]] = {}
        self._declarations: dict[tuple[str, str], list[Signature]] = {}
        self._preprocessors: dict[str, Preprocessor] = {}
        self._lines: dict[str, Source] = {}

    @cached_property
    def _reader(self) -> "Reader":
        from kernelwright.scan.reader import Reader

        return Reader(self._dialects, self._build, self._sources)

    def findings(self) -> Iterator[Finding]:
        """What the dialects read in each file that the build compiles, in the order of the files."""
        sources, known = self._sources, self._sources.memory.findings
        paths = sources.paths
        if self._build and self._build.exclude_folders:
            paths = [
                path for path, file in zip(paths, self.files, strict=True) if not self._build.excludes(file)
            ]
        if unread := [path for path in paths if path not in known]:
            sources.changed = bool(self._reader)  # Made before any fork, so that it is made once.
            results = sources.map(self._read, unread)
            known |= {path: data for path, (data, _) in results.items()}
            sources.memory.followers |= {path for path, (_, follows) in results.items() if follows}
        for path in paths:
            if known[path]:
                found = self._findings.get(path) or unpack_findings(known[path])
                if isinstance(found[0], Diagnostic) and found[0].code == "unreadable-file":
                    del known[path]  # The cause may pass and leave no trace in a stamp.
                yield from found

    def _read(self, path: str) -> tuple[bytes, bool]:
        """The file's packed findings, and whether they depend on what it includes."""
        try:
            found, follows = self._reader.findings(path)
        except InputError as failure:
            found, follows = list(failure.diagnostics), False
        self._findings[path] = found
        return pack_findings(found) if found else b"", follows

    def prepare(self, wanted: Mapping[str, Iterable[str]]) -> None:
        """Do the work of many calls of `declarations`, names by file, on several cores if that pays."""
        sources, known = self._sources, self._sources.memory.declarations
        unread = [
            (file, missing)
            for file, names in wanted.items()
            if (missing := tuple(name for name in names if name not in known.get(sources.path(file), ())))
        ]
        if unread:
            sources.changed = bool(self._reader)
            results = sources.map(self._declare, unread)
            for (file, _), (found, follows) in results.items():
                known.setdefault(sources.path(file), {}).update(found)
                if follows:
                    sources.memory.followers.add(sources.path(file))

    def _declare(self, wanted: tuple[str, tuple[str, ...]]) -> tuple[dict[str, bytes], bool]:
        file, names = wanted
        reader = self._reader.functions(self._sources.path(file))
        for name in names:
            self._declarations[file, name] = reader.named(name) if name else reader.all()
        return {
            name: pack_signatures(self._declarations[file, name]) for name in names
        }, reader.source.used_includes

    def declarations(self, file: str, name: str = "") -> list[Signature]:
        """The functions at namespace level in `file`: all, or at less cost those of an unqualified `name`."""
        if (file, name) not in self._declarations:
            path, known = self._sources.path(file), self._sources.memory.declarations
            if name not in known.get(path, ()):
                self.prepare({file: [name]})
            self._declarations[file, name] = unpack_signatures(known[path][name])
        return self._declarations[file, name]

    def included_by(self, file: str) -> Iterator[str]:
        """The files that `file` includes, directly and then through others."""
        sources = self._sources
        queue = list(dict.fromkeys(sources.included_paths(sources.path(file))))
        seen = set(queue)
        for path in queue:  # Grows.
            yield sources.file(path)
            for other in sources.memory.headers[path]:
                if other not in seen:
                    seen.add(other)
                    queue.append(other)

    def text(self, file: str) -> str:
        """The file as it is written, for a quick search. Empty if it cannot be read."""
        try:
            return self._sources.text(self._sources.path(file))
        except InputError:
            return ""

    def preprocessor(self, file: str) -> "Preprocessor":
        """The file's text, conditions and macros. Nothing that is learnt from it is cached."""
        if file not in self._preprocessors:
            self._preprocessors[file] = self._reader.preprocessor(self._sources.path(file))
        return self._preprocessors[file]

    def span(self, at: Kernel | Signature) -> Span:
        """The place of a kernel or signature, for a diagnostic. This reads its file."""
        if at.file not in self._lines:
            text = self._sources.outline(self._sources.path(at.file)).text
            self._lines[at.file] = Source(self._sources.shown(at.file), text)
        span = self._lines[at.file].span_at(at.line, at.column)
        word = takewhile(
            lambda character: character.isalnum() or character == "_", span.text[span.column - 1 :]
        )
        return span._replace(width=max(1, len(list(word))))
