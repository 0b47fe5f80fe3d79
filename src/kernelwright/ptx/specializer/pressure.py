"""Estimates how many registers a body needs, so that a rewrite does not make a kernel spill.

A register counts from its first mention to its last, and through any loop that it enters alive.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import accumulate
from math import prod
from typing import NamedTuple

from kernelwright.ptx.specializer.assumptions import Sizes
from kernelwright.ptx.syntax import TYPE_BITS, Function, Instruction, Label, registers_in

MOST_PER_THREAD = 255
PER_MULTIPROCESSOR = 65536
FOR_ANY_BLOCK = 64  # With more, a block of 1,024 threads cannot be launched.
# ptxas needs more than is live: for its own use, for aligned pairs and quads, and inside `div` and the like.
MARGIN = 16
FEW = 12  # So many fit whatever the limit.

_WORDS = {"p": 0, "h": 1, "r": 1, "d": 2}


class Row(NamedTuple):
    registers: Iterable[tuple[str, int]]  # Each with its size in words.
    label: str = ""
    target: str = ""


def pressure_of_entry(entry: Function) -> int:
    rows = []
    for statement in entry.body:
        if isinstance(statement, Label):
            rows.append(Row((), label=statement.name))
        elif isinstance(statement, Instruction) and statement.opcode == "bra" and statement.operands:
            rows.append(Row((), target=str(statement.operands[0])))
        elif isinstance(statement, Instruction):
            named = [register for operand in statement.operands for register in registers_in(operand)]
            rows.append(Row([(name, (TYPE_BITS.get(kind, 128) + 16) // 32) for name, kind in named]))
    return _pressure(rows)


def pressure_of_lines(lines: list[str], prefix: str) -> int:
    pattern = re.compile(rf"%{prefix}([hrd])(\d+)")
    rows = []
    for line in lines:
        if line[0] == "$":
            rows.append(Row((), label=line[:-1]))
        elif "bra" in line:
            rows.append(Row((), target=line[:-1].rpartition(" ")[2]))
        else:
            rows.append(Row([(kind + number, _WORDS[kind]) for kind, number in pattern.findall(line)]))
    return _pressure(rows)


def _pressure(rows: list[Row]) -> int:
    spans: dict[tuple[str, int], list[int]] = {}
    labels: dict[str, int] = {}
    loops: dict[int, int] = {}
    for position, row in enumerate(rows):
        for register in row.registers:
            spans.setdefault(register, [position, position])[1] = position
        if row.label:
            labels[row.label] = position
        elif row.target in labels:
            loops[labels[row.target]] = position
    changes = [0] * (len(rows) + 1)
    for (_, words), (first, last) in spans.items():
        for start, end in loops.items():
            if first < start <= last < end:
                last = end
        changes[first] += words
        changes[last] -= words
    return max(accumulate(changes))


def register_limit(entry: Function, block: Sizes | None) -> int:
    """The most registers that ptxas may use, or that a launch with this block can have."""
    numbers = {
        item.name: int(item.arguments) for item in entry.directives if item.arguments.strip().isdecimal()
    }
    sizes = entry.sizes("reqntid") or entry.sizes("maxntid") or block
    limit = min(MOST_PER_THREAD, numbers.get("maxnreg", MOST_PER_THREAD))
    if sizes is None:
        return limit
    # Registers are handed out by the warp, eight at a time, in four equal parts of the file.
    warps = -(-max(1, prod(sizes)) // 32) * max(1, numbers.get("minnctapersm", 1))
    return min(limit, PER_MULTIPROCESSOR // ((warps + -warps % 4) * 32) // 8 * 8)
