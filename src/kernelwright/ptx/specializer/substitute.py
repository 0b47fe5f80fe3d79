"""Replaces loads of known parameters by moves, and changes nothing else."""

from __future__ import annotations

from kernelwright.ptx.specializer.assumptions import Assumptions, Reliance
from kernelwright.ptx.ssa.values import to_signed
from kernelwright.ptx.syntax import TYPE_BITS, Address, Function, Instruction, Register, Symbol, Vector


def substitute_parameters(entry: Function, assumptions: Assumptions, reliance: Reliance) -> str:
    """The text of the entry's body."""
    text, position = entry.source.text, entry.item.body_start
    pieces: list[str] = []
    positions = {entry.parameters[known].name: known for known in assumptions.values}
    for instruction in entry.instructions:
        is_load = (
            instruction.opcode == "ld" and instruction.space == "param" and len(instruction.operands) == 2
        )
        address = instruction.operands[1] if is_load and instruction.start not in entry.renamed else None
        if (
            isinstance(address, Address)
            and isinstance(address.base, Symbol)
            and address.base.name in positions
        ):
            moves = _moves(instruction, positions[address.base.name], address.offset, assumptions, reliance)
            if moves:
                pieces += text[position : instruction.start], moves
                position = instruction.end
    return "".join((*pieces, text[position : entry.item.end]))


def _moves(load: Instruction, position: int, start: int, assumptions: Assumptions, reliance: Reliance) -> str:
    data, size = load.operands[0], TYPE_BITS.get(load.modifiers[-1], 0) // 8
    guard = f"@{load.guard} " if load.guard else ""
    moves = []
    for lane, register in enumerate(data.items if isinstance(data, Vector) else (data,)):
        bits = assumptions.values[position].read(start + lane * size, size)
        width = TYPE_BITS.get(register.type) if isinstance(register, Register) else None
        if bits is None or not size or width not in (16, 32, 64):
            return ""
        reliance.values[position, start + lane * size, size] = bits
        value = to_signed(bits, 8 * size) if load.modifiers[-1][0] == "s" else bits
        moves.append(f"{guard}mov.b{width} \t{register}, {to_signed(value, width)};")
    return " ".join(moves)
