"""Reading one file: finding the names that may lead to a kernel, and handing their uses to dialects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from kernelwright.core.diagnostics import Diagnostic, error, warning
from kernelwright.core.source import Source, Span
from kernelwright.cxx.calls import CallFinder
from kernelwright.cxx.conditions import NEVER
from kernelwright.cxx.extents import next_code
from kernelwright.cxx.fragments import WORD
from kernelwright.cxx.headers import Headers, MacroUses, leading_to, parse_macros
from kernelwright.cxx.limits import LimitError, SourceError
from kernelwright.cxx.macros import parse_macro
from kernelwright.cxx.outline import Outline
from kernelwright.cxx.preprocessor import Environment, Preprocessor
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.model import Kernel
from kernelwright.scan.profiles import Profile
from kernelwright.scan.sources import Sources
from kernelwright.scan.suspects import Suspects

if TYPE_CHECKING:
    from kernelwright.cxx.functions import FunctionReader
    from kernelwright.cxx.scopes import Head

MAX_FAULTS_PER_FILE = 50


class Reader:
    """What is worked out once for a tree, before its files are read."""

    def __init__(self, dialects: Sequence[Dialect], build: Profile | None, sources: Sources) -> None:
        self.sources = sources
        self._consulted: list[str] = []
        memory = sources.memory
        headers = Headers(memory.macros, memory.headers, sources.resolve, self._consult)
        self.by_call = {name: dialect for dialect in dialects for name in dialect.calls}
        self.by_keyword = {name: dialect for dialect in dialects for name in dialect.keywords}
        self.calls = frozenset(self.by_call)
        self.templates = frozenset[str]().union(*(dialect.templates for dialect in dialects))
        reserved = self.calls.union(self.by_keyword, *(dialect.reserved for dialect in dialects))
        defaults = parse_macros("\n".join(dialect.defaults for dialect in dialects))
        given = {macro.name: macro for macro in map(parse_macro, build.definitions() if build else ())}
        self.environment = Environment(headers, given, defaults, reserved, closed=build is not None)
        memory.leads = memory.leads or [
            leading_to(names, [self.uses], reserved) for names in (self.by_call, self.by_keyword)
        ]
        self.to_calls, self.to_keywords = memory.leads
        # Many names are sought in the same few headers.
        self.functions = lru_cache(maxsize=32)(self._functions)
        stems = [stem for dialect in dialects for stem in dialect.stems]
        self.suspects = Suspects(self.to_calls | self.to_keywords, stems)

    @cached_property
    def uses(self) -> MacroUses:
        outside = [
            (m.name, f"({','.join(m.params or ())}){m.body}") for m in self.environment.outside.values()
        ]
        return MacroUses(chain(outside, *self.environment.headers.lines.values()))

    def _consult(self, header: str) -> Outline:
        self._consulted.append(header)
        return self.sources.outline(header)

    def take_consulted(self) -> list[str]:
        """The headers that have been entered since the last call."""
        consulted, self._consulted = self._consulted, []
        return consulted

    def local_leads(self, outline: Outline) -> list[set[str]]:
        """What a file's own macros add to `to_calls` and to `to_keywords`."""
        local, reserved = MacroUses(outline.macro_lines()), self.environment.reserved
        return [
            leading_to(local.users(known) - reserved, [local, self.uses], reserved) - known
            for known in (self.to_calls, self.to_keywords)
        ]

    def preprocessor(self, path: str) -> Preprocessor:
        return Preprocessor(path, self.sources.outline(path), self.environment)

    def _functions(self, path: str) -> "FunctionReader":
        from kernelwright.cxx.functions import FunctionReader  # Most edited files need none.

        return FunctionReader(self.preprocessor(path), self.sources.file(path))

    def findings(self, path: str) -> tuple[list[Finding], bool]:
        """What a file registers, and whether that depends on what it includes. Raises `InputError`."""
        suspects = self.suspects.find(self.sources.text(path))
        if suspects is None:
            return [], False
        source = self.preprocessor(path)
        return _FileReader(self, source).read(suspects), source.used_includes


