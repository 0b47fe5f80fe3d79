"""Takes parameters out of an entry's signature, and changes nothing else.

Their bytes become constant memory, which ptxas reads as it does parameters. Given literals, it
would compile the whole body anew, and might spill or round otherwise.
"""

from __future__ import annotations

import re

from kernelwright.ptx.specializer.assumptions import Assumptions, Reliance
from kernelwright.ptx.syntax import TYPE_BITS, Address, Function, Instruction, Module
from kernelwright.ptx.syntax.tokens import blank_comments

# A module may have 64 KiB of constants. Some is left for the parameters of all its entries.
_MOST_OWN_CONSTANTS = 60 * 1024


def substitute_parameters(
    module: Module, entry: Function, assumptions: Assumptions, reliance: Reliance, prefix: str
) -> tuple[str, str]:
    """The lines that declare the constants, and the text of the entry's body.

    The lines go before the entry: inside it, they crash ptxas 13.0 when it compiles for a debugger.
    """
    assert entry.item.body_start is not None
    text, done = entry.source.text, entry.item.body_start
    pieces: list[str] = []
    declarations: dict[int, str] = {}
    positions = {entry.parameters[at].name: at for at in assumptions.values.keys() & assumptions.droppable}
    own_constants = sum(variable.size for variable in module.variables.values() if variable.space == "const")
    space = "const" if own_constants <= _MOST_OWN_CONSTANTS else "global"
    for load in entry.instructions:
        address = _parameter_read(load)
        if address is None or (position := positions.get(str(address.base))) is None:
            continue
        known, size = assumptions.values[position], TYPE_BITS.get(load.modifiers[-1], 0) // 8 * load.lanes
        if not size or (bits := known.read(address.offset, size)) is None:
            continue
        reliance.values[position, address.offset, size] = bits
        parameter, name = entry.parameters[position], f"${prefix}_{entry.name.lstrip('%')}_{position}"
        listed = ", ".join(map(str, known.bits.to_bytes(parameter.size, "little")))
        declarations[position] = (
            f".{space} .align {parameter.alignment} .b8 {name}[{parameter.size}] = {{{listed}}};\n"
        )
        # The text is edited, since the model has other names for the registers of nested scopes.
        start = blank_comments(text[load.start : load.end]).partition("[")[0]
        start = re.sub(r"\.param(::\w+)?", f".{space}", start)
        displacement = f"+{address.offset}" if address.offset else ""
        pieces += text[done : load.start], f"{start}[{name}{displacement}];"
        done = load.end
    return "".join(declarations.values()), "".join((*pieces, text[done : entry.item.end]))


def _parameter_read(load: Instruction) -> Address | None:
    is_load = load.opcode == "ld" and load.space == "param" and len(load.operands) == 2
    return load.operands[1] if is_load and isinstance(load.operands[1], Address) else None
