"""The calls of wanted names in one file, whether written out or made by its macros."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from kernelwright.core.source import Span
from kernelwright.cxx.conditions import NEVER, Condition
from kernelwright.cxx.extents import Extent, block_statements, extent, next_code, split_statements
from kernelwright.cxx.fragments import macro_arguments, split_list
from kernelwright.cxx.lexer import LETTER, LITERAL
from kernelwright.cxx.limits import SourceError
from kernelwright.cxx.preprocessor import Preprocessor
from kernelwright.cxx.variants import Builds, variants

if TYPE_CHECKING:
    from kernelwright.cxx.scopes import Head

_WORDS = re.compile(rf"{LETTER}+|{LITERAL}", re.DOTALL)
# ASCII other than quotes, parentheses, `#`, `/` and `\`. A negated class is slower.
_PLAIN_ARGUMENTS = re.compile(r"\(([\t\n !$-&*-.0-\[\]-~]*+)\)")
_OPENING = re.compile(r"\s*([(<])")
_ENCLOSING_REACH = 1000  # How far before a name the macro call that it is passed to may start.


class Statement(NamedTuple):
    """Expanded code through its `;`, `{` or `}`, as the builds of `when` compile it.

    `cxx.lexer.spellings` gives its tokens, and `cxx.fragments` takes calls in it apart.
    """

    text: str
    file: str
    line: int  # Where it starts, or where the macro call that made it does.
    column: int
    when: str
    span: Span


class Call:
    """One variant of one use of a wanted name. Its place is that of the outermost macro call."""

    def __init__(
        self,
        finder: "CallFinder",
        name: str,
        arguments: list[str],
        builds: Condition,
        start: int,
        end: int,
        after: str,
    ) -> None:
        self.name = name
        # Expanded and stripped. As for any macro, only parentheses protect a comma, so a last
        # argument like `Op<A, B>` arrives in pieces. Those of `NAME<...>` are split as C++ would.
        self.arguments = arguments
        self.condition = builds
        self.when = str(builds)
        self.file = finder.file
        self.line, self.column = finder.source.outline.position(start)
        self._finder = finder
        self._start, self._end = start, end
        self._after = after  # What the macro that made this call made after it.

    @property
    def span(self) -> Span:
        return self._finder.span(self._start)

    def body(self) -> list[Statement]:
        """The statements of the `{ }` that follows, nested ones too; none if no block follows.

        An `#if` inside it gives statements with narrower conditions, not more variants of the call.
        """
        found: list[Statement] = []
        depth = 0
        for text in split_statements(self._after):
            if depth == 0 and text != "{":
                return found
            depth += text.endswith("{") - text.endswith("}")
            found.append(self._statement(text, self._start, self.condition))
            if depth == 0:
                break
        else:
            rest = block_statements(self._finder.source, self._end, depth, self.condition)
            found += [self._statement(text, start, builds) for start, builds, text in rest]
        return [statement for statement in found if statement.text not in ("{", "}", ";")]

    def chain(self) -> list[Statement]:
        """Each variant of what follows the call through its `;`, such as `.Input("x").Output("y");`."""
        source = self._finder.source
        first = next(split_statements(self._after, ";"), "")
        if first.endswith(";"):
            return [self._statement(first, self._start, self.condition)]

        def read(builds: Builds) -> str:
            return (
                first + source.expand(extent(source, self._end, builds, ";").text, self._end, builds)
            ).strip()

        found = variants(self.condition, read).items()
        return [self._statement(text, self._start, builds) for text, builds in found]

    @property
    def offset(self) -> int:
        """Where the call is in the text of `source`."""
        return self._start

    @property
    def source(self) -> Preprocessor:
        """The file that the call is in."""
        return self._finder.source

    @property
    def namespace(self) -> str:
        """The C++ namespace around the call, such as `phi::fusion::`."""
        declared = self._finder.heads
        index = bisect_right(declared, self._start, key=lambda head: head.start)
        return declared[index - 1].namespace if index else ""

    def _statement(self, text: str, start: int, builds: Condition) -> Statement:
        span = self._finder.span(start)
        return Statement(text, self.file, span.line, span.column, str(builds), span)


class CallFinder:
    """Reads the calls at given offsets of one file, in the order of the text."""

    def __init__(
        self,
        source: Preprocessor,
        file: str,
        wanted: frozenset[str],
        templates: frozenset[str],
        span: Callable[[int], Span],
    ) -> None:
        self.source = source
        self.file = file
        self.wanted = wanted
        self.templates = templates
        self.span = span
        self.done = 0  # Where the last call that was read ends.
        self._done_for = NEVER  # The builds that compile it.

    @cached_property
    def heads(self) -> "list[Head]":
        from kernelwright.cxx.scopes import heads  # Slow to import, and few dialects ask.

        return heads(self.source.outline)

    def has_read(self, offset: int) -> bool:
        """Whether `offset` is in the last call. Another `#if` branch may start one that shares its end."""
        return offset < self.done and self.source.condition_at(offset).overlaps(self._done_for)

    def outermost(self, offset: int, name: str) -> tuple[int, str]:
        """The macro call that has the name at `offset` in its arguments, or else that name itself."""
        outline = self.source.outline
        floor = max(self.done, offset - _ENCLOSING_REACH)
        before = outline.text[floor:offset]
        if before.count("(") <= before.count(")") and not before.rstrip().endswith(("(", ",")):
            return offset, name
        depth, here = 0, self.source.condition_at(offset)
        for mark in re.finditer(r"\)|\((?:\s*(\w+))?", before[::-1]):
            place = offset - 1 - mark.start()
            if not outline.is_code(place) or not here.overlaps(self.source.condition_at(place)):
                continue
            depth += 1 if mark[0] == ")" else -1
            if depth < 0:
                depth, start, caller = 0, offset - mark.end(), (mark[1] or "")[::-1]
                if self.source.is_macro(caller, start) and here.implies(self.source.condition_at(start)):
                    return self.outermost(start, caller)
        return offset, name

    def read(self, start: int, name: str) -> list[Call]:
        """The calls that the name at `start` makes. Raises `SourceError`."""
        source = self.source
        condition = source.condition_at(start)
        if condition is NEVER:
            return []
        self._done_for = condition
        plain = name in self.wanted and _PLAIN_ARGUMENTS.match(source.outline.text, start + len(name))
        if plain and not source.may_hold_macro(plain[1]):
            self.done = plain.end()
            arguments = list(map(str.strip, plain[1].split(",")))
            return [Call(self, name, [] if arguments == [""] else arguments, condition, start, self.done, "")]

        def expanded(builds: Builds) -> tuple[str, int]:
            call = self._extent(start, name, builds)
            return source.expand(call.text, start, builds), call.end

        found = variants(condition, expanded)
        self.done = min(end for _, end in found)
        return [
            Call(self, called, arguments, builds, start, end, after)
            for (text, end), builds in found.items()
            for called, arguments, after in self._calls_in(text)
        ]

    def _extent(self, start: int, name: str, builds: Builds) -> Extent:
        """The name with its arguments. A macro may expand to the name of another, so all lists count."""
        text = self.source.outline.text
        found = Extent(name, start + len(name), True)
        opener, closer = "<>" if name in self.templates else "()"
        while text.startswith(opener, next_code(text, found.end)):
            more = extent(self.source, found.end, builds, closer)
            if not more.closed:
                raise SourceError(f"the argument list of `{name}` never closes")
            found = Extent(found.text + more.text, more.end, True)
            if name in self.wanted:
                break
        return found

    def _calls_in(self, text: str) -> Iterator[tuple[str, list[str], str]]:
        position = 0
        while word := _WORDS.search(text, position):
            name, position = word[0], word.end()
            opening = _OPENING.match(text, position) if name in self.wanted else None
            if opening is None or (opening[1] == "<") != (name in self.templates):
                continue
            if opening[1] == "<":
                arguments, position = split_list(text, opening.end())
                position += 1
            elif found := macro_arguments(text, opening.start(1)):
                arguments, position = [argument.strip() for argument in found[0]], found[1]
            else:
                raise SourceError(f"the argument list of `{name}` never closes")
            yield name, [] if arguments == [""] else arguments, text[position : position + 100_000]
