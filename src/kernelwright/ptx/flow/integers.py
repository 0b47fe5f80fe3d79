"""Recognises the integer and predicate instructions whose meaning the passes know."""

from functools import lru_cache
from typing import NamedTuple

from kernelwright.ptx.flow.decode import LAUNCH_REGISTERS, Decoder
from kernelwright.ptx.flow.program import Step
from kernelwright.ptx.syntax import (
    TYPE_BITS,
    Float,
    Immediate,
    Instruction,
    Not,
    Operand,
    Register,
    Special,
    Symbol,
)

_INTEGERS = {f"{kind}{bits}" for kind in "bus" for bits in (16, 32, 64)}
_CONVERTED = {f"{kind}{bits}" for kind in "us" for bits in (8, 16, 32, 64)}
_RELATIONS = {"eq", "ne", "lt", "le", "gt", "ge"}
_UNSIGNED_RELATIONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_LOGIC = ("and", "or", "xor")

# The mnemonic without its type, and the type of the result and of each source:
# `t` is the instruction's type, `w` twice as wide, `n` a 32-bit count and `p` a predicate.
_FORMS = {
    **dict.fromkeys(("mov", "neg", "not", "abs", "cvta.to.global"), "tt"),
    **dict.fromkeys(("add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max", *_LOGIC), "ttt"),
    **dict.fromkeys(("shl", "shr"), "ttn"),
    "mad.lo": "tttt",
    "mul.wide": "wtt",
    "mad.wide": "wttw",
    "selp": "tttp",
    "bfe": "ttnn",
}
_ANY_TYPE = ("mov", "selp")
_ON_PREDICATES = ("mov", "not", *_LOGIC)


class _Form(NamedTuple):
    """What a mnemonic says. A compiler's output has few, so each is worked out once."""

    action: str
    kinds: tuple[str, ...]  # The type of the result and of each source.
    widths: tuple[int, ...]  # Of those types.
    bits: int
    signed: bool
    relation: str | None = None
    combination: str | None = None  # The `and`, `or` or `xor` of a `setp`.


def decode_integer(decoder: Decoder, instruction: Instruction) -> bool:
    """Add the steps of an instruction if it is one of ours, and say whether it was."""
    opcode, modifiers, operands, guard, _, _ = instruction
    form = _form(opcode, modifiers)
    if form is None:
        return opcode == "cvt" and _conversion(decoder, instruction)
    action, kinds, widths, bits, signed, relation, combination = form
    if len(kinds) != len(operands) or not isinstance(operands[0], Register):
        return False
    for place, operand in enumerate(operands):
        if type(operand) is Register:
            if TYPE_BITS.get(operand.type) != widths[place]:
                return False
        elif not _may_be(operand, kinds[place]):
            return False
    if action == "bfe" and not all(isinstance(item, Immediate) for item in operands[2:]):
        return False
    sources = tuple(map(decoder.source, operands[1:], kinds[1:]))
    step = Step(action, decoder.offset, (decoder.numbers[operands[0]],), sources, bits, relation)
    step.signed = signed
    if combination:
        compared, tested = step, decoder.registers.new(1)
        step = Step(combination, decoder.offset, compared.targets, (tested, sources[2]), 1)
        compared.targets, compared.sources = (tested,), sources[:2]
        decoder.add(compared)
    decoder.add(step, guard)
    return True


@lru_cache(maxsize=1024)
def _form(opcode: str, modifiers: tuple[str, ...]) -> _Form | None:
    kind = modifiers[-1] if modifiers else ""
    if opcode == "setp":
        return _comparison(modifiers) if kind in _INTEGERS else None
    action = ".".join((opcode, *modifiers[:-1]))
    is_moved = action in _ANY_TYPE and kind in ("f32", "f64")
    is_known = kind in _INTEGERS or is_moved or (kind == "pred" and action in _ON_PREDICATES)
    if action not in _FORMS or not is_known or (action == "bfe" and kind[0] != "u"):
        return None
    names = {"t": kind, "w": f"{kind[0]}{TYPE_BITS[kind] * 2}", "n": "u32", "p": "pred"}
    kinds = tuple([names[letter] for letter in _FORMS[action]])
    return _Form(action, kinds, _widths(kinds), TYPE_BITS[kind], kind[0] == "s")


def _widths(kinds: tuple[str, ...]) -> tuple[int, ...]:
    return tuple([TYPE_BITS.get(kind, 0) for kind in kinds])


def _comparison(modifiers: tuple[str, ...]) -> _Form | None:
    relation, kind = _UNSIGNED_RELATIONS.get(modifiers[0], modifiers[0]), modifiers[-1]
    combined = len(modifiers) == 3 and modifiers[1] in _LOGIC
    if relation not in _RELATIONS or len(modifiers) != 2 + combined:
        return None
    kinds = ("pred", kind, kind, "pred") if combined else ("pred", kind, kind)
    signed = kind[0] == "s" and modifiers[0] in _RELATIONS
    combination = modifiers[1] if combined else None
    return _Form("setp", kinds, _widths(kinds), TYPE_BITS[kind], signed, relation, combination)


def _may_be(operand: Operand, kind: str) -> bool:
    """Whether what is not a register can have this type."""
    if kind == "pred":
        return isinstance(operand, (Not, Immediate))
    if isinstance(operand, Special):
        return TYPE_BITS.get(kind) in (16, 32)
    return isinstance(operand, (Immediate, Float, Symbol))


def _conversion(decoder: Decoder, instruction: Instruction) -> bool:
    modifiers, operands = instruction.modifiers, instruction.operands
    if len(modifiers) != 2 or len(operands) != 2 or not _CONVERTED.issuperset(modifiers):
        return False
    target, source = operands
    if not isinstance(target, Register):
        return False
    # Either register may be wider than its type.
    for operand, kind in zip(operands, modifiers, strict=True):
        if isinstance(operand, Register):
            if TYPE_BITS.get(operand.type, 0) < TYPE_BITS[kind]:
                return False
        elif isinstance(operand, Special):
            if operand.name not in LAUNCH_REGISTERS:  # `cvt` may read a part of it, and `mov` may not.
                return False
        elif not isinstance(operand, Immediate):
            return False
    to_bits, from_bits = TYPE_BITS[modifiers[0]], TYPE_BITS[modifiers[1]]
    value = decoder.source(source, modifiers[1])
    if to_bits > from_bits:
        value = decoder.temporary("extend", to_bits, value, detail=(from_bits, modifiers[1][0] == "s"))
    bits = TYPE_BITS[target.type]
    step = Step("mov", decoder.offset, (decoder.numbers[target],), (value,), bits)
    if bits > to_bits:
        step.action, step.detail = "extend", (to_bits, modifiers[0][0] == "s")
    decoder.add(step, instruction.guard)
    return True
