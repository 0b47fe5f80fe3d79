"""The contents of a launch's buffers before the kernel runs."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from kernelwright.core.diagnostics import InputError, UsageError, did_you_mean, error
from kernelwright.ptx.interpreter import rounding
from kernelwright.ptx.interpreter.memory import MAX_BYTES
from kernelwright.ptx.interpreter.values import Array
from kernelwright.ptx.launch import Buffer, Launch

_FORMATS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
_CHUNK = 1 << 14
_DEFAULT_INTEGERS = (0, 100)
_DEFAULT_FLOATS = (-1.0, 1.0)


def storage_dtype(buffer: Buffer) -> np.dtype[Any]:
    """NumPy has no bfloat16, so such a buffer is an array of its bits."""
    return np.dtype("uint16" if buffer.dtype == "bfloat16" else buffer.dtype)


def numbers_of(buffer: Buffer, contents: Array) -> Array:
    with np.errstate(all="ignore"):
        return rounding.decode(contents, "bf16") if buffer.dtype == "bfloat16" else contents


def initial_contents(
    launch: Launch, seed: int = 0, given: Mapping[str, Any] | None = None
) -> dict[str, Array]:
    """Each buffer's data depends on the seed and on its own description alone."""
    given = given or {}
    for name in given.keys() - launch.buffers.keys():
        advice = did_you_mean(name, launch.buffers)
        raise UsageError(f"the launch has no buffer `{name}`" + (f"; {advice}" if advice else ""))
    if seed < 0:
        raise UsageError("the seed cannot be negative")
    if sum(buffer.size for buffer in launch.buffers.values()) > MAX_BYTES // 4:
        message = f"the interpreter takes at most {MAX_BYTES >> 32} GiB of buffers"
        raise InputError(error("limit-exceeded", message, launch.span("buffers")))
    with np.errstate(all="ignore"):
        return {
            name: _checked(buffer, np.asarray(given[name])) if name in given else _generated(buffer, seed)
            for name, buffer in launch.buffers.items()
        }


def _from_floats(buffer: Buffer, values: Array) -> Array:
    bits = rounding.encode(values.reshape(-1).astype(np.float64), _FORMATS[buffer.dtype])
    return bits.view(storage_dtype(buffer)).reshape(buffer.shape)


def _checked(buffer: Buffer, array: Array) -> Array:
    takes_floats = buffer.dtype == "bfloat16" and array.dtype.kind == "f"
    if array.shape != buffer.shape or not (takes_floats or array.dtype == storage_dtype(buffer)):
        described = f"{buffer.dtype} {list(buffer.shape)}"
        raise UsageError(
            f"buffer `{buffer.name}` is {described}, but its data is {array.dtype} {list(array.shape)}"
        )
    return _from_floats(buffer, array) if takes_floats else array.copy(order="C")


def _generated(buffer: Buffer, seed: int) -> Array:
    dtype, is_float = storage_dtype(buffer), buffer.dtype in _FORMATS
    if buffer.values is not None:
        if is_float:
            return _from_floats(buffer, np.array(buffer.values, np.float64))
        return np.array(buffer.values, dtype).reshape(buffer.shape)
    if buffer.role == "out" and buffer.range is None:
        return np.zeros(buffer.shape, dtype)
    random = np.random.default_rng([seed, zlib.crc32(buffer.name.encode(errors="replace"))])
    if not is_float:
        low, high = buffer.range or ((0, 2) if buffer.dtype == "bool" else _DEFAULT_INTEGERS)
        return np.asarray(random.integers(int(low), int(high), buffer.shape, dtype))
    # Rounded down, so that no value reaches the end of the range.
    low, high = buffer.range or _DEFAULT_FLOATS
    contents = np.empty(buffer.shape, dtype)
    for start in range(0, contents.size, _CHUNK):
        part = contents.reshape(-1)[start : start + _CHUNK]
        part[:] = rounding.encode(random.uniform(low, high, len(part)), _FORMATS[buffer.dtype], "rm").view(
            dtype
        )
    return contents
