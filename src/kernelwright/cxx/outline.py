"""The coarse shape of one file: its directives, and which offsets are code.

Only the lines that hold a directive, or something that may go on to the next line, are looked at.
So a file of which a few lines are wanted is never split into tokens.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from kernelwright.cxx.fragments import WORD, without_comments
from kernelwright.cxx.lexer import (
    BLOCK_COMMENT,
    CHARACTER,
    DIGIT_SEPARATOR,
    DIRECTIVE_REST,
    LINE_COMMENT,
    LITERAL,
    RAW_STRING_REST,
    SIMPLE_STRING,
    STRING,
    any_number_of,
)
from kernelwright.cxx.skimming import INCLUDE, MacroLine, end_of_directives

OPENERS = frozenset(["if", "ifdef", "ifndef"])
ALTERNATIVES = frozenset(["elif", "elifdef", "elifndef", "else"])

# Crosses code up to the line's end, or else takes a directive, a comment or a string that is in the way.
# The first class is redundant, but twice as fast as its negated form.
_CODE = any_number_of(
    r"[\t\r !$-&(-.0-~]++", SIMPLE_STRING, "/(?![/*])", r"""[^/"'\#\n]""", DIGIT_SEPARATOR, CHARACTER, "'"
)
_NEXT_EVENT = re.compile(
    rf"{_CODE}(?:(?P<directive>\#{DIRECTIVE_REST})"
    rf"""|(?P<hidden>{LINE_COMMENT}|{BLOCK_COMMENT}|{RAW_STRING_REST}|{STRING})|)""",
    re.DOTALL,
)
# What makes a line worth a look, each with its rarest character.
_SIGNS = (
    ("#", re.compile(r"\#(?!include |pragma )")),
    ("/", re.compile(r"/\*")),
    ('"', re.compile('R"')),
    ("\\", re.compile(r"\\(?![a-z])")),
)
_KEYWORD = re.compile(r"\#\s*(\w*)\s*(.*)", re.DOTALL)
_TEMPLATE_MARKS = ("%", re.compile(r"\{%")), ("}", re.compile(r"\}\}_"))
_ON_ONE_LINE = re.compile(rf"\#.*|//.*|{LITERAL}")

_SEARCHES_BEFORE_INDEX = 200  # Indexing every word costs about as much as this many searches.


class Directive(NamedTuple):
    """A `#define`, an `#undef` or a conditional directive."""

    start: int  # Of the `#`.
    end: int  # Of its logical line.
    keyword: str
    rest: str  # Without comments or continuations.
    branch: "Branch | None"  # The branch of an `#if` that the text after it is in.


class Branch:
    """The text between one conditional directive and the next of its group."""

    __slots__ = ("keyword", "parent", "previous", "start", "test")

    def __init__(
        self, start: int, keyword: str, test: str, parent: "Branch | None", previous: "Branch | None"
    ):
        self.start = start
        self.keyword = keyword
        self.test = test
        self.parent = parent
        self.previous = previous


def _places(text: str, signs: Iterable[tuple[str, re.Pattern[str]]]) -> list[int]:
    """Where short patterns match, each given with a character that is its first or second.

    A search for one character is ten times as fast as for a pattern, and rules out much of most texts.
    """
    found: list[re.Match[str]] = []
    for rare, pattern in signs:
        if rare in text:
            found += pattern.finditer(text, text.find(rare) - 1, text.rfind(rare) + 10)
    return sorted(map(re.Match.start, found)) if found else []


@lru_cache(maxsize=1024)
def _split_directive(text: str) -> tuple[str, str]:
    match = _KEYWORD.match(without_comments(text))
    assert match
    return match[1], match[2].rstrip()


