"""Keeps ptxas from rounding a rebuilt body otherwise than it did the original.

It fuses a `mul` into `add`s if none has a rounding mode, the product has no other use, and either all
stand in one block or a factor is a constant or a parameter. It also works out an approximate
instruction of a constant itself, to other bits than the GPU's. Folding brings both about where the
original had neither.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Set

from kernelwright.ptx.flow.opcodes import FUSIBLE_PRODUCT, FUSIBLE_SUM, PURE, QUOTIENT
from kernelwright.ptx.flow.program import Node, Step


def fix_rounding(nodes: list[Node], literals: Set[int], may_hide: bool) -> None:
    """What was not fused gets a rounding mode, and what was not constant the action `inexact`."""
    steps = [step for node in nodes for step in node.steps]
    loose = [step for step in steps if step.rounding]
    if not loose:
        return
    assignments = Counter([target for step in steps for target in step.targets])
    settled = [
        step for step in steps if step.guard is None and step.targets and assignments[step.targets[0]] == 1
    ]
    constants = _constant_registers(settled, literals)
    fused = _fused_steps(nodes, _movable_products(settled, constants))
    for step in loose:
        if step.rounding in (FUSIBLE_PRODUCT, FUSIBLE_SUM) and step not in fused:
            step.template, step.rounding = step.template.replace(".", ".rn.", 1), None
        elif may_hide and step.rounding != FUSIBLE_SUM:
            step.action = "keep" if constants.issuperset(step.sources[decisive(step)]) else "inexact"


def decisive(step: Step) -> slice:
    """The sources that would have to be constant for ptxas to do the inexact part itself."""
    return slice(-1, None) if step.rounding == QUOTIENT else slice(None)


def _constant_registers(settled: list[Step], literals: Set[int]) -> set[int]:
    """Those that ptxas already knew in the original, given the steps that assign a register once."""
    constants = set(literals)
    for step in settled:
        is_computed = step.effect in ("", PURE) and step.action not in ("parameter", "launch", "symbol")
        if is_computed and constants.issuperset(step.sources):
            constants.add(step.targets[0])
    return constants


def _movable_products(settled: list[Step], constants: set[int]) -> dict[int, Step]:
    """ptxas moves these to their uses in other blocks. A literal factor is in the template."""
    free = constants.union(step.targets[0] for step in settled if step.action == "parameter")
    return {
        step.targets[0]: step
        for step in settled
        if step.rounding == FUSIBLE_PRODUCT and (len(step.sources) < 2 or not free.isdisjoint(step.sources))
    }


def _fused_steps(nodes: list[Node], movable: dict[int, Step]) -> set[Step]:
    pairs: list[tuple[Step, Step]] = []  # A product and a sum that reads it.
    used_otherwise: set[Step] = set()
    for node in nodes:
        products: dict[int, Step] = {}  # By the register that holds each.
        for step in node.steps:
            read = step.sources if step.guard is None else step.sources + step.targets
            found = [product for at in read if (product := products.get(at) or movable.get(at))]
            for target in step.targets:
                products.pop(target, None)
            if found and step.guard is None and (step.action == "mov" or step.template.startswith("neg.")):
                products[step.targets[0]] = found[0]
            elif step.rounding == FUSIBLE_SUM:
                pairs += [(product, step) for product in found]
            else:
                used_otherwise.update(found)
            if step.rounding in (FUSIBLE_PRODUCT, QUOTIENT) and step.guard is None:
                products[step.targets[0]] = step
        live = {register for successor in node.successors for register in successor.live} if products else ()
        used_otherwise.update(products[at] for at in products if at in live and at not in movable)
    return {step for pair in pairs if pair[0] not in used_otherwise for step in pair}
