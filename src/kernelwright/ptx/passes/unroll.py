"""Unrolls a loop whose trip count the launch decides, if the result fits the budget."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernelwright.ptx.flow.program import Loop
from kernelwright.ptx.passes.induction import Bound, Guess
from kernelwright.ptx.ssa.builder import Remark
from kernelwright.ptx.ssa.values import constant

if TYPE_CHECKING:
    from kernelwright.ptx.specializer.evaluator import Evaluator, Path

NAME = "unroll"

# Compilers mark the remainder of a loop that they unrolled as `nounroll`, just as a user would.
MOST_REMAINDER_TRIPS = 7


def unroll(evaluator: Evaluator, loop: Loop, path: Path, trips: int | None) -> bool:
    """Say whether it was done. `trips` is only a guess: the iterations themselves prove the end."""
    refusal = _refusal(evaluator, loop, trips)
    if refusal is None:
        checkpoint = evaluator.checkpoint()
        done, refusal = _peel(evaluator, loop, path, trips)
        if refusal is None:
            message = f"unrolled {done} times" if done > 1 else "the loop runs at most once"
            evaluator.builder.remarks.append(Remark(NAME, True, loop.head.offset, message))
            return True
        evaluator.roll_back(checkpoint)
    evaluator.builder.remarks.append(Remark(NAME, False, loop.head.offset, refusal))
    return False


def widened(evaluator: Evaluator, loop: Loop, plan: Guess) -> Guess:
    """For a loop that stays: the plan with enough copies of the body to fill a vector in each iteration."""
    settings, trips = evaluator.settings, plan.trips
    if NAME in settings.disabled or loop.head.pragmas or plan.narrowest_step not in (1, 2, 4, 8):
        return plan
    if not trips or not plan.bound or plan.bound.start.terms:  # Not the same count in all threads.
        return plan
    copies = min(16 // plan.narrowest_step, trips & -trips)
    while copies > 1 and copies * loop.size > settings.unroll_budget:
        copies //= 2
    if copies == 1:
        return plan
    message = f"each iteration does the work of {copies}"
    evaluator.builder.remarks.append(Remark(NAME, True, loop.head.offset, message))
    last = trips // copies - 1
    strides = {register: stride * copies for register, stride in plan.strides.items()}
    return plan._replace(bound=Bound(last, constant(-last), 1), strides=strides, copies=copies)


def _refusal(evaluator: Evaluator, loop: Loop, trips: int | None) -> str | None:
    settings = evaluator.settings
    if trips == 1:
        return None
    if NAME in settings.disabled:
        return "unrolling is turned off"
    if loop.head.pragmas and (trips is None or trips > MOST_REMAINDER_TRIPS):
        return "the loop is marked `nounroll`"
    if trips is not None and trips * loop.size > settings.unroll_budget:
        return f"{trips:,} times {loop.size} instructions exceed the budget of {settings.unroll_budget}"
    return None


def _peel(evaluator: Evaluator, loop: Loop, path: Path, trips: int | None) -> tuple[int, str | None]:
    budget, start = evaluator.settings.unroll_budget, evaluator.size
    paths, done = [evaluator.continued(path, loop)], 0
    elsewhere = sum(map(len, evaluator.waiting.values()))
    while True:
        paths = evaluator.iterate(loop, paths)
        done += 1
        if not paths:
            return done, None
        some_left = sum(map(len, evaluator.waiting.values())) > elsewhere
        if some_left if trips is None else done >= trips:
            return done, "the trip count is not known"
        if evaluator.size - start > budget:
            return done, f"the iterations exceed the budget of {budget} instructions"
