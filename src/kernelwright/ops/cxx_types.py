"""A C++ type as a tree, with what does not change how it is passed left out."""

import re
from functools import lru_cache
from typing import NamedTuple

from kernelwright.cxx.fragments import split_list
from kernelwright.cxx.lexer import spell, spellings
from kernelwright.cxx.signatures import Signature

_MAX_NESTING = 16
_CALLED = re.compile(r"\b\w++(?=\s*+[(<])")
_IGNORED = ("volatile", "typename", "struct", "class", "enum", "__restrict", "__restrict__")
_SPECIFIERS = ("static", "inline", "extern", '"C"', "constexpr", "__host__")
_BUILT_IN_WORDS = ("unsigned", "signed", "long", "short", "int", "char", "double")
# As on Linux, where these libraries are built.
_SYNONYMS = {"int32_t": "int", "signed": "int", "signed int": "int", "long": "int64_t", "long int": "int64_t"}


class CxxType(NamedTuple):
    name: str  # Without its namespaces.
    arguments: tuple["CxxType", ...] = ()
    marks: str = ""  # Such as `&` or `*`.
    const: bool = False  # Of what a mark refers to; never of a value.

    def wraps(self, template: str) -> bool:
        return self.name == template and len(self.arguments) == 1

    def names(self) -> set[str]:
        """Its own name, and those of its arguments at any depth."""
        return {self.name}.union(*(argument.names() for argument in self.arguments))


@lru_cache(4096)
def parse_type(text: str) -> CxxType | None:
    """None for what is more than names, template arguments and marks: a function pointer, say."""
    tokens = [token for token in spellings(text.replace(">>", "> >")) if token not in _IGNORED]
    tokens.reverse()
    try:
        found = _read_type(tokens, 0)
    except (IndexError, ValueError):
        return None
    return None if tokens else found


def _read_type(tokens: list[str], depth: int) -> CxxType:
    """Takes the type's tokens from the end of `tokens`."""
    if depth > _MAX_NESTING:
        raise ValueError
    const = _accept(tokens, "const")
    name = _read_name(tokens)
    arguments = []
    if _accept(tokens, "<"):
        while not _accept(tokens, ">"):
            arguments.append(_read_type(tokens, depth + 1))
            _accept(tokens, ",")
    const |= _accept(tokens, "const")
    marks = ""
    while tokens and tokens[-1] in ("*", "&", "&&"):
        marks += tokens.pop()
        _accept(tokens, "const")
    return CxxType(_SYNONYMS.get(name, name), tuple(arguments), marks, const and bool(marks))


def _read_name(tokens: list[str]) -> str:
    _accept(tokens, "::")
    name = tokens.pop()
    if not name.isalnum() and not name.isidentifier():
        raise ValueError
    if name in _BUILT_IN_WORDS:
        while tokens and tokens[-1] in _BUILT_IN_WORDS:
            name += " " + tokens.pop()
    while _accept(tokens, "::"):
        name = tokens.pop()
    return name


def _accept(tokens: list[str], token: str) -> bool:
    if tokens and tokens[-1] == token:
        tokens.pop()
        return True
    return False


def return_type(function: Signature) -> str:
    """What stands before a function's name, less its template head, specifiers and macros in capitals."""
    name = function.name.rpartition("::")[2]
    called = (word for word in _CALLED.finditer(function.text) if word[0] == name)
    head = next((function.text[: word.start()] for word in called), "")
    if template := re.match(r"\s*template\s*<", head):
        head = head[split_list(head, template.end())[1] + 1 :]
    tokens = spellings(head)
    while tokens[-1:] == ["::"]:  # The name's own namespaces.
        del tokens[-2:]
    return spell(token for token in tokens if token not in _SPECIFIERS and not _is_macro(token))


def _is_macro(token: str) -> bool:
    return token.isupper() and "_" in token
