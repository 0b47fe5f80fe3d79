"""Division by a constant: solved within the linear form where it can be, else by multiplying."""

from __future__ import annotations

from math import gcd

from kernelwright.ptx.flow.program import Unsupported
from kernelwright.ptx.passes.ranges import BINARY, exact, less, magnitude, narrowest, select
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.facts import Range
from kernelwright.ptx.ssa.values import (
    ZERO,
    Atom,
    Linear,
    Recipe,
    add,
    alignment,
    constant,
    fits,
    offset,
    scale,
    type_range,
)

NAME = "division"


def divide(builder: Builder, left: Linear, right: Linear, name: str, bits: int, signed: bool) -> Linear:
    """`div` or `rem` on registers. The quotient is rounded towards zero."""
    left, right = exact(builder, left, bits, signed), exact(builder, right, bits, signed)
    divisor = right.constant
    if right.terms or not divisor:
        builder.remark(NAME, "the divisor is not a known constant other than zero", applied=False)
        return _divide_at_run_time(builder, left, right, name, bits, signed)
    builder.remark(NAME, f"`{name}` by {divisor} needs no division")
    if not signed or builder.guessing or builder.bounds(left)[0] >= 0:
        quotient = floor_divide(builder, left, abs(divisor), bits, signed)
    else:
        size = floor_divide(builder, magnitude(builder, left, bits), abs(divisor), bits, False)
        negative = less(builder, left, ZERO, bits, signed)
        quotient = select(builder, scale(size, -1), size, negative, bits)
    if name == "rem":
        return add(left, quotient, -abs(divisor))
    return quotient if divisor > 0 else scale(quotient, -1)


def _divide_at_run_time(
    builder: Builder, left: Linear, right: Linear, name: str, bits: int, signed: bool
) -> Linear:
    (low, high), (least, most) = builder.bounds(left), builder.bounds(right)
    width, kind, known = bits, f"{'s' if signed else 'u'}{bits}", None
    if low >= 0 and least > 0:
        known = (0, high // least if name == "div" else min(high, most - 1))
        if bits == 64:
            width, kind = narrowest((0, max(high, most)))
    atom = builder.compute(f"{name}.{kind}" + BINARY, (left, right), (width, width), width, known)
    atom.recipe = Recipe(divide, (left, right), (name, bits, signed))
    return atom.value


def floor_divide(builder: Builder, value: Linear, divisor: int, bits: int, signed: bool) -> Linear:
    """floor(value / divisor) for an exact value, which only a power of two may find negative."""
    least, most = type_range(bits, signed)
    low, high = builder.bounds(value)
    if not builder.guessing:
        low, high = max(low, least), min(high, most)
    return _floor_divide(builder, value, divisor, (low, high))


def _quotient_again(builder: Builder, value: Linear, divisor: int) -> Linear:
    """The dividend was moved by multiples of the divisor, so for another index it may be negative."""
    low, high = builder.bounds(value)
    turns = min(low, 0) // divisor if divisor & divisor - 1 else 0
    known = low - turns * divisor, high - turns * divisor
    if not fits(*known, 64):
        raise Unsupported("an index may exceed 64 bits", builder.step.offset)
    return offset(_floor_divide(builder, offset(value, -turns * divisor), divisor, known), turns)


def _floor_divide(builder: Builder, value: Linear, divisor: int, known: Range) -> Linear:
    low, high = known
    if low // divisor == high // divisor:
        return constant(low // divisor)
    if divisor == 1:
        return value
    if smaller := _without_small_terms(builder, value, divisor):
        value, common = smaller
        return _floor_divide(builder, value, divisor // common, (low // common, high // common))
    # Multiples of the divisor come out whole, so that neighbouring indices share one division.
    whole = tuple([(atom, n // divisor) for atom, n in value.terms if n % divisor == 0])
    rest = Linear(tuple([term for term in value.terms if term[1] % divisor]), value.constant)
    if whole or not 0 <= value.constant < divisor:
        least, most = builder.bounds(rest) if whole else known
        turns = min(rest.constant, least) // divisor
        shifted = least - turns * divisor, most - turns * divisor
        if (whole or turns) and fits(*shifted, narrowest(known)[0]):
            rest = offset(rest, -turns * divisor)
            return add(Linear(whole, turns), _floor_divide(builder, rest, divisor, shifted))
    value = offset(value, -(value.constant % alignment(value.terms, divisor & -divisor)))
    return _quotient(builder, value, divisor, (low - low % gcd(divisor, 1 << 64), high)).value


def _without_small_terms(builder: Builder, value: Linear, divisor: int) -> tuple[Linear, int] | None:
    """Write the value as `common * result + small`, where `small < common` cannot carry."""
    common = divisor
    for _, coefficient in sorted(value.terms, key=lambda term: -abs(term[1])):
        common = gcd(common, coefficient)
        if common == 1:
            break
        small = tuple([term for term in value.terms if term[1] % common])
        low, high = builder.bounds(Linear(small, value.constant))
        if low // common == high // common:
            large = tuple([(atom, n // common) for atom, n in value.terms if n % common == 0])
            return Linear(large, low // common), common
    return None


def _quotient(builder: Builder, value: Linear, divisor: int, known: Range) -> Atom:
    bits, kind = narrowest(known)
    result = known[0] // divisor, known[1] // divisor

    def shifted(operand: Linear, amount: int, result: Range | None) -> Atom:
        inputs = (operand, constant(amount))
        return builder.compute(f"shr.{kind}" + BINARY, inputs, (bits, 32), bits, result)

    def high_half(factor: int, result: Range | None) -> Atom:
        inputs = (value, constant(factor))
        return builder.compute(f"mul.hi.u{bits}" + BINARY, inputs, (bits, bits), bits, result)

    if divisor & divisor - 1 == 0:
        atom = shifted(value, divisor.bit_length() - 1, result)
    else:
        factor, shift = reciprocal(divisor, known[1], bits)
        if factor >> bits:
            # The factor's top bit does not fit, so it is added apart, by way of an average.
            upper = high_half(factor - (1 << bits), None).value
            half = shifted(add(value, upper, -1), 1, None).value
            atom = shifted(add(half, upper), shift - 1, result)
        elif shift:
            atom = shifted(high_half(factor, None).value, shift, result)
        else:
            atom = high_half(factor, result)
    if atom.recipe is None:  # The kernel's own `mul.hi` may be a quotient only where our facts hold.
        atom.quotient = (value, divisor)
        atom.recipe = Recipe(_quotient_again, (value,), (divisor,))
    return atom


def reciprocal(divisor: int, most: int, bits: int) -> tuple[int, int]:
    """`factor, shift` with `x // divisor == x * factor >> (bits + shift)` for 0 <= x <= most."""
    shift = 0
    while True:
        power = 1 << bits + shift
        factor = -(-power // divisor)
        if (factor * divisor - power) * most < power:
            return factor, shift
        shift += 1


def high_product(builder: Builder, left: Linear, right: Linear, bits: int, signed: bool) -> Linear:
    """`mul.hi`, which is how a compiler has written its own divisions by constants."""
    left, right = exact(builder, left, bits, signed), exact(builder, right, bits, signed)
    corners = [one * other >> bits for one in builder.bounds(left) for other in builder.bounds(right)]
    if min(corners) == max(corners):
        return constant(corners[0])
    template = f"mul.hi.{'s' if signed else 'u'}{bits}" + BINARY
    atom = builder.compute(template, (left, right), (bits, bits), bits, (min(corners), max(corners)))
    atom.recipe = Recipe(high_product, (left, right), (bits, signed))
    return atom.value
