"""Logic, shifts and bit fields. NumPy, like PTX, shifts everything out when the count is too large."""

from collections.abc import Callable

import numpy as np

from kernelwright.ptx.interpreter.form import BITS, INTEGERS, Form
from kernelwright.ptx.interpreter.values import Action, Array, Unsupported, unsigned
from kernelwright.ptx.syntax import Immediate

LOGIC: dict[str, np.ufunc] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}

_WORDS = ("u32", "u64", "s32", "s64")
_NOT_FOUND = 0xFFFFFFFF
# What each mode of `prmt` means, as the general form's selector, for each value of its low two bits.
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _logic(form: Form) -> Action:
    type = form.need("pred", *BITS)
    if form.opcode == "not":
        return form.compute(np.invert, type, type)
    if form.opcode == "cnot":
        return form.compute(lambda a: a == 0, type, type)
    return form.compute(LOGIC[form.opcode], type, type, type)


def _three_way_logic(form: Form) -> Action:
    type, table = form.need("b32"), form.operands(5)[-1]
    if not isinstance(table, Immediate):
        raise Unsupported("its table is not a constant")

    def look_up(a: Array, b: Array, c: Array, _: Array) -> Array:
        result = np.zeros(1, np.uint32)
        for row in range(8):
            if table.value >> row & 1:
                result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        return result

    return form.compute(look_up, type, type, type, type, type)


def _count_for(value: Array, count: Array) -> Array:
    """A 32-bit shift count in the type of what it shifts."""
    return np.minimum(count, 64).astype(value.dtype)


def _shift(form: Form) -> Action:
    shift = np.left_shift if form.opcode == "shl" else np.right_shift
    type = form.need(*BITS, *INTEGERS)
    return form.compute(lambda a, count: shift(a, _count_for(a, count)), type, type, "u32")


def _limited(form: Form) -> Callable[[Array], Array]:
    """How `.clamp` or `.wrap` brings a count into the range of a 32-bit word."""
    if form.need("clamp", "wrap") == "clamp":
        return lambda count: np.minimum(count, 32)
    return lambda count: count & 31


def _funnel_shift(form: Form) -> Action:
    is_left, limit, type = form.need("l", "r") == "l", _limited(form), form.need("b32")

    def shift(low: Array, high: Array, count: Array) -> Array:
        right = 32 - limit(count) if is_left else limit(count)
        return low >> right | high << 32 - right

    return form.compute(shift, type, type, type, "u32")


def _bit_length(value: Array) -> Array:
    for shift in (1, 2, 4, 8, 16, 32):
        value = value | value >> shift
    return np.bitwise_count(value).astype(np.uint32)


def _count(form: Form) -> Action:
    type = form.need("b32", "b64")
    if form.opcode == "popc":
        return form.compute(np.bitwise_count, "u32", type)
    return form.compute(lambda a: 8 * a.itemsize - _bit_length(a), "u32", type)


def _find_top_bit(form: Form) -> Action:
    wants_shift, type = form.take("shiftamt"), form.need(*_WORDS)

    def find(a: Array) -> Array:
        length = _bit_length(unsigned(np.where(a < 0, ~a, a)))
        return np.where(length == 0, _NOT_FOUND, 8 * a.itemsize - length if wants_shift else length - 1)

    return form.compute(find, "u32", type)


def _find_nth_bit(form: Form) -> Action:
    def find(mask: Array, base: Array, offset: Array) -> Array:
        result = np.where((offset == 0) & (mask >> base & 1 == 1), base, _NOT_FOUND)
        remaining = np.abs(offset.astype(np.int64))
        for distance in range(32):
            position = np.where(offset > 0, base + distance, base - distance)
            is_set = mask >> position & 1 == 1
            remaining = remaining - is_set
            result = np.where(is_set & (remaining == 0), position, result)
        return result

    return form.compute(find, form.need("b32"), "b32", "u32", "s32")


def _reverse(form: Form) -> Action:
    def reverse(a: Array) -> Array:
        bits = np.unpackbits(a.byteswap().view(np.uint8))
        return np.packbits(bits, bitorder="little").view(a.dtype)

    type = form.need("b32", "b64")
    return form.compute(reverse, type, type)


def _extend(value: Array, length: Array) -> Array:
    """The low `length` bits, extended as the value's type is signed."""
    width = 8 * value.itemsize
    spare = (width - np.minimum(length, width)).astype(value.dtype)
    return value << spare >> spare


def _extract(form: Form) -> Action:
    def extract(a: Array, start: Array, length: Array) -> Array:
        return _extend(a >> _count_for(a, start & 0xFF), length & 0xFF)

    type = form.need(*_WORDS)
    return form.compute(extract, type, type, "u32", "u32")


def _insert(form: Form) -> Action:
    def insert(field: Array, target: Array, start: Array, length: Array) -> Array:
        shift = _count_for(field, start & 0xFF)
        mask = _extend(~np.zeros(1, field.dtype), length & 0xFF) << shift
        return target & ~mask | field << shift & mask

    type = form.need("b32", "b64")
    return form.compute(insert, type, type, type, "u32", "u32")


def _sign_extend(form: Form) -> Action:
    limit, type = _limited(form), form.need("u32", "s32")
    return form.compute(lambda a, length: _extend(a, limit(length)), type, type, "u32")


def _mask(form: Form) -> Action:
    limit, ones = _limited(form), np.array([0xFFFFFFFF], np.uint32)
    return form.compute(
        lambda start, length: _extend(ones, limit(length)) << limit(start), form.need("b32"), "u32", "u32"
    )


def _permute(form: Form) -> Action:
    mode, type = form.take(*_PERMUTATIONS), form.need("b32")

    def permute(low: Array, high: Array, selector: Array) -> Array:
        if mode:
            selector = np.array(_PERMUTATIONS[mode], np.uint32)[selector & 3]
        source = high.astype(np.uint64) << 32 | low
        result = np.zeros(1, np.uint64)
        for index in range(4):
            choice = selector >> 4 * index
            byte = source >> 8 * (choice & 7) & 0xFF
            result = result | np.where(choice & 8, (byte >> 7) * 0xFF, byte) << 8 * index
        return result

    return form.compute(permute, type, type, type, type)


COMPILERS: dict[str, Callable[[Form], Action]] = {
    **dict.fromkeys(("and", "or", "xor", "not", "cnot"), _logic),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("popc", "clz"), _count),
    "lop3": _three_way_logic,
    "shf": _funnel_shift,
    "bfind": _find_top_bit,
    "fns": _find_nth_bit,
    "brev": _reverse,
    "bfe": _extract,
    "bfi": _insert,
    "szext": _sign_extend,
    "bmsk": _mask,
    "prmt": _permute,
}