class Outline:
    """`faults` holds the offset and description of each directive or comment that lacks its other end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.directives: list[Directive] = []
        self.faults: list[tuple[int, str]] = []
        self._starts: list[int] = []  # Of the directives.
        self._hidden = [-1, 0]  # Where comments, strings and directives begin and end, in turn.
        self._plain: set[int] = set()  # Where lines start whose comments and literals are in `_hidden`.
        self._last_position = 0, 1
        self._searches = 0
        self._words: dict[str, list[int]] = {}
        if signs := _places(text, _SIGNS):
            self._scan(signs)

    def _scan(self, signs: list[int]) -> None:
        """Between the lines of `signs`, every line starts as code."""
        text, position = self.text, 0
        for sign in signs:
            if sign > position:
                position = text.rfind("\n", position, sign) + 1 or position
            while position <= sign:
                match = _NEXT_EVENT.match(text, position)
                assert match
                position = match.end()
                if kind := match.lastgroup:
                    start = match.start(kind)
                    if kind == "directive" and self._begins_line(start):
                        self._add_directive(start, position)
                    self._hidden += start, position
        last = self._hidden[-2]
        if position == len(text) and text.startswith("/*", last) and "*/" not in text[last + 2 :]:
            self.faults.append((last, "the comment never closes"))
        if self.directives and (branch := self.directives[-1].branch):
            self.faults.append((branch.start, f"`#{branch.keyword}` has no `#endif`"))

    def _begins_line(self, offset: int) -> bool:
        if offset == 0 or self.text[offset - 1] == "\n":
            return True
        before = self.text[self.text.rfind("\n", 0, offset) + 1 : offset].strip()
        return not before or before.endswith("*/")

    def _add_directive(self, start: int, end: int) -> None:
        keyword, rest = _split_directive(self.text[start:end])
        branch = self.directives[-1].branch if self.directives else None
        if keyword in OPENERS:
            branch = Branch(start, keyword, rest, branch, None)
        elif keyword in ALTERNATIVES or keyword == "endif":
            if branch is None:
                self.faults.append((start, f"`#{keyword}` has no `#if`"))
            elif keyword == "endif":
                branch = branch.parent
            else:
                branch = Branch(start, keyword, rest, branch.parent, branch)
        elif keyword not in ("define", "undef"):
            return
        self.directives.append(tuple.__new__(Directive, (start, end, keyword, rest, branch)))
        self._starts.append(start)

    def directives_before(self, offset: int) -> int:
        """How many of `directives` start at or before `offset`."""
        return bisect_right(self._starts, offset)

    def branch_at(self, offset: int) -> Branch | None:
        """The innermost branch of an `#if` that holds `offset`."""
        count = bisect_right(self._starts, offset)
        return self.directives[count - 1].branch if count else None

    def is_code(self, offset: int) -> bool:
        """Whether the character at `offset` is outside every comment, literal and directive."""
        index = bisect_right(self._hidden, offset)
        if index % 2:
            return False
        floor = self._hidden[index - 1]
        start = self.text.rfind("\n", floor, offset) + 1 or floor
        if start == offset or start in self._plain:
            return True
        # Remember what this line hides, so that many questions about a long line cost one pass.
        line_end = self.text.find("\n", offset) % (len(self.text) + 1)
        end = min(line_end, self._hidden[index]) if index < len(self._hidden) else line_end
        found = [edge for match in _ON_ONE_LINE.finditer(self.text, start, end) for edge in match.span()]
        self._hidden[index:index] = found
        self._plain.add(start)
        return bisect_right(found, offset) % 2 == 0

    def template_mark(self, in_names: bool = True) -> int | None:
        """The offset of something that a Jinja template may hold and C++ cannot, if there is one.

        That is a statement, or if `in_names` also a value in the middle of a name.
        """
        found = _places(self.text, _TEMPLATE_MARKS if in_names else _TEMPLATE_MARKS[:1])
        return next(filter(self.is_code, found), None) if found else None

    def offsets(self, word: str) -> list[int]:
        """Where `word` stands whole in code."""
        text = self.text
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_INDEX:
            if not self._words:
                for match in WORD.finditer(text):
                    self._words.setdefault(match[0], []).append(match.start())
            return list(filter(self.is_code, self._words.get(word, ())))
        found = []
        offset = text.find(word)
        while offset >= 0:
            end = offset + len(word)
            edges = text[offset - 1 : offset] + text[end : end + 1]
            if (edges == "\n(" or not WORD.search(edges)) and self.is_code(offset):
                found.append(offset)
            offset = text.find(word, end)
        return found

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of `offset`, from 1. Cheapest when asked in the order of the text."""
        known, line = self._last_position
        count = self.text.count
        line += count("\n", known, offset) if known <= offset else -count("\n", offset, known)
        self._last_position = offset, line
        return line, offset - self.text.rfind("\n", 0, offset)

    def macro_lines(self) -> list[MacroLine]:
        """Every `#define` and `#undef`, whatever its condition."""
        return [
            (name[0], directive.rest[name.end() :] if directive.keyword == "define" else None)
            for directive in self.directives
            if directive.keyword in ("define", "undef") and (name := WORD.match(directive.rest))
        ]

    def includes(self) -> list[tuple[int, str]]:
        """The offset and name of each `#include`; the name keeps its opening `"` or `<`."""
        return [
            (start, match[1])
            for match in INCLUDE.finditer(self.text, 0, end_of_directives(self.text))
            if self._begins_line(start := match.start()) and self._is_outside_comments(start)
        ]

    def _is_outside_comments(self, offset: int) -> bool:
        index = bisect_right(self._hidden, offset)
        return index % 2 == 0 or self._hidden[index - 1] == offset
