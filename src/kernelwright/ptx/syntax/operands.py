"""The operands of an instruction. `str()` spells each as PTX.

They are tuples, so they hash and compare fast. Their shapes differ, so that operands of two kinds
are not equal; the exception is a `Vector` and a `Group` with the same items.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

# A field whose whole type is a string starts Python's compiler, which costs each command a millisecond.
if TYPE_CHECKING:
    _Part: TypeAlias = "Operand"
else:
    _Part = object


class Register(NamedTuple):
    """A declared register, with its declared type: `pred`, `b32`, `f64`, `v4.f32`..."""

    name: str
    type: str

    def __str__(self) -> str:
        return self.name


class Special(NamedTuple):
    """A register that the machine provides, such as `%tid.x` or `%clock64`."""

    name: str

    def __str__(self) -> str:
        return self.name


class Immediate(NamedTuple):
    """An integer as written, from -2**63 to 2**64 - 1. The instruction's type truncates it."""

    value: int

    def __str__(self) -> str:
        return str(self.value)


class Float(NamedTuple):
    """A floating-point literal by its bits. `0f...` is 32 wide; `0d...` and `1.5` are 64 wide."""

    bits: int
    width: int

    def __str__(self) -> str:
        return f"0f{self.bits:08X}" if self.width == 32 else f"0d{self.bits:016X}"


class Symbol(NamedTuple):
    """The name of a variable, parameter, function or label, plus a number of bytes."""

    name: str
    offset: int = 0

    def __str__(self) -> str:
        return f"{self.name}+{self.offset}" if self.offset else self.name


class Address(NamedTuple):
    """`[base+offset]`. A symbol's own offset is 0 here, and an absolute address has no base."""

    base: Register | Symbol | None
    offset: int = 0

    def __str__(self) -> str:
        if self.base is None:
            return f"[{self.offset}]"
        return f"[{self.base}+{self.offset}]" if self.offset else f"[{self.base}]"


class Vector(NamedTuple):
    """`{a, b}`. Triton also writes one register in braces, which is a vector of one item."""

    items: tuple["Operand", ...]

    def __str__(self) -> str:
        return "{" + ", ".join(map(str, self.items)) + "}"


class Group(NamedTuple):
    """`(a, b)`: the results or the arguments of a `call`."""

    items: tuple["Operand", ...]

    def __str__(self) -> str:
        return "(" + ", ".join(map(str, self.items)) + ")"


class Not(NamedTuple):
    """`!p`, as a guard or as a source."""

    register: Register

    def __str__(self) -> str:
        return f"!{self.register}"


class Pair(NamedTuple):
    """`a|p`: the two destinations of `setp`, `shfl` and the like."""

    first: _Part
    second: _Part

    def __str__(self) -> str:
        return f"{self.first}|{self.second}"


class Compound(NamedTuple):
    """Any other form, as text with its registers and names picked out.

    Examples: a texture's `[t, {x, y}]`, a component `%v.x`, a video selector `-%r1.b0`, `table[4]`.
    """

    parts: tuple[str | Register | Symbol, ...]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


Operand = Register | Special | Immediate | Float | Symbol | Address | Vector | Group | Not | Pair | Compound

SINK = Symbol("_")
"""`_`, the destination whose value is dropped."""


def registers_in(operand: Operand | str | None) -> Iterator[Register]:
    """Each register that an operand or a guard names, in order."""
    if isinstance(operand, Register):
        yield operand
    elif isinstance(operand, Address):
        yield from registers_in(operand.base)
    elif isinstance(operand, Not):
        yield operand.register
    elif isinstance(operand, Pair):
        yield from registers_in(operand.first)
        yield from registers_in(operand.second)
    elif isinstance(operand, (Vector, Group)):
        for item in operand.items:
            yield from registers_in(item)
    elif isinstance(operand, Compound):
        for part in operand.parts:
            yield from registers_in(part)


def substitute(operand: Operand, rename: Callable[[Register], Register]) -> Operand:
    """The operand with `rename(register)` in place of each of its registers."""
    if isinstance(operand, Register):
        return rename(operand)
    if isinstance(operand, Address) and isinstance(operand.base, Register):
        return Address(rename(operand.base), operand.offset)
    if isinstance(operand, Not):
        return Not(rename(operand.register))
    if isinstance(operand, Pair):
        return Pair(substitute(operand.first, rename), substitute(operand.second, rename))
    if isinstance(operand, (Vector, Group)):
        return type(operand)(tuple(substitute(item, rename) for item in operand.items))
    if isinstance(operand, Compound):
        parts = (rename(part) if isinstance(part, Register) else part for part in operand.parts)
        return Compound(tuple(parts))
    return operand
