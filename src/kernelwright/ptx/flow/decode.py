"""Turns the instructions of one function into steps."""

from __future__ import annotations

from collections.abc import Callable

from kernelwright.ptx.flow import opcodes
from kernelwright.ptx.flow.program import Access, Step, Unsupported
from kernelwright.ptx.flow.registers import Registers, width_of
from kernelwright.ptx.ssa.values import to_signed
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
    Variable,
    Vector,
    registers_in,
)

LAUNCH_REGISTERS = frozenset(
    f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"
)
_STEADY_REGISTERS = ("%lanemask_", "%laneid", "%dynamic_smem_size", "%total_smem_size")
_VECTORS = ("v2", "v4", "v8")


class Decoder:
    """Appends to `steps`. `variable` finds the declaration of a name, if it is a variable's."""

    def __init__(self, registers: Registers, variable: Callable[[str], Variable | None]) -> None:
        self.registers = registers
        self.variable = variable
        self.steps: list[Step] = []
        self.numbers: dict[Register, int] = {}
        self.offset = 0
        self.location = ""

    def add(self, step: Step, guard: Register | Not | None = None) -> Step:
        if guard is not None:
            step.guard = self.source(guard, "pred")
        step.location = self.location
        self.steps.append(step)
        return step

    def number(self, register: Register) -> int:
        if register not in self.numbers:
            self.numbers[register] = self.registers.new(width_of(register, self.offset))
        return self.numbers[register]

    def temporary(self, action: str, bits: int, *sources: int, detail: object = None) -> int:
        target = self.registers.new(bits)
        self.add(Step(action, self.offset, (target,), sources, bits, detail))
        return target

    def source(self, operand: Operand, kind: str) -> int:
        """A register that holds an operand of an instruction of type `kind`."""
        if isinstance(operand, Register):
            return self.number(operand)
        bits = TYPE_BITS[kind]
        if isinstance(operand, Immediate) and kind == "pred":
            return self.registers.literal(int(operand.value != 0))
        if isinstance(operand, Immediate) and "f" not in kind:
            return self.registers.literal(to_signed(operand.value, bits))
        if isinstance(operand, Float) and operand.width == bits:
            return self.registers.literal(to_signed(operand.bits, bits))
        if isinstance(operand, Not):
            return self.temporary("not", 1, self.number(operand.register))
        if isinstance(operand, Special) and operand.name in LAUNCH_REGISTERS:
            return self.temporary("launch", 32, detail=operand.name)
        if isinstance(operand, Symbol) and (variable := self.variable(operand.name)) and bits >= 32:
            return self.temporary("symbol", bits, detail=(variable, operand.offset))
        target = self.registers.new(max(bits, 16))
        sources: list[int] = []
        template = f"mov.{kind if bits > 8 else 'b16'} {{0}}, {self._spell(operand, sources, 1)}"
        step = self.add(Step("keep", self.offset, (target,), tuple(sources)))
        step.template, step.widths = template, tuple([self.registers.widths[source] for source in sources])
        step.effect = opcodes.BARRIER if _is_volatile(operand) else opcodes.PURE
        return target

    def keep(self, instruction: Instruction) -> Step | None:
        """A step for an instruction whose operands we know the roles of, or None."""
        if instruction.opcode in opcodes.ACCESSES:
            return self._access(instruction)
        effect, has_result = opcodes.effect_of(instruction.opcode, instruction.modifiers)
        operands = instruction.operands
        if effect == opcodes.UNKNOWN or (has_result and not (operands and _is_result(operands[0]))):
            return None
        if any(map(_is_volatile, operands)):
            effect = opcodes.BARRIER
        targets: list[int] = []
        sources: list[int] = []
        texts = [self._spell(operand, targets, 0) for operand in operands[:has_result]]
        texts += [self._spell(operand, sources, len(targets)) for operand in operands[has_result:]]
        step = self._kept(instruction, targets, sources, texts, effect)
        step.detail = effect == opcodes.PURE and not opcodes.may_contract(*instruction[:2])
        return step

    def unknown(self, instruction: Instruction) -> Step:
        """The instruction as it is. Its registers keep their names, and may all be changed."""
        named = [found for item in (*instruction.operands, instruction.guard) for found in registers_in(item)]
        self.registers.pinned.update((self.number(register), register) for register in named)
        for operand in instruction.operands:
            self._spell(operand, [], 0)
        step = self.add(Step("unknown", self.offset, tuple(map(self.number, named))))
        step.template = _escaped(str(instruction).removesuffix(";"))
        step.effect = opcodes.UNKNOWN
        return step

    def _kept(
        self, instruction: Instruction, targets: list[int], sources: list[int], texts: list[str], effect: str
    ) -> Step:
        step = Step("keep", self.offset, tuple(targets), tuple(sources))
        step.template = f"{instruction.mnemonic} {', '.join(texts)}".rstrip()
        step.widths = tuple([self.registers.widths[source] for source in sources])
        step.effect = effect
        return self.add(step, instruction.guard)

    def _access(self, instruction: Instruction) -> Step | None:
        opcode, modifiers, operands = instruction[:3]
        place = 0 if opcode in ("st", "red") else 1
        kind = modifiers[-1] if modifiers else ""
        address = operands[place] if place < len(operands) else None
        if TYPE_BITS.get(kind, 0) < 8 or not isinstance(address, Address) or {"async", "bulk"} & {*modifiers}:
            return None
        is_named = isinstance(address.base, Symbol)
        if (place and not _is_result(operands[0])) or (is_named and not instruction.space):
            return None
        address_bits = 32 if instruction.space == "shared" else 64
        if isinstance(address.base, Register):
            address_bits = width_of(address.base, self.offset)
        targets: list[int] = []
        texts = [self._spell(operand, targets, 0) for operand in operands[:place]]
        sources = [self.source(address.base or Immediate(0), f"u{address_bits}")]
        widths = [address_bits]
        texts.append(f"[{{{len(targets)}}}]")
        for operand in operands[place + 1 :]:
            if opcode == "st" and len(sources) == 1:
                items = operand.items if isinstance(operand, Vector) else (operand,)
                if SINK in items or any(isinstance(item, Compound) for item in items):
                    return None
                slots = ", ".join(f"{{{at}}}" for at in range(1, len(items) + 1))
                texts.append(slots if len(items) == 1 else "{{" + slots + "}}")
                sources += [self.source(item, kind) for item in items]
                stored = max(TYPE_BITS[kind], 16)
                widths += [width_of(i, self.offset) if isinstance(i, Register) else stored for i in items]
            else:
                texts.append(self._spell(operand, sources, len(targets)))
        effect, access = _describe_access(instruction, len(targets) + len(sources) - 1)
        step = self._kept(instruction, targets, sources, texts, effect)
        step.action, step.access, step.detail = "access", access, address.offset
        step.widths = (*widths, *step.widths[len(widths) :])
        return step

    def _spell(self, operand: Operand | str, registers: list[int], first: int) -> str:
        """An operand as part of a template. Its registers are appended, and numbered from `first`."""
        if isinstance(operand, Register):
            registers.append(self.number(operand))
            return f"{{{first + len(registers) - 1}}}"
        if isinstance(operand, Special) and operand.name in LAUNCH_REGISTERS:
            registers.append(self.source(operand, "u32"))
            return f"{{{first + len(registers) - 1}}}"
        if isinstance(operand, Not):
            return "!" + self._spell(operand.register, registers, first)
        if isinstance(operand, Vector):
            return "{{" + ", ".join([self._spell(item, registers, first) for item in operand.items]) + "}}"
        if isinstance(operand, Pair):
            return "|".join([self._spell(item, registers, first) for item in operand])
        if isinstance(operand, Compound):
            return "".join([self._spell(part, registers, first) for part in operand.parts])
        if isinstance(operand, Address) and operand.base is not None:
            displacement = f"+{operand.offset}" if operand.offset else ""
            return f"[{self._spell(operand.base, registers, first)}{displacement}]"
        if isinstance(operand, Symbol):
            self.variable(operand.name)  # It refuses names that would not survive.
        return _escaped(str(operand))


