"""Numbers the registers and literals of an entry and of the functions inlined into it."""

from __future__ import annotations

from kernelwright.ptx.flow.program import Unsupported
from kernelwright.ptx.ssa.values import to_signed
from kernelwright.ptx.syntax import TYPE_BITS, Register


class Registers:
    def __init__(self) -> None:
        self.widths: list[int] = []
        self.literals: dict[int, int] = {}
        self.pinned: dict[int, Register] = {}
        self._by_value: dict[tuple[int, int], int] = {}

    def new(self, bits: int) -> int:
        self.widths.append(bits)
        return len(self.widths) - 1

    def literal(self, value: int, bits: int) -> int:
        """The register for a number that is read as so many bits."""
        number = self._by_value.get((value, bits))
        if number is None:
            number = self._by_value[value, bits] = self.new(max(bits, 16))
            self.literals[number] = to_signed(value, bits) if bits > 1 else value
        return number

    def sizes(self) -> dict[int, int]:
        """How many of the machine's registers each of ours takes."""
        return dict(enumerate(map(words, self.widths)))


def words(bits: int) -> int:
    """The machine's 32-bit registers that a value takes. Predicates have their own."""
    return (bits + 16) // 32


def width_of(register: Register, offset: int) -> int:
    bits = TYPE_BITS.get(register.type)
    if bits not in (1, 16, 32, 64):
        raise Unsupported(f"`{register.name}` is a register of type `.{register.type}`", offset)
    return bits
