"""`mov`, `cvt`, and conversions of addresses."""

from collections.abc import Callable

import numpy as np

from kernelwright.ptx.interpreter import rounding
from kernelwright.ptx.interpreter.form import FLOATS, INTEGERS, Form, elements_of
from kernelwright.ptx.interpreter.instructions.floats import decoder, element_of, encoder, lanes_of, packed
from kernelwright.ptx.interpreter.instructions.integers import saturate
from kernelwright.ptx.interpreter.memory import WINDOW_SIZE, WINDOWS
from kernelwright.ptx.interpreter.values import Action, Array, Threads, Unsupported, dtype_of, unsigned
from kernelwright.ptx.syntax import TYPE_BITS, Symbol

_INTEGERS = ("u8", "s8", *INTEGERS)
_FLOATS = (*FLOATS, "tf32", "e4m3x2", "e5m2x2")
_PARTS = ("b8", "b16", "b32", "b64")
_TO_WHOLE = tuple(f"{direction}i" for direction in rounding.DIRECTIONS)


def _move(form: Form) -> Action:
    type, lanes = form.need(*TYPE_BITS), form.take("v2", "v4", "v8")
    destination, source = form.operands(2)
    counts = [len(elements_of(operand)) for operand in (destination, source)]
    if lanes:
        return _move_parts(form, [int(lanes[1])] * 2, [type, type])
    if counts == [1, 1] and type != "b128":
        write, read = form.writer(destination, type), form.reader(source, type)
        return lambda threads: write(threads, read(threads))
    parts = [f"b{TYPE_BITS[type] // count}" for count in counts]
    if any(part not in _PARTS for part in parts) or set(counts) - {1, 2, 4}:
        raise Unsupported(f"a `.{type}` cannot be split into {max(counts)}")
    return _move_parts(form, counts, parts)


def _move_parts(form: Form, counts: list[int], types: list[str]) -> Action:
    """Packing, unpacking and vector moves are all a copy of bytes."""
    destination, source = form.operands(2)
    writers = [form.writer(item, types[0]) for item in form.elements(destination, counts[0])]
    readers = [form.reader(item, types[1]) for item in form.elements(source, counts[1])]

    def run(threads: Threads) -> None:
        rows = np.stack(np.broadcast_arrays(*[read(threads) for read in readers]), axis=1)
        for write, column in zip(writers, rows.view(dtype_of(types[0])).T, strict=True):
            write(threads, column)

    return run


def _convert(form: Form) -> Action:
    if form.take("pack"):
        return _pack(form)
    result, source = form.need(*_INTEGERS, *_FLOATS), form.need(*_INTEGERS, *_FLOATS)
    if result in _FLOATS:
        return _to_float(form, result, source)
    if source in _FLOATS:
        return _to_integer(form, result, source)
    if form.take("sat"):
        return form.compute(lambda a: saturate(a, result), result, source)
    return form.compute(lambda a: a, result, source)


def _to_integer(form: Form, result: str, source: str) -> Action:
    if source not in rounding.FORMATS:
        raise Unsupported(f"`.{source}` holds two numbers")
    to_whole = rounding.TO_INTEGER[form.need(*_TO_WHOLE)[:2]]
    read, dtype = decoder(source, form.take("ftz") and source == "f32"), dtype_of(result)
    form.take("sat")  # The result is always clamped.
    limits = np.iinfo(dtype)
    top_bit = 1 << limits.bits - 1 if source == "f64" or limits.bits == 64 else 0
    for_nan = np.array([top_bit], f"u{dtype.itemsize}").view(dtype)

    def convert(bits: Array) -> Array:
        whole = np.maximum(to_whole(read(bits)), limits.min)
        clamped = np.where(whole >= float(limits.max), dtype.type(limits.max), whole.astype(dtype))
        return np.where(np.isnan(whole), for_nan, clamped)

    return form.compute(convert, result, source)


def _to_float(form: Form, result: str, source: str) -> Action:
    format, flushes, stays_finite = element_of(result), form.take("ftz"), form.take("satfinite")
    to_whole = form.take(*_TO_WHOLE)
    direction = form.take(*rounding.TO_INTEGER) or "rn"
    finish = encoder(form, format, direction, flushes and format == "f32")
    largest = rounding.FORMATS[format].largest

    def convert(value: Array) -> Array:
        if source in _INTEGERS:
            number = _from_integer(value, format, direction)
        else:
            number = decoder(element_of(source), flushes and source == "f32")(value)
        if to_whole:
            number = rounding.TO_INTEGER[to_whole[:2]](number)
        return finish(np.clip(number, -largest, largest) if stays_finite else number)

    if result.endswith("x2") and not source.endswith("x2"):
        return form.compute(lambda high, low: packed([convert(low), convert(high)]), result, source, source)
    if result.endswith("x2") != source.endswith("x2"):
        raise Unsupported(f"`.{source}` holds two numbers")
    return form.compute(lambda a: packed(list(map(convert, lanes_of(a, source)))), result, source)


def _from_integer(value: Array, format: str, direction: str) -> Array:
    if value.itemsize < 8:
        return value.astype(np.float64)
    high, low = (value >> 32).astype(np.float64) * 2.0**32, (value & 0xFFFFFFFF).astype(np.float64)
    return rounding.add(high, low, format, direction)


def _pack(form: Form) -> Action:
    form.need("sat")
    part = form.need("u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2")
    width = int(part[1:])
    lowest = -(1 << width - 1) if part[0] == "s" else 0
    sources = [form.need("s32"), "s32", *([form.need("b32")] if width < 16 else [])]

    def pack(high: Array, low: Array, rest: Array | int = 0) -> Array:
        a, b = (unsigned(np.clip(x, lowest, lowest + (1 << width) - 1)) % (1 << width) for x in (high, low))
        return b | a << width | rest << 2 * width

    return form.compute(pack, "u32", *sources)


def _space(form: Form) -> str:
    return form.need(*WINDOWS, "shared::cta", "param::entry").partition("::")[0]


def _convert_address(form: Form) -> Action:
    to_space, window, type = form.take("to"), WINDOWS[_space(form)], form.need("u64")
    destination, source = form.operands(2)
    if isinstance(source, Symbol) and not to_space:
        write = form.writer(destination, type)
        address = np.array([form.frame.address(source, generic=True) % 2**64], np.uint64)
        return lambda threads: write(threads, address)
    shift = np.uint64((-window if to_space else window) % 2**64)
    return form.compute(lambda a: a + shift, type, type)


def _test_space(form: Form) -> Action:
    space = _space(form)
    if space != "global":
        return form.compute(lambda a: a - WINDOWS[space] < WINDOW_SIZE, "pred", "u64")
    others = [start for start in WINDOWS.values() if start]
    return form.compute(
        lambda a: np.all([a - start >= WINDOW_SIZE for start in others], axis=0), "pred", "u64"
    )


COMPILERS: dict[str, Callable[[Form], Action]] = {
    "mov": _move,
    "cvt": _convert,
    "cvta": _convert_address,
    "isspacep": _test_space,
}
