"""The text stage: `include:` lines are replaced by the files that they name, before YAML is read."""

import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.inputs import depend_on, read_source
from kernelwright.core.source import Source, Span

MAX_INCLUDE_DEPTH = 50
MAX_PIECES = 100_000
MAX_TEXT = 128 << 20

_INCLUDE = re.compile(r"include[ \t]*:[ \t]*(\S[^\r\n]*)\r?\n?")
_SHORT_NAME = re.compile(r"[-.\w/]*")


class _Piece(NamedTuple):
    source: Source
    start: int
    end: int


class Spliced(Source):
    """Pieces of several files as one text, whose places are those of the files."""

    __slots__ = ("_offsets", "_pieces")

    def __init__(self, name: str, pieces: list[_Piece]) -> None:
        texts, self._offsets, length = [], [], 0
        for source, start, end in pieces:
            text = source.text[start:end]
            # Without its last newline, a file would swallow the line after its include.
            texts.append(text if text.endswith("\n") or not text else text + "\n")
            self._offsets.append(length)
            length += len(texts[-1])
        super().__init__(name, "".join(texts))
        self._pieces = pieces

    def repeated(self) -> list[tuple[int, int]]:
        """The start and end of each piece that is included more than once."""
        counts = Counter(self._pieces)
        ends = [*self._offsets[1:], len(self.text)]
        return [
            bounds
            for piece, bounds in zip(self._pieces, zip(self._offsets, ends, strict=True), strict=True)
            if counts[piece] > 1
        ]

    def span(self, start: int, end: int | None = None) -> Span:
        index = bisect_right(self._offsets, start) - 1
        piece = self._pieces[index]
        shift = piece.start - self._offsets[index]
        return piece.source.span(start + shift, None if end is None else end + shift)


def splice(paths: Sequence[str], folders: Sequence[str]) -> Spliced:
    """The files one after another, with their includes, which are also sought in `folders`."""
    splicer = _Splicer(folders)
    pieces = [piece for path in paths for piece in splicer.pieces(path, None)]
    return Spliced(paths[-1], pieces)


class _Splicer:
    def __init__(self, folders: Sequence[str]) -> None:
        self.folders = folders
        self.done: dict[str, tuple[list[_Piece], int]] = {}
        self.open: dict[tuple[str, str], str] = {}

    def pieces(self, path: str, named_at: Span | None) -> list[_Piece]:
        if path not in self.done:
            identity = os.path.realpath(os.path.dirname(path)), os.path.basename(path)
            if identity in self.open:
                chain = [*self.open.values(), path][list(self.open).index(identity) :]
                raise InputError(
                    error("include-cycle", f"includes form a cycle: {' -> '.join(chain)}", named_at)
                )
            if len(self.open) >= MAX_INCLUDE_DEPTH:
                message = f"includes are nested more than {MAX_INCLUDE_DEPTH} deep"
                raise InputError(error("limit-exceeded", message, named_at))
            self.open[identity] = path
            self.done[path] = self._cut(read_source(path, named_at=named_at, limit=MAX_TEXT), path)
            del self.open[identity]
        return self.done[path][0]

    def _cut(self, source: Source, path: str) -> tuple[list[_Piece], int]:
        if "\r" in source.text:
            # To YAML a lone CR ends a line, so an include may follow one.
            source = Source(source.name, re.sub(r"\r(?!\n)", "\n", source.text))
        pieces, position, length = [], 0, len(source.text)
        for line in _include_lines(source.text):
            place = source.span(*line.span(1))
            found = self._find(line[1], os.path.dirname(path), place)
            pieces.append(_Piece(source, position, line.start()))
            pieces += self.pieces(found, place)
            position, length = line.end(), length + self.done[found][1]
            if length > MAX_TEXT or len(pieces) > MAX_PIECES:
                message = f"includes add up to more than {MAX_TEXT:,} characters or {MAX_PIECES // 2:,} files"
                raise InputError(error("limit-exceeded", message, place))
        pieces.append(_Piece(source, position, len(source.text)))
        return pieces, length

    def _find(self, rest: str, beside: str, place: Span) -> str:
        """Some forks take the whole rest of the line as the name, and others its first word."""
        short = _SHORT_NAME.match(rest)
        names = dict.fromkeys(filter(None, [rest.rstrip(), short and short[0]]))
        folders = [beside, *self.folders]
        for name in names:
            for folder in folders:
                path = os.path.join(folder, name)
                if os.path.exists(path) and not os.path.isdir(path):
                    return os.path.join(os.curdir, path) if path == "-" else path
                if "\0" not in path:
                    depend_on(path)  # If it appears, it is the one to read.
        name = list(names)[-1]
        fault = error("unreadable-file", f"cannot find the include `{name}`", place)
        searched = ", ".join(f"`{folder or os.curdir}`" for folder in folders)
        raise InputError(fault.with_help(f"searched {searched}; add its folder with `-I`"))


def _include_lines(text: str) -> Iterator[re.Match[str]]:
    start = 0
    while start >= 0:
        if line := _INCLUDE.match(text, start):
            yield line
        start = text.find("\ninclude", start) + 1 or -1
