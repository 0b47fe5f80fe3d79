"""Computes linear sums into registers, in 32 bits wherever their ranges allow."""

from __future__ import annotations

from kernelwright.ptx.flow.liveness import Use
from kernelwright.ptx.flow.registers import words
from kernelwright.ptx.ssa.facts import bounds
from kernelwright.ptx.ssa.graph import Block
from kernelwright.ptx.ssa.values import Atom, Linear, Terms, factor_out, fits, linear, to_signed, truncate

CLASSES = {1: "p", 16: "h", 32: "r", 64: "d"}
_MOST_DISPLACEMENT = (1 << 31) - 1


class RegisterFile:
    """Names registers as `%` + `prefix` + class + number, and appends instructions to `block`'s lines."""

    def __init__(self, prefix: str, blocks: list[Block]) -> None:
        self.prefix = prefix
        self.lines: dict[Block, list[str]] = {block: [] for block in blocks}
        self.uses: dict[Block, list[Use[str]]] = {block: [] for block in blocks}
        self.block = blocks[0]
        self._homes = _homes(blocks)
        self.facts = self.block.facts
        self._named: dict[int, list[str]] = {bits: [] for bits in CLASSES}
        self.names: dict[Atom, str] = {}
        self._computed: dict[tuple[Linear, int], list[tuple[Block, str]]] = {}

    def new(self, bits: int) -> str:
        named = self._named[bits]
        named.append(name := f"%{self.prefix}{CLASSES[bits]}{len(named) + 1}")
        return name

    def sizes(self) -> dict[str, int]:
        """How many of the machine's registers each of ours takes."""
        sizes: dict[str, int] = {}
        for bits, named in self._named.items():
            sizes |= dict.fromkeys(named, words(bits))
        return sizes

    def declarations(self) -> list[str]:
        return [
            f"\t.reg .{'pred' if bits == 1 else f'b{bits}'} %{self.prefix}{CLASSES[bits]}<{len(named) + 1}>;"
            for bits, named in self._named.items()
            if named
        ]

    def operand(self, value: Linear, bits: int) -> str:
        """A register or, for a constant, an integer literal."""
        if value.terms or bits == 1:
            return self.register(value, bits)
        return str(to_signed(value.constant, bits))

    def guard(self, predicate: Linear) -> str:
        atom, sign = predicate.terms[0]
        return f"@{'!' * (sign < 0)}{self.names[atom]}"

    def address(self, value: Linear, bits: int) -> tuple[str, int]:
        """A register and a displacement."""
        terms, displacement = value
        if not displacement or not terms or abs(displacement) > _MOST_DISPLACEMENT:
            return self.register(value, bits), 0
        return self.register(linear((terms, 0)), bits), displacement

    def register(self, value: Linear, bits: int) -> str:
        """A register with the low bits of the value."""
        terms, number = value
        if len(terms) == 1 and not number:
            atom, coefficient = terms[0]
            if coefficient == 1 and atom.bits == bits:
                return self.names[atom]
        if bits > 1 and (reduced := truncate(value, bits)) is not value:
            return self.register(reduced, bits)
        earlier = self._computed.setdefault((value, bits), [])
        for block, name in earlier[-4:]:
            if block.dominates(self.block):
                return name
        home = None if number else self._homes.get((terms, bits))
        if home and home is not self.block and home.dominates(self.block):
            here = self.block, self.facts
            self.block, self.facts = home, home.facts
            name = self.register(value, bits)
            self.block, self.facts = here
            return name
        opcode, *operands = self._instruction(value, bits)
        name = self.new(bits)
        self.lines[self.block].append(f"\t{opcode} {name}, {', '.join(operands)};")
        self.uses[self.block].append(((name,), operands))
        earlier.append((self.block, name))
        return name

    def _instruction(self, value: Linear, bits: int) -> tuple[str, ...]:
        terms, number = value
        if bits == 1:
            return ("not.pred", self.names[terms[0][0]]) if terms else ("mov.pred", str(number))
        if not terms:
            return f"mov.b{bits}", str(number)
        if number:
            if bits == 64 and (kind := self._narrow_type(value)):
                return f"cvt.{kind}64.{kind}32", self.register(value, 32)
            return f"add.s{bits}", self.register(Linear(terms, 0), bits), str(number)
        atom, coefficient = terms[-1]
        if len(terms) == 1 and coefficient == 1:
            kind = "s" if atom.low < 0 and atom.bits < bits else "u"
            return f"cvt.{kind}{bits}.{kind}{atom.bits}", self.names[atom]
        if bits == 64 and (widened := self._widened(terms)):
            return widened
        factor, reduced = factor_out(terms)
        if len(terms) == 1 or factor > 1:
            scaled = self.register(Linear(reduced, 0), bits)
            if factor > 0 and factor & factor - 1 == 0:
                return f"shl.b{bits}", scaled, str(factor.bit_length() - 1)
            return f"mul.lo.s{bits}", scaled, str(factor)
        if len(terms) == 2 and coefficient == 1:
            terms = terms[::-1]
            atom, coefficient = terms[-1]
        rest, last = self.register(Linear(terms[:-1], 0), bits), self.register(atom.value, bits)
        if coefficient in (1, -1):
            return f"{'add' if coefficient == 1 else 'sub'}.s{bits}", rest, last
        return f"mad.lo.s{bits}", last, str(coefficient), rest

    def _widened(self, terms: Terms) -> tuple[str, ...]:
        """One widening multiplication for as many terms as make a 32-bit index together."""
        narrow = tuple([term for term in terms if fits(term[0].low, term[0].high, 32)])
        for first in range(len(narrow)):
            factor, index = factor_out(narrow[first:])
            if factor < 0 and len(index) > 1:
                factor, index = -factor, tuple([(atom, -coefficient) for atom, coefficient in index])
            kind = self._narrow_type(Linear(index, 0))
            if not kind or abs(factor) > _MOST_DISPLACEMENT or (factor < 0 and kind == "u"):
                continue
            rest = tuple([term for term in terms if term not in narrow[first:]])
            if rest:  # ptxas makes one instruction of this pair, but up to four of a `mad.wide`.
                return "add.s64", *[self.register(Linear(part, 0), 64) for part in (rest, narrow[first:])]
            if factor == 1:
                return f"cvt.{kind}64.{kind}32", self.register(Linear(index, 0), 32)
            return f"mul.wide.{kind}32", self.register(Linear(index, 0), 32), str(factor)
        return ()

    def _narrow_type(self, value: Linear) -> str:
        """`s` or `u` if a 32-bit register of that kind can hold the value."""
        low, high = bounds(value, self.facts)
        return "" if not fits(low, high, 32) else "u" if high >> 31 > 0 else "s"


def _homes(blocks: list[Block]) -> dict[tuple[Terms, int], Block]:
    """For each sum that operations use, the last block that dominates them all, where it is computed once."""
    if len(blocks) == 1:
        return {}
    homes: dict[tuple[Terms, int], Block] = {}
    for block in blocks:
        for op in block.ops:
            for place, (terms, _) in enumerate(op.inputs):
                bits = op.widths[place]
                if not terms or (len(terms) == 1 and terms[0][1] == 1 and terms[0][0].bits == bits):
                    continue
                if (home := homes.setdefault((terms, bits), block)) is not block:
                    homes[terms, bits] = home.common_dominator(block)
    written = set(blocks)
    for key, home in homes.items():
        while home not in written:  # It only jumps.
            home = homes[key] = home.parent
    return homes
