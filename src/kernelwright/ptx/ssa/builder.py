"""Appends operations to blocks, and reuses a value that was already computed on every way here."""

from collections.abc import Hashable
from typing import NamedTuple

from kernelwright.ptx.flow.opcodes import PURE
from kernelwright.ptx.flow.program import Step
from kernelwright.ptx.ssa.facts import Range, bounds, no_facts
from kernelwright.ptx.ssa.graph import Block, Op
from kernelwright.ptx.ssa.values import MIXED, Atom, Linear, fits, type_range

FULL_RANGES = {bits: type_range(bits, signed=True) for bits in (1, 8, 16, 32, 64)}


class Remark(NamedTuple):
    """A rewrite that a pass made or refused, at an offset in the source."""

    name: str
    applied: bool
    offset: int
    message: str


class Builder:
    def __init__(self) -> None:
        self.entry = Block(None, no_facts())
        self.block = self.entry
        self.step = Step("", 0)  # The source instruction being translated.
        self.remarks: list[Remark] = []
        # Set while a loop's trip count is guessed, in code that is then thrown away.
        self.guessing = False
        self._atoms = 0
        self._computed: dict[Hashable, tuple[tuple[Atom, ...], ...]] = {}  # The latest first.
        self._survivors: set[Atom] = set()  # Of the atoms up to the number `_last_swept`.
        self._last_swept = 0

    def bounds(self, value: Linear) -> Range:
        return bounds(value, self.block.facts) if value.terms else (value.constant, value.constant)

    def remark(self, name: str, message: str, applied: bool = True) -> None:
        self.remarks.append(Remark(name, applied, self.step.offset, message))

    def atom(self, bits: int, known: Range | None = None) -> Atom:
        """A new atom. A range that its register cannot hold says nothing of the register."""
        self._atoms += 1
        low, high = known if known and fits(*known, bits) else FULL_RANGES[bits]
        return Atom(self._atoms, self.block, bits, low, high)

    def append(self, template: str, inputs: tuple[Linear, ...], widths: tuple[int, ...], effect: str) -> Op:
        block = self.block
        op = Op(template, inputs, widths, effect, block, block.facts, self.step)
        block.ops.append(op)
        return op

    def duplicate(self, op: Op, reads: tuple[Linear, ...]) -> Op:
        """The same operation with new results, on other values in the place of `op.reads()`."""
        count, self.step = len(op.inputs), op.step
        twin = self.append(op.template, reads[:count], op.widths, op.effect)
        twin.access, twin.immediates = op.access, op.immediates
        if reads[count:]:
            twin.guard, twin.otherwise = reads[count], reads[count + 1 :]
        twin.results = tuple([self.atom(atom.bits, (atom.low, atom.high)) for atom in op.results])
        for atom, original in zip(twin.results, op.results, strict=True):
            atom.is_data, atom.origin = original.is_data, original.origin
        return twin

    def recall(self, key: Hashable) -> tuple[Atom, ...]:
        """The results remembered under `key` in a block that dominates this one, or none."""
        for results in self._computed.get(key, ()):
            is_gone = results[0].number <= self._last_swept and self._survivors.isdisjoint(results)
            if not is_gone and results[0].block.dominates(self.block):
                return results
        return ()

    def remember(self, key: Hashable, results: tuple[Atom, ...]) -> None:
        self._computed[key] = (results, *self._computed.get(key, ())[:7])

    def forget_all_but(self, atoms: set[Atom]) -> None:
        """The operations that gave the other results are gone, so those must be computed anew."""
        self._survivors, self._last_swept = atoms, self._atoms

    def compute(
        self,
        template: str,
        inputs: tuple[Linear, ...],
        widths: tuple[int, ...],
        bits: int,
        known: Range | None = None,
    ) -> Atom:
        """The result of an integer instruction of our own making, or of a copy."""
        key = (template, inputs, bits, known and known[0] < 0)
        if key in self._computed and (found := self.recall(key)):
            return found[0]
        op = self.append(template, inputs, widths, PURE)
        op.immediates = True
        results = op.results = (self.atom(bits, known),)
        inherit(results, inputs)
        self.remember(key, results)
        return results[0]


def inherit(results: tuple[Atom, ...], inputs: tuple[Linear, ...]) -> None:
    """Whatever is computed from data is data, and from a pointer may be any pointer."""
    is_data = from_pointer = False
    is_foreseeable = True
    for value in inputs:
        for atom, _ in value.terms:
            is_data = is_data or atom.is_data
            is_foreseeable = is_foreseeable and atom.is_foreseeable
            from_pointer = from_pointer or atom.origin is not None
    for result in results:
        result.is_data, result.is_foreseeable = is_data, is_foreseeable
        if from_pointer and result.bits > 1:
            result.origin = MIXED
