"""Constant expressions: C's operators over 64-bit integers and doubles."""

import operator
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from kernelwright.ptx.syntax.model import integer_literal
from kernelwright.ptx.syntax.operands import Float, Immediate
from kernelwright.ptx.syntax.tokens import MAX_NESTING, Malformed, excerpt

_TOKEN = (
    r"\(\s*\.[su]64\s*\)|(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+|\w+"
    r"|<<|>>|[<>=!]=|&&|\|\||\S"
)
_PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"), start=1
    )
    for symbol in symbols.split()
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_WARP_SIZE = 32


class _Integer(NamedTuple):
    value: int
    unsigned: bool = False


_Value = _Integer | float


def is_decimal(text: str) -> bool:
    """Whether it is a plain integer, as nearly all constants are."""
    digits = text.removeprefix("-")
    return len(digits) < 19 and digits.isascii() and digits.isdigit() and (digits[0] != "0" or digits == "0")


def evaluate(text: str) -> Immediate | Float:
    """The value of a literal or of a constant expression."""
    if is_decimal(text):
        return Immediate(int(text))
    try:
        if exact := _exact_float(text):
            return exact
        reader = _Reader(re.findall(_TOKEN, text, re.ASCII))
        value = reader.conditional()
        if reader.tokens:
            raise ValueError
    except (ValueError, IndexError):
        raise Malformed(f"`{excerpt(text)}` is not a valid constant") from None
    except ZeroDivisionError:
        raise Malformed(f"`{excerpt(text)}` divides by zero") from None
    if isinstance(value, float):
        return Float(int.from_bytes(struct.pack("<d", value), "little"), 64)
    return Immediate(value.value)


def evaluate_integer(text: str) -> int:
    value = evaluate(text)
    if isinstance(value, Float):
        raise Malformed(f"`{excerpt(text)}` is not an integer")
    return value.value


def _exact_float(text: str) -> Float | None:
    digits = text.lstrip("+-")
    width = {("0f", 10): 32, ("0d", 18): 64}.get((digits[:2].lower(), len(digits)))
    if width is None or not digits.isalnum():
        return None
    return Float(int(digits[2:], 16) ^ (text.count("-") % 2 << width - 1), width)


def _wrap(value: int, unsigned: bool) -> _Integer:
    value &= (1 << 64) - 1
    return _Integer(value if unsigned or value < 1 << 63 else value - (1 << 64), unsigned)


def _integer(value: _Value) -> _Integer:
    if isinstance(value, float):
        raise ValueError
    return value


def _literal(token: str) -> _Value:
    if token == "WARP_SZ":
        return _Integer(_WARP_SIZE)
    if exact := _exact_float(token):
        packed = exact.bits.to_bytes(exact.width // 8, "little")
        return float(struct.unpack("<f" if exact.width == 32 else "<d", packed)[0])
    if "_" in token or not token.isascii():
        raise ValueError
    if "." in token or (token[0].isdigit() and "e" in token.lower() and "x" not in token.lower()):
        return float(token)
    value = integer_literal(token)
    if value >= 1 << 64:
        raise ValueError
    return _Integer(value, token.endswith("U") or value >= 1 << 63)


def _binary(symbol: str, left: _Value, right: _Value) -> _Value:
    if isinstance(left, float) and isinstance(right, float):
        if symbol in _COMPARISONS:
            return _Integer(int(_COMPARISONS[symbol](left, right)))
        if symbol in _ARITHMETIC:
            return float(_ARITHMETIC[symbol](left, right))
    left, right = _integer(left), _integer(right)
    if symbol in ("<<", ">>"):
        count = right.value & 63
        return _wrap(left.value << count if symbol == "<<" else left.value >> count, left.unsigned)
    # Signs follow ptxas, which departs from the ISA document's table for `%`, `&`, `|`, `^` and `?:`.
    unsigned = left.unsigned or right.unsigned or symbol == "%"
    a, b = _wrap(left.value, unsigned).value, _wrap(right.value, unsigned).value
    if symbol in _COMPARISONS:
        return _Integer(int(_COMPARISONS[symbol](a, b)))
    if symbol in ("&&", "||"):
        return _Integer(int(bool(a and b if symbol == "&&" else a or b)))
    if symbol == "/":
        return _wrap(abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1), unsigned)
    if symbol == "%":
        return _wrap(a % b, unsigned)
    return _wrap((_BITWISE.get(symbol) or _ARITHMETIC[symbol])(a, b), unsigned)


class _Reader:
    """Precedence climbing. Raises ValueError or IndexError on text that is no expression."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens[::-1]
        self.depth = 0

    def conditional(self) -> _Value:
        condition = self._operation(1)
        if self.tokens[-1:] != ["?"]:
            return condition
        self.tokens.pop()
        chosen = self._nested(self.conditional)
        self._expect(":")
        other = self._nested(self.conditional)
        return chosen if _integer(condition).value else other

    def _operation(self, lowest: int) -> _Value:
        left = self._unary()
        while self.tokens and (level := _PRECEDENCE.get(self.tokens[-1], 0)) >= lowest:
            symbol = self.tokens.pop()
            left = _binary(symbol, left, self._nested(lambda: self._operation(level + 1)))
        return left

    def _unary(self) -> _Value:
        token = self.tokens.pop()
        if token == "(":
            value = self._nested(self.conditional)
            self._expect(")")
            return value
        if token[0] not in "+-!~(":
            return _literal(token)
        value = self._nested(self._unary)
        if isinstance(value, float) and token in "+-":
            return -value if token == "-" else value
        number, unsigned = _integer(value)
        if token == "!":
            return _Integer(int(not number))
        if token == "~":
            return _wrap(~number, unsigned=True)
        if token[0] == "(":
            return _wrap(number, "u" in token)
        return _wrap(-number if token == "-" else number, unsigned)

    def _nested(self, read: Callable[[], _Value]) -> _Value:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Malformed(f"an expression nests more than {MAX_NESTING} deep", is_limit=True)
        value = read()
        self.depth -= 1
        return value

    def _expect(self, token: str) -> None:
        if self.tokens.pop() != token:
            raise ValueError
