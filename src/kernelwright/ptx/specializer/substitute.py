"""Takes parameters out of an entry's signature, and changes nothing else.

Their bytes become constant memory, which ptxas reads as it does parameters. Given literals, it
would compile the whole body anew, and might spill or round otherwise.
"""

from __future__ import annotations

from kernelwright.ptx.specializer.assumptions import Assumptions, Reliance
from kernelwright.ptx.syntax import TYPE_BITS, Address, Function, Instruction, Symbol


def substitute_parameters(
    entry: Function, assumptions: Assumptions, reliance: Reliance, prefix: str
) -> tuple[list[str], str]:
    """The lines that declare the constants, and the text of the entry's body after its `{`."""
    assert entry.item.body_start is not None
    text, done = entry.source.text, entry.item.body_start + 1
    pieces: list[str] = []
    declarations: dict[int, str] = {}
    positions = {entry.parameters[at].name: at for at in assumptions.values.keys() & assumptions.droppable}
    renamed = entry.renamed
    for load in entry.instructions:
        address = _parameter_read(load) if load.start not in renamed else None
        if address is None or (position := positions.get(str(address.base))) is None:
            continue
        known, size = assumptions.values[position], TYPE_BITS.get(load.modifiers[-1], 0) // 8 * load.lanes
        if not size or (bits := known.read(address.offset, size)) is None:
            continue
        reliance.values[position, address.offset, size] = bits
        parameter, name = entry.parameters[position], f"${prefix}_{position}"
        listed = ", ".join(map(str, known.bits.to_bytes(parameter.size, "little")))
        declarations[position] = (
            f"\t.const .align {parameter.alignment} .b8 {name}[{parameter.size}] = {{{listed}}};"
        )
        modifiers = tuple(["const" if word.startswith("param") else word for word in load.modifiers])
        operands = load.operands[0], Address(Symbol(name), address.offset)
        pieces += text[done : load.start], str(load._replace(modifiers=modifiers, operands=operands))
        done = load.end
    return list(declarations.values()), "".join((*pieces, text[done : entry.item.end]))


def _parameter_read(load: Instruction) -> Address | None:
    is_load = load.opcode == "ld" and load.space == "param" and len(load.operands) == 2
    return load.operands[1] if is_load and isinstance(load.operands[1], Address) else None