def _describe_access(instruction: Instruction, data_count: int) -> tuple[str, Access]:
    opcode, modifiers = instruction[:2]
    space, lanes = instruction.space, instruction.lanes
    qualifiers = tuple([modifier for modifier in modifiers[:-1] if modifier not in _VECTORS])
    effect = opcodes.ACCESSES[opcode]
    is_plain = all(
        word.partition("::")[0] in (space, "L1", "L2") or word in opcodes.CACHE_HINTS for word in qualifiers
    )
    if opcodes.SYNCHRONISING.intersection(qualifiers) or (effect != opcodes.ATOMIC and not is_plain):
        sees_others = space in (None, "global") and opcode != "st"
        effect = opcodes.FENCE if sees_others else opcodes.BARRIER
    lane_size = TYPE_BITS[modifiers[-1]] // 8
    mergeable = (
        opcode in ("ld", "st")
        and effect in (opcodes.LOAD, opcodes.STORE)
        and space in (None, "global")
        and data_count == lanes
        and "L2::cache_hint" not in qualifiers
    )
    writes = opcodes.ACCESSES[opcode] != opcodes.LOAD
    return effect, Access(space, modifiers[-1], lane_size, lanes, qualifiers, writes, mergeable)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _is_result(operand: Operand) -> bool:
    if isinstance(operand, Vector):
        return all(map(_is_result, operand.items))
    if isinstance(operand, Pair):
        return all(map(_is_result, operand))
    return isinstance(operand, Register) or operand == SINK


def _is_volatile(operand: Operand) -> bool:
    """Clocks and counters differ from one reading to the next."""
    if not isinstance(operand, Special) or operand.name in LAUNCH_REGISTERS:
        return False
    return not operand.name.startswith(_STEADY_REGISTERS)


def can_read_early(parameter: Variable, start: int, size: int) -> bool:
    """Whether every thread may read these bytes, though the kernel's own load may never run."""
    return 0 <= start <= parameter.size - size and start % size == 0


def refuse_if_not_rebuilt(instruction: Instruction) -> None:
    if instruction.opcode in opcodes.NOT_REBUILT:
        raise Unsupported(f"the entry uses `{instruction.opcode}`", instruction.start)
