"""A tree being scanned: what each file registers and declares, read once and then remembered."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, takewhile
from typing import TYPE_CHECKING

from kernelwright.core.diagnostics import InputError
from kernelwright.core.source import Source, Span
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.files import may_pass
from kernelwright.scan.model import Kernel, Signature
from kernelwright.scan.packing import Plain, pack_finding, pack_signatures, unpack_finding, unpack_signatures
from kernelwright.scan.profiles import Profile
from kernelwright.scan.sources import Sources

if TYPE_CHECKING:
    from kernelwright.cxx.preprocessor import Preprocessor
    from kernelwright.scan.reader import Reader

# For a result that depends on what its file includes, the headers first entered for it; else None.
_Consulted = list[str] | None


class Tree:
    """What `Dialect.link` is given. Files are named relative to the root, with `/`."""

    def __init__(
        self, sources: Sources, dialects: Sequence[Dialect], build: Profile | None, wants_signatures: bool
    ) -> None:
        self.files = sources.files
        self.wants_signatures = wants_signatures  # If not, a dialect need not attach any.
        self._sources = sources
        self._dialects = dialects
        self._build = build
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
            for path, (found, consulted, is_final) in sources.map(self._read, unread).items():
                known[path] = found
                if consulted is not None:
                    self._note_follower(path, consulted)
                if not is_final:
                    sources.memory.stamps[path] = None
        return map(unpack_finding, chain.from_iterable(map(known.__getitem__, paths)))

    def _read(self, path: str) -> tuple[list[Plain], _Consulted, bool]:
        """A file's findings, what else they depend on, and whether they may be kept."""
        try:
            found, follows = self._reader.findings(path)
        except InputError as failure:
            return list(map(pack_finding, failure.diagnostics)), None, not may_pass(failure)
        return list(map(pack_finding, found)), self._reader.take_consulted() if follows else None, True

    def _note_follower(self, path: str, consulted: list[str]) -> None:
        self._sources.memory.followers.add(path)
        self._sources.memory.consulted.update(consulted)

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
            for (file, _), (found, consulted) in results.items():
                known[sources.path(file)] = known.get(sources.path(file), {}) | found
                if consulted is not None:
                    self._note_follower(sources.path(file), consulted)

    def _declare(self, wanted: tuple[str, tuple[str, ...]]) -> tuple[dict[str, list[Plain]], _Consulted]:
        file, names = wanted
        reader = self._reader.functions(self._sources.path(file))
        found = {name: pack_signatures(reader.named(name) if name else reader.all()) for name in names}
        return found, self._reader.take_consulted() if reader.source.used_includes else None

    def declarations(self, file: str, name: str = "") -> list[Signature]:
        """The functions at namespace level in `file`: all, or at less cost those of an unqualified `name`."""
        path, known = self._sources.path(file), self._sources.memory.declarations
        if name not in known.get(path, ()):
            self.prepare({file: [name]})
        return unpack_signatures(known[path][name])

    def searched(self, file: str, search: Callable[[str], list[str]]) -> list[str]:
        """What `search` finds in the file's text. It is cached under the function's name."""
        path, known = self._sources.path(file), self._sources.memory.searches
        found = known.get(path, {}).get(search.__name__)
        if found is None:
            found = search(self.text(file))
            known[path] = known.get(path, {}) | {search.__name__: found}
            self._sources.changed = True
        return found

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
