"""Integer arithmetic. It wraps, unless a modifier says otherwise."""

from collections.abc import Callable

import numpy as np

from kernelwright.ptx.interpreter.form import INTEGERS, Form
from kernelwright.ptx.interpreter.values import Action, Array, Fault, Threads, dtype_of, unsigned
from kernelwright.ptx.syntax import TYPE_BITS

_PACKED = ("u16x2", "s16x2")


def saturate(values: Array, type: str) -> Array:
    """Integers of any type, clamped to the range of this one."""
    target, source = np.iinfo(dtype_of(type)), np.iinfo(values.dtype)
    clamped: Array = np.clip(values, max(target.min, source.min), min(target.max, source.max))
    return clamped.astype(dtype_of(type))


def _halves(function: Callable[..., Array], type: str) -> Callable[..., Array]:
    """The function itself, or for a packed type the function of each half."""
    if type not in _PACKED:
        return function
    half = dtype_of(type[:3])

    def both(*operands: Array) -> Array:
        low, high = (function(*[(value >> shift).astype(half) for value in operands]) for shift in (0, 16))
        return unsigned(low) | unsigned(high).astype(np.uint32) << 16

    return both


def _wide_type(type: str) -> str:
    return f"{type[0]}{2 * TYPE_BITS[type]}"


def _wide_product(a: Array, b: Array) -> Array:
    product: Array = np.multiply(a, b, dtype=f"{a.dtype.kind}{2 * a.itemsize}")
    return product


def _high_product(a: Array, b: Array) -> Array:
    if a.itemsize < 8:
        return (_wide_product(a, b) >> 8 * a.itemsize).astype(a.dtype)
    x, y, low = unsigned(a), unsigned(b), 0xFFFFFFFF
    middle = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32)
    high: Array = (x >> 32) * (y >> 32) + (middle >> 32) + ((middle & low) + (x & low) * (y >> 32) >> 32)
    return (high - y * (a < 0) - x * (b < 0)).view(a.dtype)


def _product(form: Form) -> tuple[Callable[[Array, Array], Array], str, str]:
    """The function, its operands' type and its result's."""
    if form.opcode.endswith("24"):
        type, shift = form.need("u32", "s32"), 16 if form.need("lo", "hi") == "hi" else 0
        return lambda a, b: (_wide_product(a << 8 >> 8, b << 8 >> 8) >> shift).astype(a.dtype), type, type
    half = form.take("lo", "hi", "wide")
    if half == "wide":
        type = form.need("u16", "u32", "s16", "s32")
        return _wide_product, type, _wide_type(type)
    type = form.need(*INTEGERS)
    return _high_product if half == "hi" else np.multiply, type, type


def _multiply(form: Form) -> Action:
    product, type, result = _product(form)
    return form.compute(product, result, type, type)


def _multiply_add(form: Form) -> Action:
    product, type, result = _product(form)
    if result == "s32" and form.take("sat"):
        return form.compute(
            lambda a, b, c: saturate(product(a, b).astype(np.int64) + c, result), result, type, type, result
        )
    if form.opcode == "madc" or "cc" in form.modifiers:
        return _with_carry(form, lambda a, b, c: (product(a, b), c), type, 3)
    return form.compute(lambda a, b, c: product(a, b) + c, result, type, type, result)


def _add(form: Form) -> Action:
    function: Callable[..., Array] = np.add if form.opcode.startswith("add") else np.subtract
    type = form.need(*INTEGERS, *_PACKED)
    if type == "s32" and form.take("sat"):
        return form.compute(lambda a, b: saturate(function(a, b, dtype=np.int64), type), type, type, type)
    if form.opcode.endswith("c") or "cc" in form.modifiers:
        return _with_carry(form, lambda a, b: (a, b), type, 2)
    return form.compute(_halves(function, type), type, type, type)


