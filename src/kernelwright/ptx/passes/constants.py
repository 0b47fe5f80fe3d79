"""Gives parameters and launch sizes their values, or their ranges where they are not known."""

from __future__ import annotations

from math import prod

from kernelwright.ptx.flow.opcodes import PURE
from kernelwright.ptx.launch import MAX_BLOCK, MAX_GRID
from kernelwright.ptx.specializer.assumptions import NOTHING_KNOWN, Assumptions, Place, Reliance
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.facts import Range
from kernelwright.ptx.ssa.values import (
    MIXED,
    PRIVATE,
    ZERO,
    Atom,
    Linear,
    add,
    alignment,
    constant,
    offset,
    origin_of,
    to_signed,
)
from kernelwright.ptx.syntax import Function, Variable

NAME = "constants"


class Inputs:
    """The values that a thread starts with. A pointer's origin is its index in `places`."""

    def __init__(self, builder: Builder, entry: Function, assumptions: Assumptions, widest: int) -> None:
        self.builder = builder
        self.entry = entry
        self.assumptions = assumptions
        self.widest = widest
        self.reliance = Reliance()
        self.places = list(assumptions.pointers)
        self.parameter_of: dict[Atom, int] = {}  # For the atoms that are addresses of parameters.
        self._atoms: dict[str, Atom] = {}

    def parameter(self, position: int, start: int, size: int) -> Linear:
        """A sum with these bytes of a parameter as its low bits."""
        name = self.entry.parameters[position].name
        bits = self.assumptions.values.get(position, NOTHING_KNOWN).read(start, size)
        if bits is not None:
            self.reliance.values[position, start, size] = bits
            shown = f"{bits:#x}" if "f" in self.entry.parameters[position].type else to_signed(bits, 8 * size)
            self.builder.remark(NAME, f"`{name}{f'+{start}' if start else ''}` is {shown}")
            return constant(to_signed(bits, 8 * size))
        if size == 8 and (position, start) in self.assumptions.pointers:
            return self._pointer((position, start))
        atom = self._load(position, start, size)
        if any(at == position and abs(start - first) < 8 for at, first in self.places):
            atom.origin = MIXED
        return atom.value

    def _pointer(self, place: Place) -> Linear:
        fact = self.assumptions.pointers[place]
        if fact.same_as is not None:
            self.reliance.equal[place] = fact.same_as
            return self._pointer(fact.same_as)
        atom = self._load(*place, 8)
        atom.origin, atom.pointer = self.places.index(place), True
        atom.multiple = min(fact.alignment, self.widest)
        if atom.multiple > 1:
            self.reliance.alignments[place] = atom.multiple
        return atom.value

    def _load(self, position: int, start: int, size: int) -> Atom:
        address = self.entry.parameters[position].name + (f"+{start}" if start else "")
        return self._read(f"ld.param.b{8 * size} {{0}}, [{address}]", max(16, 8 * size))

    def launch_register(self, name: str) -> Linear:
        stem, _, axis = name[1:].partition(".")
        is_size, index = stem[0] == "n", "xyz".index(axis)
        in_block = stem.endswith("tid")
        required = self.entry.sizes("reqntid") if in_block else None
        sizes = required or (self.assumptions.block if in_block else self.assumptions.grid)
        if sizes is None:
            most = (MAX_BLOCK if in_block else MAX_GRID)[index]
            if in_block and (declared := self.entry.sizes("maxntid")):
                most = max(1, min(most, prod(declared)))
            return self._read(f"mov.u32 {{0}}, {name}", 32, (1, most) if is_size else (0, most - 1)).value
        size = sizes[index]
        self.reliance.sizes[name if is_size else f"%n{name[1:]}"] = size
        self.builder.remark(NAME, f"`{name}` is {size if is_size else f'below {size}'}")
        if is_size or size <= 1:
            return constant(size) if is_size else ZERO
        return self._read(f"mov.u32 {{0}}, {name}", 32, (0, size - 1)).value

    def launch_atom(self, name: str) -> Atom | None:
        """The atom of a register such as `%tid.x`, if the kernel reads it and it is not constant."""
        return self._atoms.get(f"mov.u32 {{0}}, {name}")

    def hidden_zero(self) -> Linear:
        """A zero that ptxas does not know to be one."""
        size = self._read("mov.u32 {0}, %dynamic_smem_size", 32).value
        return self.builder.compute("shr.u32 {0}, {1}, 31", (size,), (32,), 32).value

    def symbol(self, variable: Variable, bits: int) -> Linear:
        atom = self._read(f"mov.u{bits} {{0}}, {variable.name}", bits)
        atom.origin = MIXED if variable.space == "global" else PRIVATE
        if variable.space == "global":
            atom.multiple = min(variable.alignment & -variable.alignment or 1, self.widest)
        elif variable in self.entry.parameters:
            self.parameter_of[atom] = self.entry.parameters.index(variable)
        return atom.value

    def to_global(self, address: Linear, bits: int) -> Linear:
        """`cvta.to.global`, which moves a buffer as a whole and so keeps offsets and alignment."""
        template = f"cvta.to.global.u{bits} {{0}}, {{1}}"
        origin = origin_of(address)
        base = next((atom.value for atom, _ in address.terms if atom.pointer and atom.origin == origin), None)
        residue = address.constant % alignment(address.terms, self.widest)
        converted = base or offset(address, -residue)
        if not converted.terms:
            converted = address
        atom = self.builder.compute(template, (converted,), (bits,), bits)
        atom.origin, atom.pointer = origin, base is not None
        atom.multiple = alignment(converted.terms, self.widest) if converted.terms else 1
        return add(add(address, converted, -1), atom.value)

    def _read(self, template: str, bits: int, known: Range | None = None) -> Atom:
        """Read at the start of the kernel, so that it is one value on every path."""
        if template not in self._atoms:
            builder = self.builder
            here, builder.block = builder.block, builder.entry
            self._atoms[template] = builder.atom(bits, known)
            builder.append(template, (), (), PURE).results = (self._atoms[template],)
            builder.block = here
        return self._atoms[template]
