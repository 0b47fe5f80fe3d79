"""Blocks of operations on values: the kernel as the passes see it."""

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
        block: "Block",
        facts: Facts,
        step: "Step",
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


class Block:
    """`parent` is the last block that every way here passes through."""

    __slots__ = ("_ancestor", "depth", "exit", "facts", "joined", "ops", "parent", "pragmas")

    def __init__(self, parent: "Block | None", facts: Facts) -> None:
        self.attach(parent)
        self.facts = facts
        self.joined: list[Atom] = []  # Atoms whose value depends on the way in.
        self.ops: list[Op] = []
        self.pragmas: tuple[str, ...] = ()
        self.exit: Jump | Branch | None = None  # None ends the thread.

    def attach(self, parent: "Block | None") -> None:
        """The distances to `_ancestor` follow the skew binary numbers, so any climb takes log n leaps."""
        self.parent: Block = parent or self
        self.depth: int = parent.depth + 1 if parent else 0
        self._ancestor: Block = self.parent
        if parent:
            near = parent._ancestor
            if parent.depth - near.depth == near.depth - near._ancestor.depth:
                self._ancestor = near._ancestor

    def dominates(self, other: "Block") -> bool:
        depth = self.depth
        while other.depth > depth:
            other = other._ancestor if other._ancestor.depth >= depth else other.parent
        return other is self

    def common_dominator(self, other: "Block") -> "Block":
        block = self
        while not block.dominates(other):
            is_near = block.parent.dominates(other) or block._ancestor.dominates(other)
            block = block.parent if is_near else block._ancestor
        return block

    def successors(self) -> "tuple[Block, ...]":
        if isinstance(self.exit, Branch):
            return self.exit.taken, self.exit.skipped
        return (self.exit.target,) if self.exit else ()


class Jump(NamedTuple):
    target: Block
    arguments: tuple[Linear, ...]  # One for each of the target's `joined` atoms.


class Branch(NamedTuple):
    """Each side is a block of its own with no other way in, so that it can have its own facts."""

    predicate: Linear
    taken: Block
    skipped: Block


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


def find_dominators(blocks: list[Block]) -> None:
    """Work them out again. Only edges that close a loop lead to an earlier block."""
    parents: dict[Block, Block] = {}
    done: set[Block] = set()
    for block in blocks:
        block.attach(parents.get(block))
        done.add(block)
        for successor in block.successors():
            if successor not in done:
                parents[successor] = parents.get(successor, block).common_dominator(block)
