"""Gives the last block of a grid a body of its own, so that the others need no bounds tests.

When a size is not a multiple of four, the tests of four neighbouring elements differ, and their
accesses cannot merge. But they differ only in the block that holds the edge of the data.
"""

from __future__ import annotations

from kernelwright.ptx.passes.constants import Inputs
from kernelwright.ptx.passes.ranges import less
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.facts import decide_test, limit, no_facts
from kernelwright.ptx.ssa.graph import Block, Branch, all_ops
from kernelwright.ptx.ssa.values import Linear, constant

NAME = "edge"


def may_pay(blocks: list[Block], inputs: Inputs) -> bool:
    """Whether narrow accesses stand under different tests, and a test folds in all blocks but the last."""
    index = inputs.launch_atom("%ctaid.x")
    if not index or not inputs.assumptions.grid:
        return False
    places = {(block, op.guard) for block in blocks for op in block.ops if op.access and op.access.size < 16}
    if len(places) < 2:
        return False
    facts = limit(no_facts(), index.value, index.high - 1)
    tests = [atom.test for op in all_ops(blocks) for atom in op.results if atom.test]
    return any(decide_test(test, facts) is not None for test in tests)


def is_interior(builder: Builder, inputs: Inputs) -> Linear:
    """The predicate of the blocks before the last. A block's threads all take one side."""
    assert inputs.assumptions.grid
    builder.remark(NAME, "all blocks but the last along x get a body without its bounds tests")
    last = constant(inputs.assumptions.grid[0] - 1)
    return less(builder, inputs.launch_register("%ctaid.x"), last, 32, signed=False)


def interior(blocks: list[Block]) -> Block:
    """Where the blocks before the last start, in a kernel that was split."""
    assert isinstance(blocks[0].exit, Branch)
    return blocks[0].exit.taken


def has_paid(whole: list[Block], split: list[Block]) -> bool:
    start = interior(split)
    return _mean_width([block for block in split if start.dominates(block)]) > _mean_width(whole)


def _mean_width(blocks: list[Block]) -> float:
    sizes = [op.access.size for op in all_ops(blocks) if op.access and op.access.mergeable]
    return sum(sizes) / max(1, len(sizes))
