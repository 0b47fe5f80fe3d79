"""Writes the access that replaces a merged group, with the packing that narrow elements need."""

from __future__ import annotations

from kernelwright.ptx.flow.decode import placeholders
from kernelwright.ptx.flow.opcodes import PURE
from kernelwright.ptx.flow.program import Access
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.graph import Op
from kernelwright.ptx.ssa.values import ZERO, Atom, Linear, offset, type_range


class Vectors:
    """`members` are always in the order of their addresses; `leader` is the one that stays put."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._words: dict[frozenset[Linear], Atom] = {}  # By the two values whose `or` is the word.

    @staticmethod
    def keeps_defaults(load: Op) -> bool:
        """Whether a vector can give a guarded load's registers the values they have where it is off."""
        return _fills_registers(load) and not any(value.terms for value in load.otherwise)

    def load(self, leader: Op, members: list[Op], width: int) -> tuple[list[Op], list[list[Op]]]:
        """The vector load, and what is left to do in the place of each member."""
        size = _access(leader).lane_size
        word = max(size, 4)
        lanes: list[Atom] = []
        defaults: list[Linear] = []
        parts: list[list[Op]] = []
        start = 0
        for member in members:
            parts.append([])
            for index, result in enumerate(member.results):
                if _fills_registers(member):
                    lanes.append(result)
                    defaults.append(member.otherwise[index] if member.otherwise else ZERO)
                else:
                    if start % word == 0:
                        lanes.append(self.builder.atom(8 * word))
                        defaults.append(ZERO)
                    parts[-1] += self._extract(member, lanes[-1], start % word, result)
                start += size
        self._note_words(members, lanes)
        op = self._vector(leader, members, width, ())
        op.results = tuple(lanes)
        op.otherwise = tuple(defaults) if leader.guard else ()
        op.template = f"ld.{_suffix(op)} {placeholders(0, len(lanes))}, [{{{len(lanes)}}}]"
        return [op], parts

    def store(self, leader: Op, members: list[Op], width: int) -> list[Op]:
        values = [value for member in members for value in member.inputs[1:]]
        size = _access(leader).lane_size
        ops: list[Op] = []
        while size < 4 and len(values) > 1:
            if _access(leader).lane_size == 2:
                template, bits = "mov.b32 {0}, {{{1}, {2}}}", 16
            else:
                template, bits = "prmt.b32 {0}, {1}, {2}, " + ("0x40" if size == 1 else "0x5410"), 32
            pairs = zip(values[::2], values[1::2], strict=True)
            packed = [_pure(leader, template, pair, bits, self.builder.atom(32)) for pair in pairs]
            ops += packed
            values, size = [op.results[0].value for op in packed], size * 2
        op = self._vector(leader, members, width, tuple(values))
        op.template = f"st.{_suffix(op)} [{{0}}], {placeholders(1, len(values))}"
        return [*ops, op]

    def without_repacking(self, ops: list[Op]) -> list[Op]:
        """LLVM joins two halves into a word when it doubts their alignment. We have that word."""
        for op in ops if self._words else ():
            if op.template.startswith("or.b32") and (word := self._words.get(frozenset(op.inputs))):
                op.template, op.inputs, op.widths = "", (word.value,), (32,)
        return ops

    def _note_words(self, members: list[Op], lanes: list[Atom]) -> None:
        if all(_access(member).type in ("u16", "b16") for member in members):
            halves = [result for member in members for result in member.results]
            for word, low, high in zip(lanes, halves[::2], halves[1::2], strict=True):
                if low.bits == 32:
                    self._words[frozenset((low.value, Linear(((high, 1 << 16),), 0)))] = word

    def _vector(self, leader: Op, members: list[Op], width: int, data: tuple[Linear, ...]) -> Op:
        access = _access(leader)
        size = min(max(access.lane_size, 4), width)
        is_uniform = all(
            _access(member).type == access.type and _fills_registers(member) for member in members
        )
        kind = access.type if is_uniform else f"b{8 * size}"
        address = offset(leader.inputs[0], members[0].inputs[0].constant - leader.inputs[0].constant)
        widths = (leader.widths[0], *[max(32, 8 * size)] * len(data))
        op = Op("", (address, *data), widths, leader.effect, leader.block, leader.facts, leader.step)
        op.guard = leader.guard
        op.access = access._replace(type=kind, lane_size=size, lanes=width // size)
        return op

    def _extract(self, member: Op, word: Atom, start: int, result: Atom) -> list[Op]:
        access = _access(member)
        size, signed = access.lane_size, access.type[0] == "s"
        if size == 4:
            kind = "s" if signed else "u"
            return [_pure(member, f"cvt.{kind}64.{kind}32 {{0}}, {{1}}", (word.value,), 32, result)]
        if size == 2 and result.bits == 16:
            op = _pure(member, "mov.b32 {{{0}, {1}}}, {2}", (word.value,), 32, result)
            other = self.builder.atom(16)
            op.results = (other, result) if start else (result, other)
            return [op]
        # Each nibble picks a byte: 4 is a zero byte, and 8 + n repeats the sign of byte n.
        filler = 8 + start + size - 1 if signed else 4
        selector = sum((start + at if at < size else filler) << 4 * at for at in range(4))
        field = self.builder.atom(32, type_range(8 * size, signed))
        return [
            _pure(member, f"prmt.b32 {{0}}, {{1}}, 0, {selector:#x}", (word.value,), 32, field),
            _pure(member, "", (field.value,), result.bits, result),
        ]


def _access(op: Op) -> Access:
    assert op.access
    return op.access


def _fills_registers(op: Op) -> bool:
    bits = 8 * _access(op).lane_size
    return bits >= 32 and all(result.bits == bits for result in op.results)


def _pure(place: Op, template: str, inputs: tuple[Linear, ...], bits: int, result: Atom) -> Op:
    op = Op(template, inputs, (bits,) * len(inputs), PURE, place.block, place.facts, place.step)
    op.results = (result,)
    return op


def _suffix(op: Op) -> str:
    access = _access(op)
    return ".".join((*access.qualifiers, *[f"v{access.lanes}"] * (access.lanes > 1), access.type))
