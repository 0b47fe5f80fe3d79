"""Numbers the registers and literals of an entry and of the functions inlined into it."""

from __future__ import annotations

from kernelwright.ptx.flow.program import Unsupported
from kernelwright.ptx.syntax import TYPE_BITS, Register


class Registers:
    def __init__(self) -> None:
        self.widths: list[int] = []
        self.literals: dict[int, int] = {}
        self.pinned: dict[int, Register] = {}
        self._by_value: dict[int, int] = {}

    def new(self, bits: int) -> int:
        self.widths.append(bits)
        return len(self.widths) - 1

    def literal(self, value: int) -> int:
        if value not in self._by_value:
            self._by_value[value] = self.new(64)
            self.literals[self._by_value[value]] = value
        return self._by_value[value]


def width_of(register: Register, offset: int) -> int:
    bits = TYPE_BITS.get(register.type)
    if bits not in (1, 16, 32, 64):
        raise Unsupported(f"`{register.name}` is a register of type `.{register.type}`", offset)
    return bits
