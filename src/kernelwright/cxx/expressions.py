"""The expression of an `#if`, read as a condition on the macros that it leaves unknown."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from kernelwright.cxx import limits
from kernelwright.cxx.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    at_least,
    defined,
    equal_to,
    nonzero,
)
from kernelwright.cxx.lexer import is_name, spell, spellings
from kernelwright.cxx.limits import LimitError, SourceError

_WORDS = {
    "and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitand": "&", "bitor": "|", "xor": "^",
    "compl": "~", "true": "1", "false": "0",
}  # fmt: skip
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {name: rank for rank, level in enumerate(_LEVELS, 1) for name in level.split()}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
_ESCAPES = {"n": 10, "t": 9, "r": 13, "0": 0, "\\": 92, "'": 39}
_RANGE = 1 << 64


class _Number(NamedTuple):
    """The preprocessor computes in 64 bits, signed unless an operand is unsigned."""

    value: int
    unsigned: bool = False


# A string is an unknown: a macro's name, or the parenthesised text of an expression on macros.
_Value = _Number | Condition | str


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _shift_left(value: int, count: int) -> int:
    return value << min(count, 64) if count >= 0 else value >> min(-count, 64)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_, "^": operator.xor, "&": operator.and_, "==": operator.eq,
    "!=": operator.ne, "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge,
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _quotient,
    "%": lambda left, right: left - _quotient(left, right) * right,
    "<<": _shift_left, ">>": lambda value, count: _shift_left(value, -count),
}  # fmt: skip


@lru_cache(maxsize=4096)
def parse_condition(text: str, *, closed: bool = False) -> Condition:
    """The meaning of an `#if` expression whose known macros are already expanded.

    Empty text is `ALWAYS`, so this reads back what `str(condition)` gives. If `closed`, no other
    macro is defined, and the result is `ALWAYS` or `NEVER`. Raises `SourceError`.
    """
    tokens = [_WORDS.get(token, token) for token in spellings(text)]
    if not tokens:
        return ALWAYS
    parser = _Parser(tokens, closed)
    value = parser.conditional()
    if parser.peek():
        raise SourceError(f"unexpected `{parser.peek()}` in a condition")
    return _truth(value)


class _Parser:
    def __init__(self, tokens: list[str], closed: bool) -> None:
        self.tokens = tokens[::-1]
        self.closed = closed
        self.depth = 0

    def peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def take(self, expected: str = "") -> str:
        if not self.tokens:
            raise SourceError("a condition ends too early")
        if expected and self.peek() != expected:
            raise SourceError(f"expected `{expected}` in a condition, not `{self.peek()}`")
        return self.tokens.pop()

    def nested(self, rule: Callable[[], _Value]) -> _Value:
        self.depth += 1
        if self.depth > limits.MAX_NESTING:
            raise LimitError(f"a condition nests more than {limits.MAX_NESTING} deep")
        value = rule()
        self.depth -= 1
        return value

    # conditional: binary [ "?" conditional ":" conditional ]
    def conditional(self) -> _Value:
        value = self.binary(1)
        if self.peek() != "?":
            return value
        self.take()
        first = self.nested(self.conditional)
        self.take(":")
        return _choose(_truth(value), first, self.nested(self.conditional))

    # binary: unary { operator unary }, by precedence
    def binary(self, lowest: int) -> _Value:
        value = self.unary()
        while (rank := _PRECEDENCE.get(self.peek(), 0)) >= lowest:
            name = self.take()
            value = _apply(name, value, self.binary(rank + 1))
        return value

    # unary: ("!" | "-" | "+" | "~") unary | "(" conditional ")" | defined | name | literal
    def unary(self) -> _Value:
        token = self.take()
        if token == "!":
            return _settled(~_truth(self.nested(self.unary)))
        if token in ("-", "+"):
            return _apply(token, _Number(0), self.nested(self.unary))
        if token == "~":
            return _apply("^", self.nested(self.unary), _Number(-1))
        if token == "(":
            value = self.nested(self.conditional)
            self.take(")")
            return value
        if token == "defined":
            return self.defined()
        if is_name(token):
            unknown = self.call(token) if self.peek() == "(" else token
            return _Number(0) if self.closed else unknown
        return _literal(token)

    # defined: "defined" name | "defined" "(" name ")"
    def defined(self) -> _Value:
        name = self.take()
        if name == "(":
            name = self.take()
            self.take(")")
        if not is_name(name):
            raise SourceError(f"`defined` needs a macro's name, not `{name}`")
        return _Number(0) if self.closed else defined(name)

    # call: name "(" anything balanced ")", for a function-like macro that is not in the tree
    def call(self, name: str) -> str:
        tokens, depth = [name, self.take()], 1
        while depth:
            tokens.append(self.take())
            depth += (tokens[-1] == "(") - (tokens[-1] == ")")
        return spell(tokens)


def _literal(token: str) -> _Number:
    if token.endswith("'") and len(token) > 2:
        body = token[token.index("'") + 1 : -1]
        if len(body) == 1:
            return _Number(ord(body))
        if body[:1] == "\\" and body[1:] in _ESCAPES:
            return _Number(_ESCAPES[body[1:]])
    digits = token.replace("'", "").rstrip("uUlLzZ")
    try:
        value = int(digits, 8 if digits[:1] == "0" and digits.isdigit() else 0)
    except ValueError:
        raise SourceError(f"`{token[:40]}` is not an integer, in a condition") from None
    return _Number(value % _RANGE, "u" in token.lower() or value >= _RANGE // 2)


def _truth(value: _Value) -> Condition:
    if isinstance(value, _Number):
        return ALWAYS if value.value else NEVER
    return nonzero(value) if isinstance(value, str) else value


def _settled(condition: Condition) -> _Value:
    return condition if condition.macro else _Number(int(condition is ALWAYS))


def _text(value: _Value) -> str:
    if isinstance(value, _Number):
        return f"{value.value}u" if value.unsigned else str(value.value)
    if isinstance(value, str):
        return value
    text = str(value)
    return f"({text} != 0)" if value is nonzero(text) else f"({text})"


def _unknown(text: str) -> str:
    # Its name must be readable again, in the parentheses that a printed condition adds.
    if text.count("(") + text.count("!") > limits.MAX_NESTING - 4 or len(text) > 100 * limits.MAX_NESTING:
        raise LimitError("a condition's arithmetic on unknown macros is too long")
    return text


def _wrapped(value: int, unsigned: bool) -> _Number:
    half = 0 if unsigned else _RANGE // 2
    return _Number((value + half) % _RANGE - half, unsigned)


def _choose(test: Condition, first: _Value, second: _Value) -> _Value:
    if test.macro:
        return _unknown(f"({_text(test)} ? {_text(first)} : {_text(second)})")
    chosen = first if test is ALWAYS else second
    if isinstance(chosen, _Number):
        unsigned = any(isinstance(value, _Number) and value.unsigned for value in (first, second))
        return _wrapped(chosen.value, unsigned)
    return chosen


def _apply(name: str, left: _Value, right: _Value) -> _Value:
    if name == "&&":
        return _settled(_truth(left) & _truth(right))
    if name == "||":
        return _settled(_truth(left) | _truth(right))
    if isinstance(left, _Number) and isinstance(right, _Number):
        return _compute(name, left, right)
    if name in _MIRRORED:
        if isinstance(left, _Number):
            name, left, right = _MIRRORED[name], right, left
        if isinstance(right, _Number) and not isinstance(left, _Number):
            return _settled(_compare(left, name, right))
    return _unknown(f"({_text(left)} {name} {_text(right)})")


def _compute(name: str, left: _Number, right: _Number) -> _Number:
    if name in ("<<", ">>"):
        return _wrapped(_ARITHMETIC[name](left.value, right.value), left.unsigned)
    unsigned = left.unsigned or right.unsigned
    if name in ("/", "%") and not right.value:
        return _Number(0, unsigned)  # A file that compiles does not use this value.
    value = _ARITHMETIC[name](*(_wrapped(side.value, unsigned).value for side in (left, right)))
    return _wrapped(value, unsigned and name not in _MIRRORED)


def _compare(subject: Condition | str, name: str, bound: _Number) -> Condition:
    if isinstance(subject, Condition):
        if_true, if_false = (_truth(_compute(name, _Number(bit), bound)) for bit in (1, 0))
        return subject & if_true | ~subject & if_false
    if name in ("==", "!="):
        test = equal_to(subject, bound.value)
    else:
        test = at_least(subject, bound.value + (name in (">", "<=")))
    return test if name in ("==", ">=", ">") else ~test
