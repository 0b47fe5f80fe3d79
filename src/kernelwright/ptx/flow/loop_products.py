"""Finds a product that reaches a sum of a later iteration, or one after its loop.

When ptxas unrolls such a loop, it fuses some copies of the pair and not others. No rebuilt body could
repeat that, so the entry stays as it is. Compilers give most such instructions a rounding mode.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from kernelwright.ptx.flow.opcodes import FUSIBLE_PRODUCT, FUSIBLE_SUM, QUOTIENT
from kernelwright.ptx.flow.program import Loop, Node, Step, Unsupported


def is_copy(step: Step) -> bool:
    """Whether ptxas looks through the step for a product to fuse."""
    return step.action in ("mov", "recall") or step.template.startswith(("mov.", "neg."))


def refuse_products_that_cross_iterations(steps: list[Step], body: list[Node | Loop]) -> None:
    """The order of the steps is left aside, which can only refuse more."""
    loops = list(_loops(body))
    summed = _summed_registers(steps) if loops else set()
    for loop in loops if summed else ():
        nodes = dict.fromkeys(_nodes(loop.body))
        inside = [step for node in nodes for step in node.steps]
        exits = [after for node in nodes for after in node.successors if after not in nodes]
        crossing = set(loop.carried).union(*(after.live for after in exits)) & summed
        feeding = _with_originals(crossing, inside)
        for step in inside:
            if step.rounding in (FUSIBLE_PRODUCT, QUOTIENT) and not feeding.isdisjoint(step.targets):
                raise Unsupported("ptxas may fuse this product with a sum beyond its iteration", step.offset)


def _summed_registers(steps: list[Step]) -> set[int]:
    return _with_originals(
        {at for step in steps if step.rounding == FUSIBLE_SUM for at in step.sources}, steps
    )


def _with_originals(registers: set[int], steps: Iterable[Step]) -> set[int]:
    """The registers, and all that these steps copy into them."""
    originals: dict[int, list[int]] = {}
    for step in filter(is_copy, steps):
        for target in step.targets:
            originals.setdefault(target, []).extend(step.sources)
    pending = list(registers)
    while pending:
        sources = originals.pop(pending.pop(), [])
        registers.update(sources)
        pending += sources
    return registers


def _loops(body: list[Node | Loop]) -> Iterator[Loop]:
    for item in body:
        if isinstance(item, Loop):
            yield item
            yield from _loops(item.body)


def _nodes(body: list[Node | Loop]) -> Iterator[Node]:
    for item in body:
        yield from _nodes(item.body) if isinstance(item, Loop) else [item]
