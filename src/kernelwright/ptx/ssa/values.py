"""Values as linear sums of atoms.

An atom stands for a mathematical integer within a known range. A `Linear` is an exact sum of
atoms; a register of `n` bits that holds it has the sum's low `n` bits. Addition, truncation and
multiplication by a constant therefore need no care about wrapping. Whatever looks at the high
bits (extension, comparison, division) first asks `passes.ranges.exact` for the register's value.
Floating-point values are atoms that are never looked into. A predicate is 0, 1, `p` or `1 - p`.
"""

from collections.abc import Callable
from functools import partial
from math import gcd
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from kernelwright.ptx.ssa.graph import Block

# An origin is the position of the pointer parameter that a value points into, or one of these.
MIXED = -1  # Made from pointers in a way that we cannot follow.
PRIVATE = -2  # Points into shared, local or constant memory.

Terms = tuple[tuple["Atom", int], ...]  # Ordered by atom number, with no zero coefficient.


class Linear(NamedTuple):
    terms: Terms
    constant: int


class Test(NamedTuple):
    """What a predicate atom says: `terms < bound`, or `terms == bound`. See `factor_out` for their form."""

    terms: Terms
    bound: int
    equality: bool


class Recipe:
    """How to compute an atom again from other operands: `make(builder, *operands, *options)`."""

    __slots__ = ("make", "operands", "options")

    def __init__(
        self, make: Callable[..., Linear], operands: tuple[Linear, ...], options: tuple[Any, ...] = ()
    ) -> None:
        self.make = make
        self.operands = operands
        self.options = options


class Atom:
    """A value that is assigned once, to a register of `bits` bits.

    The range fits that register, read as signed if `low` is negative and as unsigned if not.
    """

    __slots__ = (
        "bits",
        "block",
        "conjuncts",
        "high",
        "is_data",
        "is_foreseeable",
        "is_in_sum",
        "low",
        "multiple",
        "number",
        "origin",
        "pointer",
        "quotient",
        "recipe",
        "test",
        "value",
    )

    def __init__(self, number: int, block: "Block", bits: int, low: int, high: int) -> None:
        self.number = number
        self.block = block
        self.bits = bits
        self.low = low
        self.high = high
        self.multiple = 1  # A power of two that divides it.
        self.is_data = False  # Depends on memory or on the path taken, not just on the launch.
        self.is_foreseeable = False  # ptxas may know its value, if need be by unrolling a loop.
        self.origin: int | None = None
        self.pointer = False  # Is the very address that its origin parameter holds.
        self.quotient: tuple[Linear, int] | None = None  # Is floor(dividend / divisor).
        self.test: Test | None = None
        self.conjuncts: tuple[Linear, ...] = ()  # Is true when all of these are.
        self.recipe: Recipe | None = None
        self.is_in_sum = False  # Some path knows the range of a sum that has it.
        self.value = linear((((self, 1),), 0))

    def __repr__(self) -> str:
        return f"v{self.number}"


linear: Callable[[tuple[Terms, int]], Linear] = partial(tuple.__new__, Linear)
"""`linear((terms, constant))` takes half the time of `Linear(terms, constant)`, where that matters."""

ZERO = Linear((), 0)
ONE = Linear((), 1)


def constant(number: int) -> Linear:
    return linear(((), number))


def type_range(bits: int, signed: bool) -> tuple[int, int]:
    if signed and bits > 1:
        return -(1 << bits - 1), (1 << bits - 1) - 1
    return 0, (1 << bits) - 1


def fits(low: int, high: int, bits: int) -> bool:
    """Whether a register can hold the whole range, as either signed or unsigned."""
    if low >= 0:
        return high >> bits == 0
    return low >> bits - 1 == -1 and high >> bits - 1 <= 0


def to_signed(number: int, bits: int) -> int:
    half = 1 << bits - 1
    return (number + half) % (half * 2) - half


def _atom_number(term: tuple[Atom, int]) -> int:
    return term[0].number


def _scaled(terms: Terms, factor: int) -> Terms:
    return tuple([(atom, coefficient * factor) for atom, coefficient in terms])


def add_terms(left: Terms, right: Terms, factor: int = 1) -> Terms:
    """`left + factor * right`."""
    if not right or not factor:
        return left
    if not left or left[-1][0].number < right[0][0].number:
        return left + (right if factor == 1 else _scaled(right, factor))
    if factor == 1 and right[-1][0].number < left[0][0].number:
        return right + left
    sums = dict(left)
    for atom, coefficient in right:
        sums[atom] = sums.get(atom, 0) + coefficient * factor
    return tuple(sorted([term for term in sums.items() if term[1]], key=_atom_number))


def add(left: Linear, right: Linear, factor: int = 1) -> Linear:
    """`left + factor * right`."""
    terms = add_terms(left.terms, right.terms, factor) if right.terms else left.terms
    return linear((terms, left.constant + right.constant * factor))


def offset(value: Linear, amount: int) -> Linear:
    return linear((value.terms, value.constant + amount)) if amount else value


def scale(value: Linear, factor: int) -> Linear:
    if factor == 0:
        return ZERO
    return linear((_scaled(value.terms, factor), value.constant * factor))


def substitute(value: Linear, images: dict[Atom, Linear]) -> Linear:
    image = constant(value.constant)
    for atom, coefficient in value.terms:
        image = add(image, images.get(atom, atom.value), coefficient)
    return image


def negation(predicate: Linear) -> Linear:
    return linear((_scaled(predicate.terms, -1), 1 - predicate.constant))


def truncate(value: Linear, bits: int) -> Linear:
    """The same low bits, with coefficients as near to zero as they can be."""
    half = 1 << bits - 1
    for _, coefficient in value.terms:
        if not -half <= coefficient < half:
            reduced = [(atom, to_signed(factor, bits)) for atom, factor in value.terms]
            terms = tuple([term for term in reduced if term[1]])
            return Linear(terms, to_signed(value.constant, bits))
    if -half <= value.constant < half:
        return value
    return Linear(value.terms, to_signed(value.constant, bits))


def factor_out(terms: Terms) -> tuple[int, Terms]:
    """Split a sum into a factor and a sum whose first coefficient is positive and gcd is 1."""
    factor = 0
    for _, coefficient in terms:
        factor = gcd(factor, coefficient)
    if terms[0][1] < 0:
        factor = -factor
    if factor == 1:
        return 1, terms
    return factor, tuple([(atom, coefficient // factor) for atom, coefficient in terms])


def alignment(terms: Terms, most: int) -> int:
    """The largest power of two, up to `most`, that is known to divide a sum."""
    bits = most
    for atom, coefficient in terms:
        bits |= coefficient * atom.multiple
    return bits & -bits


def origin_of(value: Linear) -> int | None:
    """What the value points into; None for a plain number, and for a pointer read from memory."""
    origin = None
    for atom, coefficient in value.terms:
        if atom.origin is not None:
            if origin is not None or coefficient != 1:
                return MIXED
            origin = atom.origin
    return origin
