"""Declarations of registers, parameters and variables, and the values that initialise them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kernelwright.ptx.syntax.constants import evaluate, evaluate_integer
from kernelwright.ptx.syntax.model import TYPE_BITS, Variable
from kernelwright.ptx.syntax.operands import Float, Immediate, Symbol
from kernelwright.ptx.syntax.tokens import NAME, Malformed, excerpt, split_list

SPACES = frozenset(("reg", "param", "local", "shared", "global", "const", "tex"))
LINKAGES = frozenset(("visible", "extern", "weak", "common"))

_QUALIFIER = re.compile(
    r"\s*\.(?:align\s*(\d\w*)|attribute\s*\((?:[^()]|\([^()]*\))*+\)|const\s*\[\d+\]|(\w+))"
)
_DECLARATOR = re.compile(rf"({NAME})\s*(?:<([^>]*)>\s*)?((?:\[[^\]]*\]\s*)*+)(?:=(.*))?", re.DOTALL)
_MAX_DIMENSIONS = 32
_MOST_REMEMBERED = 80


class InitialValue(NamedTuple):
    """One element of an initialiser. Elements that are not listed are zero."""

    position: int  # In elements from the start of the variable.
    value: Immediate | Float | Symbol  # A symbol stands for its address.
    generic: bool = False  # `generic(name)`: the generic address, not that in the state space.
    mask: int | None = None  # `0xFF00(name)`: only this byte of the value.


def parse_declaration(text: str, start: int, end: int) -> list[Variable]:
    """The variables of a declaration, given without comments and without its semicolon."""
    # Inline assembly declares the same few registers again and again. Long texts are initialisers.
    parse = _parse if len(text) > _MOST_REMEMBERED else _parse_once
    return [Variable._make((*variable[:-2], start, end)) for variable in parse(text)]


def _parse(text: str) -> list[Variable]:
    words: list[str] = []
    alignment = position = 0
    while match := _QUALIFIER.match(text, position):
        position = match.end()
        if match[1] and "ptr" not in words:
            alignment = evaluate_integer(match[1])
        words.append(match[2] or ("const" if ".const" in match[0] else ""))
    space = next((word for word in words if word in SPACES), None)
    element = next((word for word in words if word in TYPE_BITS), None)
    if space is None or element is None:
        missing = "state space" if space is None else "known type"
        raise Malformed(f"the declaration `{excerpt(text)}` has no {missing}")
    lanes = next((int(word[1]) for word in words if word in ("v2", "v4", "v8")), 1)
    alignment = alignment or max(TYPE_BITS[element] // 8, 1) * lanes
    qualifiers = " ".join(text[:position].split())
    common = Variable("", space, element, qualifiers, alignment, lanes)
    rest = text[position:].strip()
    return [_declare(common, item) for item in (split_list(rest) if "," in rest else [rest])]


_parse_once = lru_cache(maxsize=256)(_parse)


def _declare(common: Variable, declarator: str) -> Variable:
    match = _DECLARATOR.fullmatch(declarator)
    if not match:
        raise Malformed(f"expected a name to declare, found `{excerpt(declarator)}`")
    name, count, brackets, initializer = match.groups()
    extents = [extent.strip(" \t\r\n[") for extent in brackets.split("]")[:-1]]
    if len(extents) > _MAX_DIMENSIONS:
        raise Malformed(f"`{name}` has more than {_MAX_DIMENSIONS} dimensions", is_limit=True)
    shape = [evaluate_integer(extent) if extent else None for extent in extents]
    if any(extent is not None and extent < 0 for extent in shape):
        raise Malformed(f"`{name}` has a negative size")
    if initializer is not None:
        initializer = initializer.strip()
        if shape and shape[0] is None:
            shape[0] = len(_braced(initializer))
    return common._replace(
        name=name,
        shape=tuple(shape),
        register_count=None if count is None else evaluate_integer(count.strip()),
        initializer=initializer,
    )


def _braced(text: str) -> list[str]:
    if text[:1] != "{" or text[-1:] != "}":
        raise Malformed(f"expected values in braces, found `{excerpt(text)}`")
    return split_list(text[1:-1]) if text[1:-1].strip() else []


def initial_values(variable: Variable) -> Iterator[InitialValue]:
    if variable.initializer is None:
        return
    shape = [extent or 0 for extent in variable.shape]
    if variable.lanes > 1:
        shape.append(variable.lanes)
    yield from _values(variable.initializer, shape, 0)


def _values(text: str, shape: list[int], position: int) -> Iterator[InitialValue]:
    if not shape:
        yield _value(text, position)
        return
    items = _braced(text)
    if len(items) > shape[0]:
        raise Malformed(f"{len(items)} values initialise an array of {shape[0]}")
    for index, item in enumerate(items):
        yield from _values(item, shape[1:], position * shape[0] + index)


def _value(text: str, position: int) -> InitialValue:
    if text.isdigit():
        return InitialValue(position, evaluate(text))
    mask = None
    if masked := re.fullmatch(r"(0[xX][fF]{2}0*)\s*\((.*)\)", text, re.DOTALL):
        mask, text = int(masked[1], 16), masked[2].strip()
    named = re.fullmatch(rf"(?:generic\s*\(\s*({NAME})\s*\)|({NAME}))\s*([-+].*)?", text, re.DOTALL)
    if not named or named[2] == "WARP_SZ":
        return InitialValue(position, evaluate(text), mask=mask)
    symbol = Symbol(named[1] or named[2], evaluate_integer(named[3] or "0"))
    return InitialValue(position, symbol, bool(named[1]), mask)
