"""The `.param` variables through which calls pass values, held as registers."""

from __future__ import annotations

from kernelwright.ptx.flow import opcodes
from kernelwright.ptx.flow.decode import Decoder
from kernelwright.ptx.flow.program import Step, Unsupported
from kernelwright.ptx.syntax import TYPE_BITS, Address, Instruction, Register, Symbol, Variable, Vector


class Slots:
    """One `.param` variable: a register for each part that is stored or loaded."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.parts: dict[int, tuple[int, int]] = {}  # By offset: the register, and the part's bits.
        self.call: KeptCall | None = None  # The call that fills it, if that was not inlined.


def move_parameter(decoder: Decoder, instruction: Instruction, slots: Slots, address: Address) -> None:
    """The steps of an `ld.param` or `st.param` that names a call's variable."""
    is_load = instruction.opcode == "ld"
    kind, data = instruction.modifiers[-1], instruction.operands[0 if is_load else 1]
    bits = TYPE_BITS.get(kind, 0)
    for lane, item in enumerate(data.items if isinstance(data, Vector) else (data,)):
        start = address.offset + lane * bits // 8
        register = _part(decoder, slots, start, bits, is_load)
        if not is_load:
            step = Step("pass", decoder.offset, (register,), (decoder.source(item, kind),), max(bits, 16))
        elif isinstance(item, Register):
            target = decoder.numbers[item]
            width = decoder.registers.widths[target]
            action = "extend" if width > bits else "pass"
            step = Step(action, decoder.offset, (target,), (register,), width, (bits, kind[0] == "s"))
        else:
            continue
        decoder.add(step, instruction.guard)


def _part(decoder: Decoder, slots: Slots, start: int, bits: int, is_load: bool) -> int:
    register, held = slots.parts.get(start, (0, 0))
    if held == bits or (is_load and held > bits):
        return register
    overlaps = any(at < start + bits // 8 and start < at + size // 8 for at, (_, size) in slots.parts.items())
    if overlaps or not 8 <= bits <= 64 or (is_load and not slots.call):
        raise Unsupported(f"`{slots.variable.name}` is written and read in different parts", decoder.offset)
    slots.parts[start] = decoder.registers.new(max(bits, 16)), bits
    if slots.call:
        slots.call.describe()
    return slots.parts[start][0]


class KeptCall:
    """A call and the moves around it, as one step, since ptxas wants nothing between them."""

    def __init__(
        self, decoder: Decoder, callee: Symbol, results: list[Slots], arguments: list[Slots]
    ) -> None:
        self.step = decoder.add(Step("keep", decoder.offset))
        self.step.effect = opcodes.UNKNOWN
        self.widths = decoder.registers.widths
        self.callee = callee
        self.results = results
        self.arguments = [(slots.variable, dict(slots.parts)) for slots in arguments]
        for slots in results:
            slots.parts, slots.call = {}, self
        self.describe()

    def describe(self) -> None:
        """Called again for each part of a result that turns out to be read."""
        targets: list[int] = []
        sources: list[int] = []
        declarations, stores, loads = [], [], []
        for number, slots in enumerate(self.results):
            declarations.append(slots.variable._replace(name=f"$result{number}").declarator)
            for start, (register, bits) in slots.parts.items():
                loads.append(f"ld.param.b{bits} {{{len(targets)}}}, [$result{number}+{start}]")
                targets.append(register)
        for number, (variable, parts) in enumerate(self.arguments):
            declarations.append(variable._replace(name=f"$argument{number}").declarator)
            for start, (register, bits) in parts.items():
                stores.append(
                    f"st.param.b{bits} [$argument{number}+{start}], {{{len(targets) + len(sources)}}}"
                )
                sources.append(register)
        results = ", ".join(f"$result{number}" for number in range(len(self.results)))
        arguments = ", ".join(f"$argument{number}" for number in range(len(self.arguments)))
        call = f"call {f'({results}), ' if results else ''}{self.callee}, ({arguments})"
        lines = "".join(f"\n\t{line};" for line in (*declarations, *stores, call, *loads))
        self.step.template = "{{" + lines + "\n\t}}"
        self.step.targets, self.step.sources = tuple(targets), tuple(sources)
        self.step.widths = tuple([self.widths[source] for source in sources])
