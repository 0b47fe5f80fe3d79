"""Blocks of operations on values: the kernel as the passes see it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from kernelwright.ptx.ssa.facts import Facts
from kernelwright.ptx.ssa.values import Atom, Linear

if TYPE_CHECKING:
    from kernelwright.ptx.flow.program import Access, Step


class Op:
    """One operation. `template` is its text, with `{n}` for each result and then each input.

    `effect` is one of those in `flow.opcodes`. An operation with an `access` has its address as
    first input. One with no template is a copy of its input.
    """

    __slots__ = (
        "access",
        "block",
        "effect",
        "facts",
        "guard",
        "immediates",
        "inputs",
        "otherwise",
        "results",
        "step",
        "template",
        "widths",
    )

    def __init__(
        self,
        template: str,
        inputs: tuple[Linear, ...],
        widths: tuple[int, ...],
        effect: str,
        block: Block,
        facts: Facts,
        step: Step,
    ) -> None:
        self.template = template
        self.inputs = inputs
        self.widths = widths
        self.effect = effect
        self.block = block
        self.facts = facts
        self.step = step
        self.results: tuple[Atom, ...] = ()
        self.guard: Linear | None = None
        self.otherwise: tuple[Linear, ...] = ()  # The results where the guard is false.
        self.access: Access | None = None
        self.immediates = False  # Constant inputs may be written in place, as integers.

    def reads(self) -> tuple[Linear, ...]:
        if self.guard is None:
            return self.inputs
        return (*self.inputs, self.guard, *self.otherwise)


class Jump(NamedTuple):
    target: Block
    arguments: tuple[Linear, ...]  # One for each of the target's `joined` atoms.


class Branch(NamedTuple):
    """Each side is a block of its own with no other way in, so that it can have its own facts."""

    predicate: Linear
    taken: Block
    skipped: Block


class Block:
    __slots__ = ("dominators", "exit", "facts", "joined", "number", "ops", "pragmas")

    def __init__(self, number: int, dominators: int, facts: Facts) -> None:
        self.number = number
        self.dominators = dominators | 1 << number  # A bit for each, by number.
        self.facts = facts
        self.joined: list[Atom] = []  # Atoms whose value depends on the way in.
        self.ops: list[Op] = []
        self.pragmas: tuple[str, ...] = ()
        self.exit: Jump | Branch | None = None  # None ends the thread.

    def dominates(self, other: Block) -> bool:
        return bool(other.dominators >> self.number & 1)

    def successors(self) -> tuple[Block, ...]:
        if isinstance(self.exit, Branch):
            return self.exit.taken, self.exit.skipped
        return (self.exit.target,) if self.exit else ()


def all_ops(blocks: list[Block]) -> Iterator[Op]:
    for block in blocks:
        yield from block.ops


def fuse_chains(blocks: list[Block]) -> list[Block]:
    """Append each block that has one way in, by a jump, to the block before it."""
    ways_in: dict[Block, int] = {}
    for block in blocks:
        for successor in block.successors():
            ways_in[successor] = ways_in.get(successor, 0) + 1
    absorbed = set()
    for block in blocks:
        if block in absorbed:
            continue
        while isinstance(block.exit, Jump):
            target = block.exit.target
            if ways_in[target] > 1 or target.joined:
                break
            block.ops += target.ops
            block.exit = target.exit
            absorbed.add(target)
    return [block for block in blocks if block not in absorbed]


def renumber(blocks: list[Block]) -> None:
    """Work out the dominators again. Only edges that close a loop lead to an earlier block."""
    common: dict[Block, int] = {}
    for number, block in enumerate(blocks):
        block.number, block.dominators = number, common.get(block, 0) | 1 << number
        for successor in block.successors():
            common[successor] = common.get(successor, -1) & block.dominators
