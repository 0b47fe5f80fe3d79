"""Removes what nothing observable depends on. Common subexpressions never arise: see `ssa.builder`."""

from __future__ import annotations

from kernelwright.ptx.flow.opcodes import LOAD, PURE
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.graph import Block, Branch, Jump
from kernelwright.ptx.ssa.values import Atom, Linear

NAME = "dead-code"
_REMOVABLE = (PURE, LOAD)


def remove_dead_code(blocks: list[Block], builder: Builder) -> None:
    needed = _needed_atoms(blocks)
    builder.forget_all_but(needed)
    for block in blocks:
        block.ops = [
            op for op in block.ops if op.effect not in _REMOVABLE or not needed.isdisjoint(op.results)
        ]
        if isinstance(block.exit, Jump) and block.exit.arguments:
            target, arguments = block.exit
            kept = [value for atom, value in zip(target.joined, arguments, strict=True) if atom in needed]
            block.exit = Jump(target, tuple(kept))
    for block in blocks:
        block.joined = [atom for atom in block.joined if atom in needed]


def _needed_atoms(blocks: list[Block]) -> set[Atom]:
    waiting: list[Linear] = []
    sources: dict[Atom, tuple[Linear, ...]] = {}
    for block in blocks:
        for op in block.ops:
            if op.effect in _REMOVABLE:
                for result in op.results:
                    sources[result] = op.reads()
            else:
                waiting += op.reads()
        if isinstance(block.exit, Branch):
            waiting.append(block.exit.predicate)
        elif block.exit:
            for atom, value in zip(block.exit.target.joined, block.exit.arguments, strict=True):
                sources[atom] = (*sources.get(atom, ()), value)
    needed: set[Atom] = set()
    while waiting:
        for atom, _ in waiting.pop().terms:
            if atom not in needed:
                needed.add(atom)
                waiting += sources.get(atom, ())
    return needed
