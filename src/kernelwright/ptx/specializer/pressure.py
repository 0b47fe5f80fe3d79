"""Estimates how many registers a body needs, so that a rewrite does not make a kernel spill."""

from __future__ import annotations

import re
from typing import NamedTuple

from kernelwright.ptx.syntax import TYPE_BITS, Address, Function, Instruction, Label, Operand, registers_in

_WORDS = {"h": 1, "r": 1, "d": 2}


class _Stretch(NamedTuple):
    """Instructions with one way in and out, each as the masks of what it writes and reads."""

    label: str
    instructions: list[tuple[int, int]]
    targets: list[str]  # The empty name stands for the next stretch.


class _Code:
    """A body reduced to its use of registers. Each 32-bit word of a register has a bit in a mask."""

    def __init__(self) -> None:
        self.masks: dict[str, int] = {}
        self.words = 0
        self.stretches = [_Stretch("", [], [""])]

    def mask(self, name: str, words: int) -> int:
        if name not in self.masks:
            self.masks[name] = (1 << words) - 1 << self.words
            self.words += words
        return self.masks[name]

    def label(self, name: str) -> None:
        self.stretches.append(_Stretch(name, [], [""]))

    def leave(self, target: str | None, is_guarded: bool) -> None:
        self.stretches[-1].targets[:] = [""] * is_guarded + ([target] if target else [])
        self.label("")

    def add(self, first: int, others: int, writes_first: bool) -> None:
        self.stretches[-1].instructions.append((first, others) if writes_first else (0, first | others))

    def most_live(self) -> int:
        places = {stretch.label: place for place, stretch in enumerate(self.stretches)}
        successors = [
            [places.get(target, -1) if target else place + 1 for target in stretch.targets]
            for place, stretch in enumerate(self.stretches)
        ]
        has_loop = any(0 <= target <= place for place, targets in enumerate(successors) for target in targets)
        live_in = [0] * (len(self.stretches) + 1)
        most = 0
        # Each pass carries liveness round one more loop, and only the last one counts.
        for passes_left in reversed(range(3 if has_loop else 1)):
            for place in reversed(range(len(self.stretches))):
                live = 0
                for target in successors[place]:
                    live |= live_in[target]
                for written, read in reversed(self.stretches[place].instructions):
                    live = (live | written) ^ written | read
                    if not passes_left and live.bit_count() > most:
                        most = live.bit_count()
                live_in[place] = live
        return most


def pressure_of_entry(entry: Function) -> int:
    code = _Code()

    def mask(operands: tuple[Operand, ...]) -> int:
        named = {register for operand in operands for register in registers_in(operand)}
        return sum(code.mask(name, (TYPE_BITS.get(kind, 128) + 16) // 32) for name, kind in named)

    for statement in entry.body:
        if isinstance(statement, Label):
            code.label(statement.name)
        elif isinstance(statement, Instruction):
            operands, is_guarded = statement.operands, statement.guard is not None
            if statement.opcode in ("bra", "ret", "exit"):
                code.leave(str(operands[0]) if operands else None, is_guarded)
            elif operands:
                writes_first = not is_guarded and not isinstance(operands[0], Address)
                code.add(mask(operands[:1]), mask(operands[1:]), writes_first)
    return code.most_live()


def pressure_of_lines(lines: list[str], prefix: str) -> int:
    """For what `emit` has written."""
    code, pattern = _Code(), re.compile(rf"%{prefix}([hrd]\d+)")

    def mask(text: str) -> int:
        found = 0
        for name in pattern.findall(text):
            found |= code.mask(name, _WORDS[name[0]])
        return found

    for line in lines:
        if line[0] == "$":
            code.label(line[:-1])
        elif line == "\tret;" or f" ${prefix}_" in line:
            code.leave(line[line.index("$") : -1] if "$" in line else None, line[1] == "@")
        else:
            first, _, others = line.partition("}, " if "}, " in line else ",")
            code.add(mask(first), mask(others), line[1] != "@" and "[" not in first)
    return code.most_live()
