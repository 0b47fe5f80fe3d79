"""Gives the last block of a grid a body of its own, so that the others need no bounds tests.

When a size is not a multiple of four, the tests of four neighbouring elements differ, and their
accesses cannot merge. But they differ only in the block that holds the edge of the data.
"""

from __future__ import annotations

from kernelwright.ptx.passes import merge
from kernelwright.ptx.passes.constants import Inputs
from kernelwright.ptx.passes.ranges import less
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.facts import NO_FACTS, decide_test, limit
from kernelwright.ptx.ssa.graph import Block, all_ops
from kernelwright.ptx.ssa.values import Linear, constant

NAME = "edge"


def may_pay(blocks: list[Block], inputs: Inputs, remarks: list[Remark]) -> bool:
    """Whether accesses under different tests did not merge, and a test folds in all blocks but the last."""
    index = inputs.launch_atom("%ctaid.x")
    if not index or not inputs.assumptions.grid:
        return False
    if not any(remark.name == merge.NAME and not remark.applied for remark in remarks):
        return False
    if len({(block, op.guard) for block in blocks for op in block.ops if op.access}) < 2:
        return False
    facts = limit(NO_FACTS, index.value, index.high - 1)
    tests = [atom.test for op in all_ops(blocks) for atom in op.results if atom.test]
    return any(decide_test(test, facts) is not None for test in tests)


def is_interior(builder: Builder, inputs: Inputs) -> Linear:
    """The predicate of the blocks before the last. A block's threads all take one side."""
    assert inputs.assumptions.grid
    builder.remark(NAME, "all blocks but the last along x get a body without its bounds tests")
    last = constant(inputs.assumptions.grid[0] - 1)
    return less(builder, inputs.launch_register("%ctaid.x"), last, 32, signed=False)


def has_paid(before: list[Remark], after: list[Remark]) -> bool:
    """Each of the two bodies has the merges that there were before."""
    old, new = (sum(r.name == merge.NAME and r.applied for r in remarks) for remarks in (before, after))
    return new > 2 * old
