"""Keeps alignment, ranges and pointer origins through a loop that is not unrolled.

A first run of the body, in which nothing wraps, guesses what holds at the head of every iteration.
The real run assumes it, and checks it on each way back. What fails the check is given up.
"""

from typing import TYPE_CHECKING, NamedTuple

from kernelwright.ptx.flow.program import Loop
from kernelwright.ptx.passes.addresses import whole_alignment
from kernelwright.ptx.specializer.actions import UNREAD
from kernelwright.ptx.ssa.facts import Facts, bounds, limit
from kernelwright.ptx.ssa.graph import all_ops
from kernelwright.ptx.ssa.values import (
    MIXED,
    ZERO,
    Atom,
    Linear,
    Terms,
    Test,
    add,
    alignment,
    offset,
    origin_of,
    scale,
    truncate,
)

if TYPE_CHECKING:
    from kernelwright.ptx.specializer.evaluator import Evaluator, Path

MOST_COUNTED = (1 << 31) - 2
_UNBOUNDED = 1 << 80


class Bound(NamedTuple):
    """At the head of iteration `k`, counted from 0: `start + slope * k <= 0`, so `k <= last`."""

    last: int
    start: Linear
    slope: int


class Shape(NamedTuple):
    """What stays true of a register: its remainder by `multiple`, and what it points into."""

    multiple: int
    origin: int | None


ANY_SHAPE = Shape(1, MIXED)


class Guess(NamedTuple):
    trips: int | None
    bound: Bound | None
    strides: dict[int, int]  # For the registers that grow by a constant.
    shapes: dict[int, Shape]
    narrowest_step: int = 0  # The fewest bytes that an address in global memory moves by, if it does.
    copies: int = 1  # Of the body, in each iteration that `bound`, `strides` and `shapes` count.


def skim(evaluator: "Evaluator", loop: Loop, path: "Path") -> None:
    """Pass through an inner loop while the outer one is guessed at."""
    path = evaluator.continued(path, loop)
    for register in loop.carried:
        atom = evaluator.builder.atom(evaluator.program.widths[register])
        atom.is_data, atom.origin = True, origin_of(path.values[register])
        path.values[register] = atom.value
    evaluator.iterate(loop, [path])


def guess(evaluator: "Evaluator", loop: Loop, entry: "Path") -> Guess:
    builder, program = evaluator.builder, evaluator.program
    checkpoint = evaluator.checkpoint()
    path = evaluator.continued(entry, loop)
    growth: dict[Atom, int] = {}  # How far each register has come since the loop began.
    for register in loop.carried:
        atom = builder.atom(program.widths[register])
        if atom.bits == 1 or register in program.pinned:
            path.values[register] = atom.value
        else:
            atom.low, atom.high, growth[atom] = -_UNBOUNDED, _UNBOUNDED, register
            path.values[register] = add(entry.values[register], atom.value)
    at_head = path.values.only(loop.carried)
    builder.guessing = True
    back = evaluator.iterate(loop, [path])
    end = evaluator.join(back, loop.carried) if back else None
    builder.guessing = False
    accesses = [op for op in all_ops(evaluator.blocks_since(checkpoint)) if op.access and op.access.mergeable]
    evaluator.roll_back(checkpoint)
    if end is None:
        return Guess(1, None, {}, {})
    strides, shapes = {}, {}
    for register in growth.values():
        bits, first, last = program.widths[register], entry.values[register], end.values[register]
        stride = truncate(add(last, at_head[register], -1), bits)
        if not stride.terms:
            strides[register] = stride.constant
        origin = origin_of(first) if origin_of(first) == origin_of(last) else MIXED
        shapes[register] = Shape(whole_alignment(stride, alignment(first.terms, 1 << bits - 1)), origin)
    slopes = {atom: strides[register] for atom, register in growth.items() if register in strides}
    candidates = [
        _bound(atom.test, bool(holds), slopes, entry)
        for atom, (holds, _) in end.block.facts.atoms.items()
        if atom.test
    ]
    best = min(filter(None, candidates), key=lambda bound: bound.last, default=None)
    steps = [abs(_slope(op.inputs[0].terms, slopes)) for op in accesses]
    return Guess(best.last + 1 if best else None, best, strides, shapes, min(filter(None, steps), default=0))


def _slope(terms: Terms, slopes: dict[Atom, int]) -> int:
    return sum(coefficient * slopes[atom] for atom, coefficient in terms if atom in slopes)


