"""Back from a registration to the source: where its dtypes are written, and which `#if`s govern them."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from kernelwright.core.source import Source, Span
from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition
from kernelwright.cxx.fragments import macro_arguments
from kernelwright.cxx.outline import Branch
from kernelwright.scan.dtypes import canonical_dtype
from kernelwright.scan.model import Kernel
from kernelwright.scan.tree import Tree

_MOST_DEFINITIONS = 200  # Of macros to look into for one registration.
_TYPE = r"(?:\w+::)*(?:complex<\w+>|\w+)"


class Site(NamedTuple):
    """A place in a file of the tree."""

    file: str
    offset: int


class Guard(NamedTuple):
    """A conditional directive, and whether the site is in its own branch or in a later one."""

    span: Span
    is_own: bool


class Guards:
    """Reads one tree, in all builds or in one. Methods may raise `SourceError`."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._sources: dict[str, Source] = {}

    def _source(self, file: str) -> Source:
        if file not in self._sources:
            shown = self._tree.span(Kernel("", "", file, 1, 1)).file
            self._sources[file] = Source(shown, self._tree.preprocessor(file).outline.text)
        return self._sources[file]

    def span(self, site: Site) -> Span:
        source = self._source(site.file)
        word = re.compile(rf"#\s*\w+|{_TYPE}").match(source.text, site.offset)
        return source.span(site.offset, word.end() if word else None)

    def call(self, kernel: Kernel) -> Site:
        return Site(kernel.file, self._source(kernel.file).line_starts()[kernel.line - 1] + kernel.column - 1)

    def condition(self, site: Site) -> Condition:
        return self._tree.preprocessor(site.file).condition_at(site.offset)

    def is_in_macro(self, site: Site) -> bool:
        return not self._tree.preprocessor(site.file).outline.is_code(site.offset)

    def mentions(self, kernel: Kernel, dtypes: Collection[str]) -> Iterator[Site]:
        """Where one of `dtypes` is written: in the call, then in the macros that it uses."""
        start = self.call(kernel).offset
        text = self._source(kernel.file).text
        opening = text.find("(", start)
        arguments = macro_arguments(text, opening) if opening >= 0 else None
        stretches = [(kernel.file, start, arguments[1] if arguments else start)]
        followed = {kernel.facts.get("macro")}
        for file, first, last in stretches:  # Grows.
            text = self._source(file).text
            for word in re.compile(rf"//[^\n]*|/\*.*?\*/|({_TYPE})", re.DOTALL).finditer(text, first, last):
                if word[1] and canonical_dtype(word[1]) in dtypes:
                    yield Site(file, word.start())
                elif word[1] and word[1] not in followed and len(stretches) < _MOST_DEFINITIONS:
                    followed.add(word[1])
                    stretches += self._definitions(word[1], kernel.file, start)

    def _definitions(self, name: str, file: str, before: int) -> Iterator[tuple[str, int, int]]:
        """Each `#define` of `name` that some build may use at the offset `before`."""
        source = self._tree.preprocessor(file)
        if not source.may_be_macro(name):
            return
        own = [directive for directive in source.local.get(name, ()) if directive.start < before]
        # A definition that every build undoes is of an earlier use of the name.
        while undone := next((d for d in reversed(own) if d.keyword == "undef" and d.branch is None), None):
            own = own[own.index(undone) + 1 :]
        yield from ((file, each.start, each.end) for each in own if each.keyword == "define")
        definers = source.environment.headers.definers.get(name, ())
        for header in self._tree.included_by(file) if definers and not own else ():
            included = self._tree.preprocessor(header)
            for each in included.local.get(name, ()) if included.path in definers else ():
                if each.keyword == "define":
                    yield header, each.start, each.end

    def guards(self, site: Site, *, one_build: bool) -> list[Guard]:
        """The directives that decide whether `site` is compiled; in one build, what hides it."""
        source = self._tree.preprocessor(site.file)
        enclosing: list[Branch] = []
        branch = source.outline.branch_at(site.offset)
        while branch:
            enclosing.insert(0, branch)
            branch = branch.parent
        found: list[Guard] = []
        outside = ALWAYS
        for branch in enclosing:
            inside = source.condition_at(branch.start)
            if inside is not outside:
                earlier = [each for each in _earlier(branch) if source.condition_at(each.start) is not NEVER]
                found += [Guard(self.span(Site(site.file, each.start)), False) for each in earlier]
                if branch.keyword != "else" and not (one_build and earlier):
                    found.append(Guard(self.span(Site(site.file, branch.start)), True))
            outside = inside
        return found


def _earlier(branch: Branch) -> list[Branch]:
    """The branches of the same `#if` that come before it, in order."""
    found: list[Branch] = []
    while branch.previous:
        branch = branch.previous
        found.insert(0, branch)
    return found
