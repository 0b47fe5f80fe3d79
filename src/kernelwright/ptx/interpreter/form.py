"""One instruction being compiled: its modifiers, and readers and writers of its operands."""

import re
from collections.abc import Callable, Container, Sequence

import numpy as np

from kernelwright.ptx.interpreter.machine import Frame, constant_bits
from kernelwright.ptx.interpreter.memory import WINDOWS
from kernelwright.ptx.interpreter.values import (
    Action,
    Array,
    Reader,
    Threads,
    Unsupported,
    Writer,
    dtype_of,
)
from kernelwright.ptx.syntax import (
    SINK,
    TYPE_BITS,
    Address,
    Compound,
    Float,
    Immediate,
    Instruction,
    Not,
    Operand,
    Pair,
    Register,
    Special,
    Symbol,
    Vector,
)

INTEGERS = ("u16", "u32", "u64", "s16", "s32", "s64")
BITS = ("b16", "b32", "b64")
FLOATS = ("f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64")

_COMPONENTS = {f".{letter}": index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)}


class Form:
    """A compiler takes each modifier that it honours. One that is left makes the instruction an error."""

    def __init__(self, frame: Frame, instruction: Instruction) -> None:
        self.frame = frame
        self.machine = frame.machine
        self.instruction = instruction
        self.opcode = instruction.opcode
        self.modifiers = list(instruction.modifiers)

    def take(self, *choices: str) -> str | None:
        """The first modifier that is one of the choices, if any."""
        for modifier in self.modifiers:
            if modifier in choices:
                self.modifiers.remove(modifier)
                return modifier
        return None

    def need(self, *choices: str) -> str:
        found = self.take(*choices)
        if found is None:
            raise Unsupported("it takes one of " + " ".join(f"`.{choice}`" for choice in choices))
        return found

    def drop(self, ignored: Container[str]) -> None:
        """Take the modifiers that change nothing here, such as `.L2::128B` by its first part."""
        self.modifiers = [word for word in self.modifiers if word.partition("::")[0] not in ignored]

    def operands(self, *counts: int) -> tuple[Operand, ...]:
        if len(self.instruction.operands) not in counts:
            raise Unsupported(f"it takes {' or '.join(map(str, counts))} operands")
        return self.instruction.operands

    def compute(self, function: Callable[..., Array], result: str, *sources: str) -> Action:
        """The usual shape: the first operand becomes a function of the others, of these types."""
        destination, *operands = self.operands(1 + len(sources))
        write = self.writer(destination, result)
        readers = [self.reader(operand, type) for operand, type in zip(operands, sources, strict=True)]
        if len(readers) == 2:
            first, second = readers
            return lambda threads: write(threads, function(first(threads), second(threads)))
        return lambda threads: write(threads, function(*[read(threads) for read in readers]))

    def reader(self, operand: Operand, type: str) -> Reader:
        """A register may be wider than the type, which then reads its low bits."""
        operand, dtype = _scalar(operand), dtype_of(type)
        if isinstance(operand, Not) and type == "pred":
            positive = self.reader(operand.register, type)
            return lambda threads: ~positive(threads)
        if isinstance(operand, (Register, Special)):
            array = self._array(operand, type)
            return array.view(dtype)[:: array.itemsize // dtype.itemsize].__getitem__
        if isinstance(operand, Compound) and (displaced := _displaced(operand)):
            base, step = self.reader(displaced[0], type), self.reader(displaced[1], type)
            if type in (*INTEGERS, *BITS):
                return lambda threads: base(threads) + step(threads)
        if isinstance(operand, Symbol):
            operand = Immediate(self.frame.address(operand, generic=False))
        if not isinstance(operand, (Immediate, Float)):
            raise Unsupported(f"`{operand}` is no `.{type}` value")
        constant = np.array([constant_bits(operand, type)], f"u{dtype.itemsize}").view(dtype)
        return lambda threads: constant

    def writer(self, operand: Operand, type: str) -> Writer:
        """Values are cut to the type, then extended as it is signed to fill a wider register."""
        operand, dtype = _scalar(operand), dtype_of(type)
        if operand == SINK:
            return lambda threads, values: None
        if not isinstance(operand, Register):
            raise Unsupported(f"`{operand}` is not a declared register")
        array = self._array(operand, type)
        if array.itemsize == dtype.itemsize:
            return array.view(dtype).__setitem__
        return lambda threads, values: array.__setitem__(threads, values.astype(dtype))

    def pair_writers(self, operand: Operand, type: str) -> tuple[Writer, Writer]:
        """Of `d|p`, where the predicate may be left out."""
        first, second = operand if isinstance(operand, Pair) else (operand, SINK)
        return self.writer(first, type), self.writer(second, "pred")

    def _array(self, register: Register | Special, type: str) -> Array:
        if isinstance(register, Special):
            array = self.machine.wave.special(register.name)
        else:
            array = self.frame.register(register)
        if (array.dtype == bool) != (type == "pred") or array.itemsize < dtype_of(type).itemsize:
            raise Unsupported(f"`{register}` cannot hold a `.{type}` value")
        return array

    def elements(self, operand: Operand, count: int) -> Sequence[Operand]:
        items = elements_of(operand)
        if len(items) != count:
            raise Unsupported(f"`{operand}` does not have {count} elements")
        return items

    def address(self, operand: Operand, space: str | None) -> Reader:
        """A reader of generic addresses."""
        if not isinstance(operand, Address):
            raise Unsupported(f"`{operand}` is not an address in brackets")
        base, offset = operand
        window = WINDOWS[space] if space else 0
        if not isinstance(base, Register):
            start = window + offset if base is None else self.frame.address(base, generic=True) + offset
            constant = np.array([start % 2**64], np.uint64)
            return lambda threads: constant
        if TYPE_BITS.get(base.type) == 64:
            read, shift = self.reader(base, "u64"), np.uint64((window + offset) % 2**64)
            return (lambda threads: read(threads) + shift) if shift else read
        read, short_offset = self.reader(base, "u32"), np.uint32(offset % 2**32)

        def widened(threads: Threads) -> Array:
            return (read(threads) + short_offset).astype(np.uint64) + np.uint64(window)

        return widened


def elements_of(operand: Operand) -> Sequence[Operand]:
    """The items of a vector, the components of a vector register, or the halves of a `.b128`."""
    if isinstance(operand, Vector):
        return operand.items
    if not isinstance(operand, Register) or not ("." in operand.type or operand.type == "b128"):
        return (operand,)
    lanes, _, element = ("v2.b64" if operand.type == "b128" else operand.type).partition(".")
    return [Register(f"{operand.name}.{index}", element) for index in range(int(lanes[1:]))]


def _displaced(operand: Compound) -> tuple[Register, Immediate] | None:
    """The parts of `register + 4`."""
    match operand.parts:
        case (Register() as register, str() as rest) if re.fullmatch(r"\s*\+\s*-?(0|[1-9]\d{0,18})", rest):
            return register, Immediate(int(rest.replace("+", "")))
    return None


def _scalar(operand: Operand) -> Operand:
    """Looks through `{a}` and `%v.x`."""
    if isinstance(operand, Vector) and len(operand.items) == 1:
        return operand.items[0]
    if isinstance(operand, Compound) and len(operand.parts) == 2:
        register, selector = operand.parts
        if isinstance(register, Register) and "." in register.type and isinstance(selector, str):
            components = elements_of(register)
            if _COMPONENTS.get(selector, len(components)) < len(components):
                return components[_COMPONENTS[selector]]
    return operand
