"""Floating-point formats, and arithmetic that rounds once, in any of PTX's four directions.

Formats narrower than double are computed in double. A sum that double cannot hold is rounded "to
odd", which keeps enough of it for the second rounding to give the correctly rounded result.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from kernelwright.ptx.interpreter.values import Array


class Format(NamedTuple):
    precision: int  # Bits of the significand, the hidden one included.
    least_exponent: int  # Of a normal number.
    largest: float
    nan: int  # The canonical NaN. Payloads are not carried through arithmetic.
    bits: int


FORMATS = {
    "e4m3": Format(4, -6, 448.0, 0x7F, 8),
    "e5m2": Format(3, -14, 57344.0, 0x7F, 8),
    "f16": Format(11, -14, 65504.0, 0x7FFF, 16),
    "bf16": Format(8, -126, (2 - 2.0**-7) * 2.0**127, 0x7FFF, 16),
    "tf32": Format(11, -126, (2 - 2.0**-10) * 2.0**127, 0x7FFFE000, 32),
    "f32": Format(24, -126, (2 - 2.0**-23) * 2.0**127, 0x7FFFFFFF, 32),
    "f64": Format(53, -1022, (2 - 2.0**-52) * 2.0**1023, 0xFFF8000000000000, 64),
}
DIRECTIONS = ("rn", "rz", "rm", "rp")
TO_INTEGER: dict[str, Callable[[Array], Array]] = {
    "rn": np.rint,
    "rz": np.trunc,
    "rm": np.floor,
    "rp": np.ceil,
    "rna": lambda x: np.trunc(x + np.copysign(0.5, x)),
}
# An e4m3 number times this has the same fields as a half.
_E4M3_SCALE = 2.0**-8


def decode(bits: Array, format: str) -> Array:
    """The numbers that these bits stand for, as doubles."""
    if format == "f64":
        return bits.view(np.float64)
    if format == "e4m3":
        half = (bits.astype(np.uint16) & 0x80) << 8 | (bits.astype(np.uint16) & 0x7F) << 7
        return np.where(bits & 0x7F == 0x7F, np.nan, decode(half, "f16") / _E4M3_SCALE)
    if format == "e5m2":
        return decode(bits.astype(np.uint16) << 8, "f16")
    if format == "bf16":
        return decode(bits.astype(np.uint32) << 16, "f32")
    if format == "tf32":
        return decode(bits & 0xFFFFE000, "f32")
    return bits.view(np.float16 if format == "f16" else np.float32).astype(np.float64)


def encode(values: Array, format: str, direction: str = "rn") -> Array:
    """The bits of doubles, rounded to a format."""
    if format != "f64" and (direction != "rn" or format not in ("f16", "f32")):
        values = _round(values, FORMATS[format], direction)
    if format == "e4m3":
        half = (values * _E4M3_SCALE).astype(np.float16).view(np.uint16)
        bits = (half >> 8 & 0x80 | half >> 7 & 0x7F).astype(np.uint8)
    elif format == "e5m2":
        bits = (values.astype(np.float16).view(np.uint16) >> 8).astype(np.uint8)
    elif format == "bf16":
        bits = (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    else:
        size = FORMATS[format].bits // 8
        bits = values.astype(f"f{size}").view(f"u{size}")
    bits[np.isnan(values)] = FORMATS[format].nan
    return bits


def _round(values: Array, format: Format, direction: str) -> Array:
    exponent = np.maximum(np.frexp(values)[1] - 1, format.least_exponent) - (format.precision - 1)
    scaled = np.ldexp(values, -exponent)
    rounded = np.ldexp(TO_INTEGER[direction](scaled), exponent)
    stays_finite = _rounds_inwards(values, direction) & np.isfinite(values)
    limit = np.copysign(np.where(stays_finite, format.largest, np.inf), values)
    return np.where(np.abs(rounded) > format.largest, limit, rounded)


def _rounds_inwards(values: Array, direction: str) -> Array:
    if direction in ("rm", "rp"):
        return np.not_equal(np.signbit(values), direction == "rm")
    return np.array([direction == "rz"])


def flush(values: Array, format: str) -> Array:
    """`.ftz`: subnormal numbers become zeros of their sign."""
    return np.where(np.abs(values) < 2.0 ** FORMATS[format].least_exponent, values * 0.0, values)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The nearest double to a + b, and what it misses."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _odd_sum(a: Array, b: Array) -> Array:
    total, error = _two_sum(a, b)
    is_even = total.view(np.uint64) & 1 == 0
    moves = is_even & (error != 0) & np.isfinite(total)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, error)), total)


def _redirect(nearest: Array, direction: str, excess: Callable[..., Fraction], *operands: Array) -> Array:
    """A double result in another direction. `excess(nearest, *operands)` has the sign of the error."""
    if direction == "rn":
        return nearest
    result = nearest.copy()
    columns = np.broadcast_arrays(nearest, *operands)
    inwards = np.broadcast_to(_rounds_inwards(nearest, direction), nearest.shape)
    for at in np.flatnonzero(np.isfinite(columns[1:]).all(axis=0) & ~np.isnan(nearest)):
        value = nearest[at]
        if np.isinf(value):
            result[at] = np.nextafter(value, 0) if inwards[at] else value
        elif error := excess(*(Fraction(column[at]) for column in columns)):
            is_outside = (error < 0) == np.signbit(value)
            if is_outside == inwards[at]:
                result[at] = np.nextafter(value, -np.inf if error > 0 else np.inf)
    return result


# Each of these returns doubles that `encode` rounds to the correct result in the same direction.


def add(a: Array, b: Array, format: str, direction: str) -> Array:
    if direction == "rm":  # The mirror image gives terms that cancel their -0.
        return -add(-a, -b, format, "rp")
    if format != "f64":
        return _odd_sum(a, b)
    return _redirect(a + b, direction, lambda r, x, y: r - (x + y), a, b)


def multiply(a: Array, b: Array, format: str, direction: str) -> Array:
    return a * b if format != "f64" else _redirect(a * b, direction, lambda r, x, y: r - x * y, a, b)


def divide(a: Array, b: Array, format: str, direction: str) -> Array:
    if format != "f64":
        return np.divide(a, b)
    divisor = np.where(b == 0, np.nan, b)  # Dividing by zero is exact, and no overflow.
    return _redirect(a / b, direction, lambda r, x, y: r - x / y, a, divisor)


def square_root(a: Array, format: str, direction: str) -> Array:
    return _redirect(np.sqrt(a), direction if format == "f64" else "rn", lambda r, x: r * r - x, a)


def fused(a: Array, b: Array, c: Array, format: str, direction: str) -> Array:
    if format != "f64":
        return add(a * b, c, format, direction)
    if direction == "rm":
        return -fused(-a, b, -c, format, "rp")
    return _redirect(_fused_double(a, b, c), direction, lambda r, x, y, z: r - (x * y + z), a, b, c)


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _fused_double(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's emulation, with exact fractions where it could overflow or underflow."""
    a, b, c = np.broadcast_arrays(a, b, c)
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product_error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, total_error = _two_sum(c, product)
    has_product = np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)
    result: Array = np.where(has_product, total + _odd_sum(total_error, product_error), total)
    result = np.where(has_product & np.isinf(c), c, result)
    is_extreme = np.abs(np.frexp(np.stack((a, b, c)))[1]).max(axis=0) > 400
    for at in np.flatnonzero(has_product & is_extreme & np.isfinite(c)):
        exact = Fraction(a[at]) * Fraction(b[at]) + Fraction(c[at])
        try:
            result[at] = float(exact)
        except OverflowError:
            result[at] = np.inf if exact > 0 else -np.inf
    return result