def _with_carry(form: Form, terms: Callable[..., tuple[Array, Array]], type: str, count: int) -> Action:
    """`addc`, `subc`, `madc`, and any of the three with `.cc`.

    As in ptxas's code, a subtraction adds the complement, so its flag means "no borrow". The ISA document
    has the opposite, which gives other results only where additions and subtractions share a chain.
    """
    destination, *sources = form.operands(1 + count)
    write, readers = form.writer(destination, type), [form.reader(source, type) for source in sources]
    flag, reads_flag, writes_flag = form.machine.carry, form.opcode.endswith("c"), form.take("cc")
    subtracts = form.opcode.startswith("sub")

    def run(threads: Threads) -> None:
        a, b = map(unsigned, terms(*[read(threads) for read in readers]))
        carry = flag[threads] if reads_flag else np.array([subtracts])
        result = a + (~b if subtracts else b) + carry
        overflows = (result < a) | ((result == a) & carry)
        write(threads, result)
        if writes_flag:
            flag[threads] = overflows

    return run


def _divide(form: Form) -> Action:
    """Signed division rounds towards zero. Dividing by zero sets every bit, with a warning."""
    type = form.need(*INTEGERS)
    destination, first, second = form.operands(3)
    write, dividend, divisor = (
        form.writer(destination, type),
        form.reader(first, type),
        form.reader(second, type),
    )
    machine, wants_quotient = form.machine, form.opcode == "div"

    def run(threads: Threads) -> None:
        a, b = dividend(threads), divisor(threads)
        if type[0] == "s":
            quotient = (unsigned(np.abs(a)) // unsigned(np.abs(b))).view(a.dtype)
            quotient = np.where((a < 0) != (b < 0), -quotient, quotient)
        else:
            quotient = a // b
        result = quotient if wants_quotient else a - quotient * b
        if not b.all():
            thread = machine.wave.numbers[threads][(b == 0).argmax()]
            message = "an integer is divided by zero, which gives a value that depends on the GPU"
            machine.remarks.append(Fault("division-by-zero", message, thread))
            result = np.where(b == 0, ~b, result)
        write(threads, result)

    return run


def _extreme(form: Form) -> Action:
    choose: Callable[..., Array] = np.minimum if form.opcode == "min" else np.maximum
    type = form.need(*INTEGERS, *_PACKED)
    if form.take("relu"):
        return form.compute(_halves(lambda a, b: np.maximum(choose(a, b), 0), type), type, type, type)
    return form.compute(_halves(choose, type), type, type, type)


def _sign(form: Form) -> Action:
    type = form.need("s16", "s32", "s64")
    return form.compute(np.abs if form.opcode == "abs" else np.negative, type, type)


def _absolute_difference(form: Form) -> Action:
    type = form.need(*INTEGERS)
    return form.compute(lambda a, b, c: c + np.where(a < b, b - a, a - b), type, type, type, type)


def _dot_product(form: Form) -> Action:
    types = form.need("u32", "s32"), form.need("u32", "s32")
    count = 4 if form.opcode == "dp4a" else 2
    first_byte = 2 if count == 2 and form.need("lo", "hi") == "hi" else 0

    def field(value: Array, index: int, width: int) -> Array:
        return unsigned(value << 32 - width * (index + 1) >> 32 - width)

    def dot(a: Array, b: Array, total: Array) -> Array:
        for index in range(count):
            total = total + field(a, index, 32 // count) * field(b, first_byte + index, 8)
        return total

    return form.compute(dot, "u32", *types, "u32")


COMPILERS: dict[str, Callable[[Form], Action]] = {
    **dict.fromkeys(("add", "addc", "sub", "subc"), _add),
    **dict.fromkeys(("mul", "mul24"), _multiply),
    **dict.fromkeys(("mad", "madc", "mad24"), _multiply_add),
    **dict.fromkeys(("div", "rem"), _divide),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("abs", "neg"), _sign),
    **dict.fromkeys(("dp4a", "dp2a"), _dot_product),
    "sad": _absolute_difference,
}