class _FileReader:
    def __init__(self, reader: Reader, source: Preprocessor) -> None:
        self.reader = reader
        self.source = source
        self.file = reader.sources.file(source.path)
        self.found: list[Finding] = []
        self.faults = 0
        self._lines: Source | None = None

    def span(self, offset: int) -> Span:
        text = self.source.outline.text
        self._lines = self._lines or Source(self.reader.sources.shown(self.file), text)
        word = WORD.match(text, offset)
        return self._lines.span(offset, word.end() if word else None)

    def read(self, suspects: list[str]) -> list[Finding]:
        reader, outline = self.reader, self.source.outline
        to_calls, to_keywords = reader.to_calls, reader.to_keywords
        own, own_keywords = reader.local_leads(outline) if self.source.local else (set(), set())
        if own or own_keywords:
            to_calls, to_keywords = to_calls | own, to_keywords | own_keywords
            suspects = [*{*suspects, *own, *own_keywords}]
        uses = sorted([(offset, name) for name in suspects for offset in outline.offsets(name)])
        if calls := [use for use in uses if use[1] in to_calls]:
            self._read_calls(calls)
        if keywords := [use for use in uses if use[1] in to_keywords]:
            self._read_functions(keywords)
        for offset, name in uses:
            if name not in to_calls and name not in to_keywords and name not in reader.environment.names:
                self._attempt(offset, self._unseen_macro, offset, name)
        if own:
            self._read_included_lists(own)
        if uses and (mark := outline.template_mark(in_names=bool(keywords or self.faults))) is not None:
            return self._as_template(mark)
        if suspects:
            self.found += [
                error("syntax-error", text, self.span(start)) for start, text in outline.faults[:5]
            ]
        return _merged(self.found) if len(self.found) > 1 and outline.directives else self.found

    def _read_included_lists(self, macros: set[str]) -> None:
        """An included file may be a list of calls of a macro that this file defines for it."""
        for offset, path in self.source.includes():
            if offset > self.source.outline.directives[0].start:
                self._attempt(offset, self._read_included_list, offset, path, macros)

    def _read_included_list(self, offset: int, path: str, macros: set[str]) -> list[Finding]:
        names = [name for name in macros if self.source.is_macro(name, offset)]
        if not names:
            return []
        inner = self.source.enter(offset, path)
        reader = _FileReader(self.reader, inner)
        reader._read_calls(sorted((start, name) for name in names for start in inner.outline.offsets(name)))
        return reader.found

    def _as_template(self, mark: int) -> list[Finding]:
        """What a template seems to register, and what seems wrong with it, are not to be trusted."""
        message = "the file is a code template, so what it registers is not listed"
        fault = warning("code-template", message, self.span(mark)).with_help("scan the generated sources too")
        return [fault, *(each for each in self.found if isinstance(each, Kernel) and each.role != "kernel")]

    def _attempt(self, offset: int, read: Callable[..., Iterable[Finding]], *arguments: object) -> None:
        if self.faults >= MAX_FAULTS_PER_FILE:
            return
        try:
            self.found += read(*arguments)
        except (SourceError, RecursionError) as fault:
            if isinstance(fault, RecursionError):
                fault = LimitError("macros, conditions and includes depend on each other too deeply")
            self.faults += 1
            more = "; the rest of the file is not read" if self.faults == MAX_FAULTS_PER_FILE else ""
            self.found.append(Diagnostic("error", fault.code, f"{fault}{more}", self.span(offset)))

    def _read_calls(self, uses: list[tuple[int, str]]) -> None:
        finder = CallFinder(self.source, self.file, self.reader.calls, self.reader.templates, self.span)
        for offset, name in uses:
            self._attempt(offset, self._read_use, finder, offset, name)

    def _read_use(self, finder: CallFinder, offset: int, name: str) -> Iterator[Finding]:
        if finder.has_read(offset):
            return
        if name not in self.reader.calls:
            if self.source.condition_at(offset) is NEVER:
                return
            if not self.source.is_macro(name, offset):
                yield from self._unseen_macro(offset, name)
                return
        start, outer = finder.outermost(offset, name)
        calls = finder.read(start, outer)
        for call in calls:
            yield from self.reader.by_call[call.name].read_call(call)
        if not calls and start == offset:
            yield from self._unknown_caller(offset, name)

    def _following(self, offset: int, name: str) -> str:
        text = self.source.outline.text
        code = next_code(text, offset + len(name))
        return text[code : code + 1]

    def _unseen_macro(self, offset: int, name: str) -> Iterator[Diagnostic]:
        is_compiled = self.source.condition_at(offset) is not NEVER
        if is_compiled and self._following(offset, name) == "(" and not self.source.can_see(name):
            message = (
                f"`{name}` may register kernels, but no header that this file is known to include defines it"
            )
            yield warning("unknown-macro", message, self.span(offset)).with_help("name its folder with `-I`")

    def _unknown_caller(self, offset: int, name: str) -> Iterator[Diagnostic]:
        takes_arguments = any(macro and macro.params for macro in self.source.cases(name, offset))
        if takes_arguments and self._following(offset, name) in (",", ")"):
            message = f"`{name}` registers kernels, and is passed to a macro whose definition is not known"
            yield warning("unknown-macro", message, self.span(offset)).with_help("name its folder with `-I`")

    def _read_functions(self, uses: list[tuple[int, str]]) -> None:
        from kernelwright.cxx.functions import FunctionReader
        from kernelwright.cxx.scopes import Head

        functions = FunctionReader(self.source, self.file, until=uses[-1][0])
        wanted: dict[Head, bool] = {}
        for offset, name in uses:
            is_macro = name not in self.reader.by_keyword
            if head := functions.head_at(offset):
                wanted[head] = is_macro or wanted.get(head, False)
            elif not is_macro:  # In a class, or after braces that a macro closes.
                wanted[Head(offset, offset, "")] = False
        for head, expand in wanted.items():
            self._attempt(head.start, self._read_head, functions, head, expand)

    def _read_head(self, functions: "FunctionReader", head: "Head", expand: bool) -> Iterator[Finding]:
        for function in functions.read(head, expand):
            for keyword, dialect in self.reader.by_keyword.items():
                if keyword in function.text:
                    yield from dialect.read_function(function)


def _merged(found: list[Finding]) -> list[Finding]:
    """Join the variants of one registration that came out alike."""
    merged: list[Finding] = []
    variants: dict[tuple[object, ...], list[int]] = {}
    for finding in found:
        if isinstance(finding, Kernel) and finding.when:
            alike = variants.setdefault((finding.line, finding.column, finding.name), [])
            if (index := _find_alike(finding, merged, alike)) is not None:
                earlier = merged[index]
                assert isinstance(earlier, Kernel)
                merged[index] = earlier._replace(when=str(earlier.condition | finding.condition))
                continue
            if all(merged[index] != finding for index in alike):  # Copies would be compared pair by pair.
                alike.append(len(merged))
        merged.append(finding)
    return merged


def _find_alike(kernel: Kernel, merged: list[Finding], indexes: list[int]) -> int | None:
    for index in indexes:
        other = merged[index]
        is_alike = isinstance(other, Kernel) and other._replace(when=kernel.when) == kernel
        # Two that one build both compiles are a registration made twice, which is worth knowing.
        if is_alike and isinstance(other, Kernel) and not other.condition.overlaps(kernel.condition):
            return index
    return None
