"""Brackets, arguments and names in code that has no comments or directives left in it.

These work on text, not tokens, because a regular expression crosses text many times faster than
Python steps through a list.
"""

import re
import sys

from kernelwright.cxx.lexer import BLOCK_COMMENT, LETTER, LINE_COMMENT, LITERAL, SPLICE, spell, spellings

WORD = re.compile(f"{LETTER}+")
# Where each alternative starts with one plain character, a search skips what lies between.
_BRACKETS = re.compile(rf"\(|\)|,|{LITERAL}", re.DOTALL)
_ALL_BRACKETS = re.compile(rf"[()<>,\[\]{{}}]|->|{LITERAL}", re.DOTALL)
_COMMENTS = re.compile(rf"{LITERAL}|{LINE_COMMENT}|{BLOCK_COMMENT}", re.DOTALL)
_SPACE_FOR_MARKS = bytes(code if chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256))
_FLAT_ARGUMENTS = re.compile(r"""\(([^()"']*)\)""")


def words(text: str) -> list[str]:
    """The runs of letters, digits and underscores: `WORD.findall`, several times as fast."""
    if not text.isascii():
        return WORD.findall(text)
    return text.encode().translate(_SPACE_FOR_MARKS).decode().split()


def without_comments(text: str) -> str:
    """`text` with continued lines joined, and a space for each comment."""
    if "\\" in text:
        text = re.sub(SPLICE, "", text)
    if "/" in text:
        text = _COMMENTS.sub(lambda match: " " if match[0][0] == "/" else match[0], text)
    return text


def macro_arguments(text: str, opening: int, end: int = sys.maxsize) -> tuple[list[str], int] | None:
    """The arguments after the `(` at `text[opening]`, unstripped, and the offset past its `)`.

    As in the preprocessor, only parentheses protect a comma. `None` if the list is open at `end`.
    """
    if flat := _FLAT_ARGUMENTS.match(text, opening, end):
        return flat[1].split(","), flat.end()
    arguments, start, depth = [], opening + 1, 0
    for match in _BRACKETS.finditer(text, opening, end):
        mark = match[0]
        depth += (mark == "(") - (mark == ")")
        if depth == 0 or (depth == 1 and mark == ","):
            arguments.append(text[start : match.start()])
            start = match.end()
            if depth == 0:
                return arguments, start
    return None


def split_list(text: str, start: int = 0) -> tuple[list[str], int]:
    """Split at the commas that no `()`, `<>`, `[]` or `{}` encloses, as the compiler would.

    Stops at a bracket that closes nothing opened since `start`. Returns the stripped items, and
    the offset of that bracket, or the text's length. Empty text has no items.
    """
    items: list[str] = []
    brackets = angles = 0
    end, in_angles = len(text), text[start - 1 : start] == "<"
    for match in _ALL_BRACKETS.finditer(text, start):
        mark = match[0]
        brackets += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
        # Inside other brackets an angle may be a comparison, and protects no comma that matters.
        if brackets == 0 and not _is_operator(text, match.start()):
            angles += (mark == "<") - (mark == ">" and (angles > 0 or in_angles))
        if brackets < 0 or angles < 0:
            end = match.start()
            break
        if mark == "," and not brackets and not angles:
            items.append(text[start : match.start()].strip())
            start = match.end()
    last = text[start:end].strip()
    return [*items, last] if items or last else [], end


def _is_operator(text: str, offset: int) -> bool:
    """Whether the angle at `offset` is part of `<<` or `<=`, or a `<` with space on both sides."""
    before, here = text[offset - 1 : offset], text[offset : offset + 2]
    return here in ("<<", "<=") or before + here[0] == "<<" or before + here in (" < ", " >=")


def tidy(text: str) -> str:
    """The same tokens, spaced in one usual style."""
    return spell(spellings(text))


def without_space(text: str) -> str:
    """A name such as `phi::Add<T, C>` as one word."""
    return "".join(text.split())
