"""Default values, which are C++ expressions: whether one is well formed, and fits its type."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from kernelwright.cxx import literals
from kernelwright.cxx.lexer import spellings

_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_OPERATORS = {
    "+", "-", "*", "/", "%", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||",
    "!", "~", "?", ":", "::", ".", "->", ",",
}  # fmt: skip
_PREFIXES = {"+", "-", "!", "~", "::", "*", "&", "(", "{", "["}
# The words that may stand next to an operand.
_JOINING_WORDS = {
    "and", "or", "not", "xor", "sizeof", "const", "signed", "unsigned", "long", "short",
}  # fmt: skip
_INTEGER_BITS = {"int": 32, "int64_t": 64}
_FLOAT_LIMITS = {"float": 3.4028235e38, "double": 1.7976931348623157e308}
_PYTHON_CONSTANTS = {"True": "true", "False": "false"}

Literal = bool | int | float | str


class Fault(NamedTuple):
    problem: str  # It completes "the default of `x` ...".
    word: str = ""
    advice: str | None = None


def expression_fault(text: str) -> Fault | None:
    """Why `text` is not one expression. Without such a fault it cannot reach outside its place in C++."""
    if not text:
        return Fault("is empty")
    if literals.is_identifier(text) or (text.isascii() and text.isdecimal() and text[0] != "0"):
        return None
    tokens = spellings(text)
    if "".join("".join(tokens).split()) != "".join(text.split()):
        return Fault("holds a comment or a line continuation")
    if '"' in tokens or any(token.endswith('"') and literals.read_string(token) is None for token in tokens):
        return Fault("has a broken string", "", _QUOTE_THE_ITEM)
    return _bracket_fault(tokens) or _sequence_fault(tokens)


_QUOTE_THE_ITEM = "in `[...]`, YAML splits an item at its commas unless the whole item is quoted"


def _bracket_fault(tokens: list[str]) -> Fault | None:
    closers: list[str] = []
    for token in tokens:
        if token in _CLOSERS:
            closers.append(_CLOSERS[token])
        elif token in (")", "}", "]") and (not closers or closers.pop() != token):
            return Fault(f"has a stray `{token}`", token)
        elif token == "," and not closers and "<" not in tokens:
            return Fault("is followed by more text", token, "write one attribute in each item")
    return Fault(f"lacks a `{closers[-1]}`", "", _QUOTE_THE_ITEM) if closers else None


def _sequence_fault(tokens: list[str]) -> Fault | None:
    if tokens[0] in _OPERATORS and tokens[0] not in _PREFIXES:
        return Fault(f"starts with `{tokens[0]}`", tokens[0])
    for previous, token in pairwise(["(", *tokens]):
        if token in _OPERATORS or token in "(){}[]":
            continue
        if not _is_operand(token):
            advice = "is a comma missing?" if token == "=" else None
            return Fault(f"holds `{token}`, which is no part of an expression", token, advice)
        joined = previous in _JOINING_WORDS or token in _JOINING_WORDS or previous[-1] == token[-1] == '"'
        if not joined and (previous in ("}", "]") or _is_operand(previous)):
            return Fault(f"is followed by `{token}`", token, "is a comma missing?")
    return Fault(f"ends in `{tokens[-1]}`") if tokens[-1] in _OPERATORS else None


def _is_operand(token: str) -> bool:
    return (
        literals.is_identifier(token)
        or _literal([token]) is not None
        or literals.read_character(token) is not None
    )


@lru_cache(4096)
def type_fault(kind: str, default: str) -> Fault | None:
    """Why a well-formed default does not fit its type. Only literals are judged."""
    tokens = spellings(default)
    if kind in ("Tensor", "Tensor[]"):
        return Fault("is given to a tensor", advice="list a tensor that may be absent under `optional`")
    if kind != "IntArray" and not kind.endswith("[]"):
        return _item_fault(kind, tokens)
    if tokens[0] == "[" or _literal(tokens) is not None:
        return Fault("is not a list", advice="a list is written `{1, 2}`")
    if tokens[0] != "{":
        return None
    item_kind = "int64_t" if kind == "IntArray" else kind.removesuffix("[]")
    faults = (_item_fault(item_kind, item) for item in _list_items(tokens[1:-1]))
    return next(filter(None, faults), None)


def _list_items(tokens: list[str]) -> list[list[str]]:
    items: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in _CLOSERS) - (token in (")", "}", "]"))
        if token == "," and depth == 0:
            items.append([])
        else:
            items[-1].append(token)
    return items if items[-1] else items[:-1]


def _item_fault(kind: str, tokens: list[str]) -> Fault | None:
    if not tokens:
        return Fault("has an empty item")
    if tokens[0] == "{" and kind not in ("Scalar", "Place"):
        # Braces may hold a single value, or nothing for zero.
        inner = tokens[1:-1]
        if len(_list_items(inner)) > 1 or "{" in inner:
            return Fault("holds a list where one value belongs")
        tokens = inner or ["nothing"]
    if tokens[0] in _PYTHON_CONSTANTS:
        return Fault("is not C++", tokens[0], f"write `{_PYTHON_CONSTANTS[tokens[0]]}`")
    if kind == "str" and tokens[0].startswith("'"):
        return Fault("is a character", advice="a string is written in double quotes")
    value = _literal(tokens)
    problem = None if value is None else _misfit(kind, value)
    return Fault(problem) if problem else None


def _misfit(kind: str, value: Literal) -> str | None:
    if kind.startswith("Scalar"):
        # A Scalar converts a string at run time.
        if kind == "Scalar" or isinstance(value, str):
            return None
        kind = kind[len("Scalar(") : -1]
    if isinstance(value, bool):
        return None if kind == "bool" else "is a bool"
    if isinstance(value, str):
        return None if kind == "str" else "is a string"
    if kind in _FLOAT_LIMITS:
        return None if abs(value) <= _FLOAT_LIMITS[kind] else "is out of range"
    if isinstance(value, float):
        return "is a floating-point number"
    if kind in _INTEGER_BITS:
        limit = 1 << (_INTEGER_BITS[kind] - 1)
        return None if -limit <= value < limit else "is out of range"
    return None if kind == "bool" and value in (0, 1) else "is an integer"


def _literal(tokens: list[str]) -> Literal | None:
    """The value of a literal with its sign and brackets, or None for any other expression."""
    depth = 0
    while depth < len(tokens) // 2 and tokens[depth] == "(" and tokens[-1 - depth] == ")":
        depth += 1
    tokens = tokens[depth : len(tokens) - depth]
    if not tokens or tokens[-1].endswith('"'):
        return literals.read_string(" ".join(tokens))
    *signs, last = tokens
    if last in ("true", "false") and not signs:
        return last == "true"
    if signs not in ([], ["-"], ["+"]) or last[0] not in "0123456789.":
        return None
    number = literals.read_integer(last)
    value = literals.read_float(last) if number is None else number
    return -value if value is not None and signs == ["-"] else value
