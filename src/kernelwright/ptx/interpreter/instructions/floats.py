"""Floating-point arithmetic. Each instruction rounds once, and none is fused with another.

An `.approx` instruction gives the double-precision result, rounded: within the GPU's error bound,
but not always the GPU's bits.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from kernelwright.ptx.interpreter import rounding
from kernelwright.ptx.interpreter.form import FLOATS, Form
from kernelwright.ptx.interpreter.rounding import DIRECTIONS, FORMATS, decode, encode, flush
from kernelwright.ptx.interpreter.values import Action, Array

Function = Callable[..., Array]

# With the number of operands. Each takes doubles, a format and a direction.
_EXACT: dict[str, tuple[int, Function]] = {
    "add": (2, rounding.add),
    "sub": (2, lambda a, b, *how: rounding.add(a, -b, *how)),
    "mul": (2, rounding.multiply),
    "div": (2, rounding.divide),
    "fma": (3, rounding.fused),
    "mad": (3, rounding.fused),
    "rcp": (1, lambda a, *how: rounding.divide(np.ones(1), a, *how)),
    "sqrt": (1, rounding.square_root),
}
_NATIVE: dict[str, Function] = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
_APPROXIMATE: dict[str, Function] = {
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}
_HIGH_WORD = 0xFFFFFFFF << 32


def element_of(type: str) -> str:
    return type.removesuffix("x2")


def lanes_of(bits: Array, type: str) -> list[Array]:
    """The bits of each number in a value, the low one first."""
    if not type.endswith("x2"):
        return [bits]
    half = f"u{bits.itemsize // 2}"
    return [bits.astype(half), (bits >> 4 * bits.itemsize).astype(half)]


def packed(lanes: list[Array]) -> Array:
    if len(lanes) == 1:
        return lanes[0]
    low, high = lanes
    return low | high.astype(f"u{2 * high.itemsize}") << 8 * high.itemsize


def per_lane(function: Function, type: str) -> Function:
    """A function of one number's bits, applied to each number of a packed type."""
    if not type.endswith("x2"):
        return function
    return lambda *values: packed(list(map(function, *(lanes_of(value, type) for value in values))))


def decoder(format: str, flushes: object) -> Callable[[Array], Array]:
    if flushes:
        return lambda bits: flush(decode(bits, format), format)
    return lambda bits: decode(bits, format)


def encoder(form: Form, format: str, direction: str, flushes: object) -> Callable[[Array], Array]:
    """Rounds doubles to a format. Takes and honours the instruction's `.sat` or `.relu`."""
    clamp = form.take("sat", "relu")

    def finish(values: Array) -> Array:
        if clamp == "sat":
            values = np.where(values > 0, np.minimum(values, 1.0), 0.0)
        elif clamp == "relu":
            values = np.where(values <= 0, 0.0, values)
        bits = encode(values, format, direction)
        return encode(flush(decode(bits, format), format), format) if flushes else bits

    return finish


def _numeric(form: Form, function: Function, count: int, type: str, direction: str = "rn") -> Action:
    """An instruction that is a function of doubles."""
    flushes = form.take("ftz")
    read, finish = decoder(element_of(type), flushes), encoder(form, element_of(type), direction, flushes)
    return form.compute(
        per_lane(lambda *bits: finish(function(*map(read, bits))), type), type, *[type] * count
    )


def _native(function: Function, type: str) -> Function:
    dtype, nan = np.dtype(np.float32 if type == "f32" else np.float64), FORMATS[type].nan

    def compute(a: Array, b: Array) -> Array:
        result = function(a.view(dtype), b.view(dtype))
        bits = result.view(a.dtype)
        bits[np.isnan(result)] = nan
        return bits

    return compute


