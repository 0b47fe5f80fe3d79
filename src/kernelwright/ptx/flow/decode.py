"""Turns the instructions of one function into steps."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from kernelwright.ptx.flow import opcodes
from kernelwright.ptx.flow.program import Access, Step, Unsupported
from kernelwright.ptx.flow.registers import Registers, width_of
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


class _Numbers(dict[Register, int]):
    """The number of each register of one function, given when it is first asked for."""

    def __init__(self, decoder: "Decoder") -> None:
        self.decoder = decoder

    def __missing__(self, register: Register) -> int:
        number = self[register] = self.decoder.registers.new(width_of(register, self.decoder.offset))
        return number


class Decoder:
    """Appends to `steps`. `variable` finds the declaration of a name, if it is a variable's."""

    def __init__(self, registers: Registers, variable: Callable[[str], Variable | None]) -> None:
        self.registers = registers
        self.variable = variable
        self.steps: list[Step] = []
        self.numbers = _Numbers(self)
        self.offset = 0
        self.location = ""

    def add(self, step: Step, guard: Register | Not | None = None) -> Step:
        if guard is not None:
            step.guard = self.source(guard, "pred")
        step.location = self.location
        self.steps.append(step)
        return step

    def temporary(self, action: str, bits: int, *sources: int, detail: object = None) -> int:
        target = self.registers.new(bits)
        self.add(Step(action, self.offset, (target,), sources, bits, detail))
        return target

    def source(self, operand: Operand, kind: str) -> int:
        """A register that holds an operand of an instruction of type `kind`."""
        if isinstance(operand, Register):
            return self.numbers[operand]
        bits = TYPE_BITS[kind]
        if isinstance(operand, Immediate) and "f" not in kind:
            value = operand.value
            return self.registers.literal(int(value != 0) if bits == 1 else value, bits)
        if isinstance(operand, Float) and operand.width == bits:
            return self.registers.literal(operand.bits, bits)
        if isinstance(operand, Not):
            return self.temporary("not", 1, self.numbers[operand.register])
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
        if Special in map(type, operands) and any(map(_is_volatile, operands)):
            effect = opcodes.BARRIER
        targets: list[int] = []
        sources: list[int] = []
        texts = [self._spell(operand, targets, 0) for operand in operands[:has_result]]
        texts += [self._spell(operand, sources, len(targets)) for operand in operands[has_result:]]
        step = self._kept(instruction, targets, sources, texts, effect)
        step.rounding = opcodes.rounding_of(instruction.opcode, instruction.modifiers) if targets else None
        return step

    def unknown(self, instruction: Instruction) -> Step:
        """The instruction as it is. Its registers keep their names, and may all be changed."""
        named = [found for item in (*instruction.operands, instruction.guard) for found in registers_in(item)]
        self.registers.pinned.update((self.numbers[register], register) for register in named)
        for operand in instruction.operands:
            self._spell(operand, [], 0)
        step = self.add(Step("unknown", self.offset, tuple([self.numbers[register] for register in named])))
        step.template = _escaped(str(instruction).removesuffix(";"))
        step.effect = opcodes.UNKNOWN
        return step

    def _kept(
        self, instruction: Instruction, targets: list[int], sources: list[int], texts: list[str], effect: str
    ) -> Step:
        step = Step("keep", self.offset, tuple(targets), tuple(sources))
        step.template = f"{instruction.mnemonic} {', '.join(texts)}".rstrip()
        step.widths = tuple(map(self.registers.widths.__getitem__, sources))
        step.effect = effect
        return self.add(step, instruction.guard)

    def _access(self, instruction: Instruction) -> Step | None:
        operands = instruction.operands
        form = _access_form(instruction.opcode, instruction.modifiers)
        if form is None or form.place >= len(operands):
            return None
        place, effect, access = form
        address = operands[place]
        if not isinstance(address, Address) or (place and not _is_result(operands[0])):
            return None
        if isinstance(address.base, Symbol) and not access.space:
            return None
        targets: list[int] = []
        texts = [self._spell(operands[0], targets, 0)] if place else []
        texts.append(f"[{{{len(targets)}}}]")
        if isinstance(address.base, Register):
            sources = [self.numbers[address.base]]
        else:
            sources = [
                self.source(address.base or Immediate(0), "u32" if access.space == "shared" else "u64")
            ]
        for operand in operands[place + 1 :]:
            if instruction.opcode == "st" and len(sources) == 1:
                items = operand.items if isinstance(operand, Vector) else (operand,)
                if SINK in items or Compound in map(type, items):
                    return None
                texts.append(placeholders(1, len(items)))
                sources += [self.source(item, access.type) for item in items]
            else:
                texts.append(self._spell(operand, sources, len(targets)))
        if access.mergeable and len(targets) + len(sources) - 1 != access.lanes:
            access = access._replace(mergeable=False)
        step = self._kept(instruction, targets, sources, texts, effect)
        step.action, step.access, step.detail = "access", access, address.offset
        return step

    def _spell(self, operand: Operand | str, registers: list[int], first: int) -> str:
        """An operand as part of a template. Its registers are appended, and numbered from `first`."""
        if isinstance(operand, Register):
            registers.append(self.numbers[operand])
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


class _AccessForm(NamedTuple):
    place: int  # Of the address among the operands.
    effect: str
    access: Access


@lru_cache(maxsize=1024)
def _access_form(opcode: str, modifiers: tuple[str, ...]) -> _AccessForm | None:
    kind, form = modifiers[-1] if modifiers else "", Instruction(opcode, modifiers, ())
    if TYPE_BITS.get(kind, 0) < 8 or {"async", "bulk"} & {*modifiers}:
        return None
    space = form.space
    qualifiers = tuple([modifier for modifier in modifiers[:-1] if modifier not in _VECTORS])
    effect = opcodes.ACCESSES[opcode]
    is_plain = all(
        word.partition("::")[0] in (space, "L1", "L2") or word in opcodes.CACHE_HINTS for word in qualifiers
    )
    if opcodes.SYNCHRONISING.intersection(qualifiers) or (effect != opcodes.ATOMIC and not is_plain):
        sees_others = space in (None, "global") and opcode != "st"
        effect = opcodes.FENCE if sees_others else opcodes.BARRIER
    mergeable = (
        opcode in ("ld", "st")
        and effect in (opcodes.LOAD, opcodes.STORE)
        and space in (None, "global")
        and "L2::cache_hint" not in qualifiers
    )
    writes = opcodes.ACCESSES[opcode] != opcodes.LOAD
    access = Access(space, kind, TYPE_BITS[kind] // 8, form.lanes, qualifiers, writes, mergeable)
    return _AccessForm(0 if opcode in ("st", "red") else 1, effect, access)


@cache
def placeholders(first: int, count: int) -> str:
    """The part of a template for one operand, or for a vector of several."""
    slots = ", ".join(f"{{{number}}}" for number in range(first, first + count))
    return "{{" + slots + "}}" if count > 1 else slots


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _is_result(operand: Operand) -> bool:
    if isinstance(operand, Register):
        return True
    if isinstance(operand, Vector):
        return all(map(_is_result, operand.items))
    if isinstance(operand, Pair):
        return all(map(_is_result, operand))
    return operand == SINK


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
