"""Runs a program on symbolic values, and leaves behind the operations that need run time.

Nodes are visited in an order in which all ways into one are known before it runs. A branch whose
condition is decided leaves nothing; where paths meet, registers that differ become joined atoms.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import compress, islice
from operator import is_not
from typing import NamedTuple

from kernelwright.ptx.flow.program import Loop, Node, Program, Unsupported
from kernelwright.ptx.passes import induction, ranges, unroll
from kernelwright.ptx.passes.addresses import Choice
from kernelwright.ptx.passes.constants import Inputs
from kernelwright.ptx.specializer.actions import UNREAD, Actions, Values
from kernelwright.ptx.specializer.assumptions import Settings
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.facts import assume, assume_not, decide, meet
from kernelwright.ptx.ssa.graph import Block, Branch, Jump, fuse_chains
from kernelwright.ptx.ssa.values import Linear, constant

# Loops are evaluated more than once. These bound the total, in steps and in passes over the entry.
SPARE_WORK = 30_000
MOST_PASSES = 24


class Path(NamedTuple):
    """An unfinished block, and the registers at its end."""

    block: Block
    values: Values


class Checkpoint(NamedTuple):
    waiting: dict[Node, list[Path]]
    placed: int
    remarks: int
    size: int


class Evaluator:
    def __init__(self, program: Program, builder: Builder, inputs: Inputs, settings: Settings) -> None:
        self.program = program
        self.builder = builder
        self.settings = settings
        self.actions = Actions(builder, program, inputs)
        self.waiting: dict[Node, list[Path]] = {}
        self.size = 0  # Steps whose operations were kept.
        self._placed: dict[Block, None] = {}  # In the order of the output.
        self._work_left = SPARE_WORK + MOST_PASSES * program.size

    def run(self, condition: Linear | None) -> list[Block]:
        """With a condition, the program is run twice: for the threads that meet it, and for the rest."""
        program = self.program
        initial = {register: constant(value) for register, value in program.literals.items()}
        values = Values(initial | dict.fromkeys(program.pinned, UNREAD))
        first = program.body[0]
        assert isinstance(first, Node)
        start = Path(self.builder.entry, values)
        self._placed[start.block] = None
        for path in self._fork(start, condition, first) if condition else (start,):
            self.waiting[first] = [path]
            self._region(program.body)
        return fuse_chains(list(self._placed))

    def iterate(self, loop: Loop, paths: list[Path]) -> list[Path]:
        """Run a loop's body once, and return the paths that lead back to its head."""
        self.waiting[loop.head] = paths
        self._region(loop.body)
        return self.waiting.pop(loop.head, [])

    def checkpoint(self) -> Checkpoint:
        waiting = {node: list(paths) for node, paths in self.waiting.items()}
        return Checkpoint(waiting, len(self._placed), len(self.builder.remarks), self.size)

    def blocks_since(self, checkpoint: Checkpoint) -> list[Block]:
        return list(islice(reversed(self._placed), len(self._placed) - checkpoint.placed))

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Forget all blocks entered since. Their atoms dominate nothing, so are never reused."""
        self.waiting, self.size = checkpoint.waiting, checkpoint.size
        while len(self._placed) > checkpoint.placed:
            self._placed.popitem()
        del self.builder.remarks[checkpoint.remarks :]

    def jump(self, block: Block, target: Block, arguments: Sequence[Linear] = ()) -> None:
        self._placed[block] = None
        block.exit = Jump(target, tuple(arguments))

    def continued(self, path: Path, loop: Loop) -> Path:
        """The path in a new block, with registers of its own, so that it can be given up."""
        block = self.builder.block = Block(path.block, path.block.facts)
        self.jump(path.block, block)
        return Path(block, path.values.only(loop.head.live))

    def join(self, paths: list[Path], live: Sequence[int]) -> Path:
        if len(paths) == 1:
            return paths[0]
        builder = self.builder
        facts = [path.block.facts for path in paths]
        parent = reduce(Block.common_dominator, [path.block for path in paths])
        block = builder.block = Block(parent, reduce(meet, facts))
        values, arguments = paths[0].values.only(live), []
        for register in _not_identical(paths[1:], values):
            given = [path.values[register] for path in paths]
            if given.count(given[0]) == len(given):
                continue
            if register in self.program.pinned:
                values[register] = UNREAD
                continue
            choice = Choice(given, facts, self.program.widths[register])
            atom = builder.atom(choice.bits, choice.known)
            atom.is_data = True
            block.joined.append(atom)
            arguments.append(choice.parts)
            values[register] = choice.value(atom)
        for index, path in enumerate(paths):
            self.jump(path.block, block, [parts[index] for parts in arguments])
        return Path(block, values)

    def _region(self, body: list[Node | Loop]) -> None:
        for item in body:
            node = item.head if isinstance(item, Loop) else item
            paths = self.waiting.pop(node, None)
            if paths and isinstance(item, Loop):
                self._loop(item, self.join(paths, node.live))
            elif paths and not (node.only_tests and len(paths) == 2 and self._thread(node, paths)):
                self._node(node, self.join(paths, node.live))

    def _loop(self, loop: Loop, path: Path) -> None:
        self._placed[path.block] = None
        if self.builder.guessing:
            induction.skim(self, loop, path)
            return
        guess = induction.guess(self, loop, path)
        if not unroll.unroll(self, loop, path, guess.trips):
            induction.keep_loop(self, loop, path, unroll.widened(self, loop, guess))

    def _thread(self, node: Node, paths: list[Path]) -> bool:
        """Take paths straight through a test that each decides, so that they need not meet.

        Four guards of four neighbouring elements thus become one guard of one block.
        """
        remarks = len(self.builder.remarks)
        ahead = [Path(path.block, path.values.only(node.live)) for path in paths]
        for path in reversed(ahead):  # The later one has passed the last test, and seldom decides this.
            self._steps(node, path)
            if node.condition is not None and decide(path.values[node.condition], path.block.facts) is None:
                del self.builder.remarks[remarks:]
                return False
        for path in ahead:
            self._leave(node, path, "since an earlier test decides it")
        return True

    def _node(self, node: Node, path: Path) -> None:
        self._placed[path.block] = None
        self._steps(node, path)
        self._leave(node, path, "")

    def _steps(self, node: Node, path: Path) -> None:
        self.size += len(node.steps) + 1
        self._work_left -= len(node.steps) + 1
        if self._work_left < 0:
            raise Unsupported("its loops take too long to analyse", node.offset)
        self.builder.block = path.block
        self.actions.run(node.steps, path.values)

    def _leave(self, node: Node, path: Path, where: str) -> None:
        block, values = path
        if node.condition is None:
            if node.successors:
                self.waiting.setdefault(node.successors[0], []).append(path)
            else:
                self._placed[block] = None
            return
        predicate = values[node.condition]
        known = decide(predicate, block.facts)
        if known is not None:
            self.builder.remark(ranges.NAME, f"the branch is removed {where}".rstrip())
            self.waiting.setdefault(node.successors[0 if known else 1], []).append(path)
            return
        sides = self._fork(path, predicate, node.successors[0])
        for successor, side in zip(node.successors, sides, strict=True):
            self.waiting.setdefault(successor, []).append(side)

    def _fork(self, path: Path, predicate: Linear, if_true: Node) -> tuple[Path, Path]:
        block, values = path
        taken = Block(block, assume(block.facts, predicate))
        skipped = Block(block, assume_not(block.facts, predicate))
        block.exit = Branch(predicate, taken, skipped)
        return Path(taken, values.only(if_true.live)), Path(skipped, values)


def _not_identical(paths: list[Path], values: Values) -> list[int]:
    """The registers of `values` in which a path has another object. Most are untouched since the fork."""
    found: set[int] = set()
    for path in paths:
        found.update(compress(values, map(is_not, values.values(), map(path.values.__getitem__, values))))
    return sorted(found)