def _arithmetic(form: Form) -> Action:
    (count, function), type = _EXACT[form.opcode], form.need(*FLOATS)
    if form.opcode == "rcp" and type == "f64" and form.take("approx"):
        return _coarse(form, np.reciprocal)
    if form.opcode in ("div", "rcp", "sqrt") and type == "f32" and form.take("approx", "full"):
        direction = "rn"
    else:
        direction = form.take(*DIRECTIONS) or "rn"
    if form.opcode in _NATIVE and type in ("f32", "f64") and direction == "rn" and not form.modifiers:
        return form.compute(_native(_NATIVE[form.opcode], type), type, type, type)
    format = element_of(type)
    return _numeric(form, lambda *values: function(*values, format, direction), count, type, direction)


def _approximation(form: Form) -> Action:
    form.need("approx")
    type = form.need(*FLOATS)
    if type == "f64" and "ftz" in form.modifiers:
        return _coarse(form, _APPROXIMATE[form.opcode])
    return _numeric(form, _APPROXIMATE[form.opcode], 1, type)


def _coarse(form: Form, function: Function) -> Action:
    """`.approx.ftz.f64` sees and gives only the high word of a double."""
    form.need("ftz")

    def compute(bits: Array) -> Array:
        result = flush(function(flush(decode(bits & _HIGH_WORD, "f64"), "f64")), "f64")
        return np.where(np.isnan(result), np.uint64(0x7FFFFFFF << 32), encode(result, "f64") & _HIGH_WORD)

    return form.compute(compute, "f64", "f64")


def _sign(form: Form) -> Action:
    type = form.need(*FLOATS)
    if "ftz" in form.modifiers:
        return _numeric(form, np.abs if form.opcode == "abs" else np.negative, 1, type)
    sign = 1 << FORMATS[element_of(type)].bits - 1
    if form.opcode == "copysign":
        return form.compute(lambda a, b: a & sign | b & sign - 1, type, type, type)
    change: Function = (lambda a: a & sign - 1) if form.opcode == "abs" else (lambda a: a ^ sign)
    return form.compute(per_lane(change, type), type, type)


def extreme(a: Array, b: Array, is_minimum: bool, keeps_nan: object = False) -> Array:
    """Of doubles. -0 is less than +0, and a NaN loses to a number unless `keeps_nan`."""
    is_less = (a < b) | ((a == b) & np.signbit(a))
    result = np.where(is_less == is_minimum, a, b)
    if keeps_nan:
        return np.where(np.isnan(a) | np.isnan(b), np.nan, result)
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, result))


def _extreme(form: Form) -> Action:
    type, is_minimum = form.need(*FLOATS), form.opcode == "min"
    keeps_nan, mixes_signs, by_magnitude = form.take("NaN"), form.take("xorsign"), form.take("abs")

    def choose(*values: Array) -> Array:
        compared = [np.abs(value) for value in values] if by_magnitude else values
        result = reduce(lambda a, b: extreme(a, b, is_minimum, keeps_nan), compared)
        return (
            np.where(np.signbit(values[0]) != np.signbit(values[1]), -result, result)
            if mixes_signs
            else result
        )

    return _numeric(form, choose, len(form.operands(3, 4)) - 1, type)


def _classify(form: Form) -> Action:
    type = form.need("f32", "f64")
    smallest = 2.0 ** FORMATS[type].least_exponent
    tests: dict[str, Function] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda a: ~np.isnan(a),
        "notanumber": np.isnan,
        "normal": lambda a: np.isfinite(a) & ((np.abs(a) >= smallest) | (a == 0)),
        "subnormal": lambda a: (np.abs(a) < smallest) & (a != 0),
    }
    test = tests[form.need(*tests)]
    return form.compute(lambda bits: test(decode(bits, type)), "pred", type)


COMPILERS: dict[str, Callable[[Form], Action]] = {
    **dict.fromkeys(_EXACT, _arithmetic),
    **dict.fromkeys(_APPROXIMATE, _approximation),
    **dict.fromkeys(("abs", "neg", "copysign"), _sign),
    **dict.fromkeys(("min", "max"), _extreme),
    "testp": _classify,
}