def _bound(test: Test, holds: bool, slopes: dict[Atom, int], entry: "Path") -> Bound | None:
    """What follows from a test that every iteration but the last passes."""
    slope = _slope(test.terms, slopes)
    start = Linear(tuple([term for term in test.terms if term[0] not in slopes]), -test.bound)
    if not slope or not all(atom.block.dominates(entry.block) for atom, _ in start.terms):
        return None
    # The loop goes on while the sum rises towards zero from below, or falls towards it from above.
    if holds != (slope > 0 and not test.equality):
        return None
    if slope < 0:
        start, slope = scale(start, -1), -slope
    if not test.equality:
        start = offset(start, holds - slope)
    low, high = bounds(start, entry.block.facts)
    if high > 0:  # The first iteration is not tested.
        start, low = offset(start, -high), low - high
    return Bound(-low // slope, start, slope) if -low // slope <= MOST_COUNTED else None


def keep_loop(evaluator: "Evaluator", loop: Loop, entry: "Path", plan: Guess) -> None:
    for attempt in range(3):
        if attempt == 2:
            plan = Guess(None, None, {}, {})
        checkpoint = evaluator.checkpoint()
        weaker = _Attempt(evaluator, loop, entry, plan).run()
        if weaker is None:
            return
        evaluator.roll_back(checkpoint)
        plan = weaker
    raise AssertionError("a loop of which nothing is assumed has nothing to check")


class _Attempt:
    def __init__(self, evaluator: "Evaluator", loop: Loop, entry: "Path", plan: Guess) -> None:
        self.evaluator = evaluator
        self.loop = loop
        self.entry = entry
        self.plan = plan
        self.path = evaluator.continued(entry, loop)
        self.counter = ZERO
        self.residues: dict[int, int] = {}  # For each register that gets an atom of its own.
        self.counted: dict[int, Linear] = {}  # The value in the next iteration of each other one.

    def run(self) -> Guess | None:
        """Build the loop, or return a weaker plan if this one does not hold."""
        evaluator, head = self.evaluator, self.path.block
        head.pragmas = self.loop.head.pragmas
        self._assume()
        back = [self.path]
        for _ in range(self.plan.copies):
            back = evaluator.iterate(self.loop, back)
        plan = self.plan
        for path in back:
            plan = self._check(plan, path)
        if plan is not self.plan:
            return plan
        for path in (self.entry, *back):
            counts = [ZERO if path is self.entry else offset(self.counter, 1)] if plan.bound else []
            rest = [offset(path.values[register], -residue) for register, residue in self.residues.items()]
            evaluator.jump(path.block, head, counts + rest)
        return None

    def _assume(self) -> None:
        builder, program, bound = self.evaluator.builder, self.evaluator.program, self.plan.bound
        head, values = self.path
        if bound:
            head.joined.append(builder.atom(32, (0, bound.last)))
            head.joined[0].is_foreseeable = True
            self.counter = head.joined[0].value
            head.facts = limit(head.facts, add(bound.start, self.counter, bound.slope), 0)
        for register in self.loop.carried:
            if register in program.pinned:
                values[register] = UNREAD
            elif bound and register in self.plan.strides:
                stride = self.plan.strides[register]
                values[register] = add(values[register], scale(self.counter, stride))
                self.counted[register] = offset(values[register], stride)
            else:
                atom = builder.atom(program.widths[register])
                if atom.bits > 1:
                    atom.multiple, atom.origin = self.plan.shapes.get(register, ANY_SHAPE)
                atom.is_data = True
                atom.is_foreseeable = all(first.is_foreseeable for first, _ in values[register].terms)
                atom.high -= atom.high % atom.multiple
                head.joined.append(atom)
                self.residues[register] = values[register].constant % atom.multiple
                values[register] = offset(atom.value, self.residues[register])

    def _check(self, plan: Guess, path: "Path") -> Guess:
        widths = self.evaluator.program.widths
        if plan.bound and not self._bound_holds(plan.bound, path.block.facts):
            plan = plan._replace(bound=None)
        for register, expected in self.counted.items():
            if truncate(add(path.values[register], expected, -1), widths[register]) != ZERO:
                plan = plan._replace(bound=None)
        for register, residue in self.residues.items():
            shape, value = plan.shapes.get(register, ANY_SHAPE), path.values[register]
            origin = shape.origin if origin_of(value) == shape.origin else MIXED
            found = Shape(whole_alignment(offset(value, -residue), shape.multiple), origin)
            if found != shape:
                plan = plan._replace(shapes=plan.shapes | {register: found})
        return plan

    def _bound_holds(self, bound: Bound, facts: Facts) -> bool:
        return bounds(add(bound.start, offset(self.counter, 1), bound.slope), facts)[1] <= 0
