"""The arrays that hold PTX values, and what goes wrong while computing them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelwright.ptx.syntax import TYPE_BITS

Array = NDArray[Any]
Threads = slice | Array
"""Some threads, as an index into a register: a range, or their numbers in ascending order."""

Reader = Callable[[Threads], Array]
"""An operand's value in each thread. A constant is an array of one element, which broadcasts."""

Writer = Callable[[Threads, Array], None]
Action = Callable[[Threads], None]

WARP_SIZE = 32
UNDEFINED_BYTE = 0xCD
"""Fills what a kernel has not written. Zeros would hide a missing initialisation."""


def dtype_of(type: str) -> np.dtype[Any]:
    """Integers as they are signed; every floating-point and packed type as its bits."""
    if type == "pred":
        return np.dtype(bool)
    is_signed = type in ("s8", "s16", "s32", "s64")
    return np.dtype(f"{'i' if is_signed else 'u'}{TYPE_BITS[type] // 8}")


def unsigned(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def choose(condition: Array, if_true: Array, if_false: Array) -> Array:
    return np.where(condition, if_true, if_false)


def as_index(numbers: Array) -> Threads:
    """A slice if the threads are neighbours, since it reads a register without a copy."""
    first, count = int(numbers[0]), len(numbers)
    return slice(first, first + count) if numbers[-1] == first + count - 1 else numbers


class Fault(Exception):
    """The kernel did what no GPU defines. The scheduler adds the line and the thread's coordinates."""

    def __init__(self, code: str, message: str, thread: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.thread = thread


class Unsupported(Exception):
    """The instruction in hand is not valid PTX, or the interpreter lacks it. Says which part."""
