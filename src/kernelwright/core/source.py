"""Texts, and places in them."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

# A generated file can be one enormous line; a span quotes no more of it than this.
MAX_QUOTED_LINE = 1000


class Span(NamedTuple):
    """A place in a file. It is plain data, so it can be cached or sent between processes."""

    file: str  # As it was opened, so that a terminal or an editor can follow it.
    line: int = 1  # From 1; 0 for a file that has no lines.
    column: int = 1  # From 1, in characters.
    width: int = 1
    text: str = ""  # The line, for quoting.

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


class Source:
    """A named text. Readers keep offsets into it, and ask for a `Span` only when one is needed."""

    __slots__ = ("_line_starts", "name", "text")

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self._line_starts: list[int] = []

    def line_starts(self) -> list[int]:
        """The offset of each line, and one past the end of the last."""
        if not self._line_starts:
            lengths = [len(line) + 1 for line in self.text.split("\n")]
            self._line_starts = list(accumulate(lengths, initial=0))
        return self._line_starts

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts(), min(offset, len(self.text)))

    def span(self, start: int, end: int | None = None) -> Span:
        """The characters from `start` up to `end`, cut at the end of their first line."""
        start = min(start, len(self.text))
        line = self.line_of(start)
        line_start, line_end = self._line_starts[line - 1], self._line_starts[line] - 1
        text = self.text[line_start : min(line_end, line_start + MAX_QUOTED_LINE)].rstrip("\r")
        width = 1 if end is None else max(1, min(end, line_end) - start)
        return Span(self.name, line, start - line_start + 1, width, text)

    def span_at(self, line: int, column: int = 1, width: int = 1) -> Span:
        """The place that another parser reports as a line and a column."""
        starts = self.line_starts()
        start = starts[max(1, min(line, len(starts) - 1)) - 1] + max(column, 1) - 1
        return self.span(start, start + width)
