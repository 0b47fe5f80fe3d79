"""Where a call or statement ends, and its text, when `#if` lines may stand anywhere inside it."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kernelwright.cxx.conditions import NEVER, Condition
from kernelwright.cxx.fragments import without_comments
from kernelwright.cxx.lexer import (
    BLOCK_COMMENT,
    DIRECTIVE_REST,
    LINE_COMMENT,
    LITERAL,
    SIMPLE_COMMENT,
    SIMPLE_INCLUDE,
    SPLICE,
    any_number_of,
)
from kernelwright.cxx.limits import LimitError
from kernelwright.cxx.preprocessor import Preprocessor
from kernelwright.cxx.variants import Builds, variants

# Not a class: with a plain character at the start of each alternative, a search skips what lies between.
_MARKS = re.compile(
    rf"\(|\)|\{{|\}}|;|<|>|{LINE_COMMENT}|{BLOCK_COMMENT}|{LITERAL}|\#{DIRECTIVE_REST}", re.DOTALL
)
_NO_CODE = re.compile(
    any_number_of(
        r"\s++", SIMPLE_COMMENT, SIMPLE_INCLUDE, LINE_COMMENT, BLOCK_COMMENT, SPLICE, rf"\#{DIRECTIVE_REST}"
    ),
    re.DOTALL,
)
_LONG = 2000  # A longer extent is charged to the file's budget, since a broken file can have many.


class Extent(NamedTuple):
    """Code without comments or directives, and where in the file it ends."""

    text: str
    end: int
    closed: bool  # False if the file ended first.


def next_code(text: str, offset: int, limit: int = sys.maxsize) -> int:
    """The offset of the next character that is no space, comment or directive, or `limit`."""
    match = _NO_CODE.match(text, offset, limit)
    assert match
    return match.end()


def _compiled(source: Preprocessor, start: int, builds: Builds) -> Iterator[tuple[int, int]]:
    """The stretches between directives, from `start` on, that `builds` compile."""
    outline = source.outline
    for index in range(outline.directives_before(start - 1), len(outline.directives) + 1):
        last = index == len(outline.directives)
        end = len(outline.text) if last else outline.directives[index].start
        # Blank space between two directives must not split the builds.
        if next_code(outline.text, start, end) < end and builds.meet(source.condition_at(start)):
            yield start, end
        if not last:
            start = outline.directives[index].end


def extent(source: Preprocessor, start: int, builds: Builds, stops: str) -> Extent:
    """The code from `start` through the first character of `stops` that no parenthesis encloses.

    With `stops` of `>`, angle brackets enclose too.
    """
    if source.budget.size < 0:
        raise LimitError("the file has too many brackets that close far away, or never")
    found = _extent(source, start, builds, stops)
    if found.end - start > _LONG:
        source.budget.size -= found.end - start
    return found


def _extent(source: Preprocessor, start: int, builds: Builds, stops: str) -> Extent:
    text = source.outline.text
    pieces: list[str] = []
    depth = 0
    for first, last in _compiled(source, start, builds):
        for match in _MARKS.finditer(text, first, last):
            mark = match[0]
            if mark[0] == "#":  # An `#include`, a `#pragma` or the like.
                pieces.append(text[first : match.start()])
                first = match.end()
            depth += (mark == "(") - (mark == ")")
            if stops == ">":
                depth += (mark == "<") - (mark == ">")
            if depth <= 0 and mark in stops:
                pieces.append(text[first : match.end()])
                return Extent(without_comments("".join(pieces)), match.end(), True)
        pieces.append(text[first:last])
    return Extent(without_comments("".join(pieces)), len(text), False)


def split_statements(text: str, stops: str = ";{}") -> Iterator[str]:
    """Cut expanded code after each character of `stops` that no parenthesis encloses."""
    start = depth = 0
    for match in _MARKS.finditer(text):
        mark = match[0]
        depth += (mark == "(") - (mark == ")")
        if depth <= 0 and mark in stops:
            yield text[start : match.end()].strip()
            start, depth = match.end(), 0
    if rest := text[start:].strip():
        yield rest


def block_statements(
    source: Preprocessor, start: int, depth: int, condition: Condition
) -> Iterator[tuple[int, Condition, str]]:
    """The offset, condition and expanded text of each statement up to the end of a block.

    `depth` braces are open at `start`; if none is, a `{` must come first, or there is no block.
    """
    outline = source.outline
    # Builds part at an `#if` and meet again after it, so that a statement is read once for all.
    pending = {(start, depth): condition}

    def resume(offset: int, depth: int, condition: Condition) -> None:
        if condition is not NEVER:
            pending[offset, depth] = pending.get((offset, depth), NEVER) | condition

    while pending:
        offset, depth = min(pending)
        condition = pending.pop((offset, depth))
        code = next_code(outline.text, offset)
        if code > offset:
            resume(code, depth, condition)
            continue
        if code == len(outline.text):
            continue
        here = source.condition_at(code)
        if (following := outline.directives_before(code)) < len(outline.directives):
            resume(outline.directives[following].end, depth, condition & ~here)
        if depth == 0 and outline.text[code] != "{":
            continue
        for (text, end), builds in variants(condition & here, partial(_read_statement, source, code)).items():
            inside = depth
            for statement in split_statements(text):
                inside += statement.endswith("{") - statement.endswith("}")
                yield code, builds, statement
                if inside == 0:
                    break
            else:
                resume(end, inside, builds)


def _read_statement(source: Preprocessor, start: int, builds: Builds) -> tuple[str, int]:
    found = extent(source, start, builds, ";{}")
    return source.expand(found.text, start, builds), found.end
