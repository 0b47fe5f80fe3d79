"""What each step does to the values of the registers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from kernelwright.ptx.flow.decode import can_read_early
from kernelwright.ptx.flow.opcodes import APPROXIMATE, LONE_QUOTIENT, ORDERED, PURE
from kernelwright.ptx.flow.program import Program, Step
from kernelwright.ptx.passes import ranges
from kernelwright.ptx.passes.addresses import multiply, settle
from kernelwright.ptx.passes.bits import bit_field, bitwise, shift_left, shift_right
from kernelwright.ptx.passes.constants import Inputs
from kernelwright.ptx.passes.division import divide, high_product
from kernelwright.ptx.passes.ranges import exact, select
from kernelwright.ptx.ssa.builder import Builder, inherit
from kernelwright.ptx.ssa.facts import decide
from kernelwright.ptx.ssa.graph import Op
from kernelwright.ptx.ssa.values import (
    MIXED,
    PRIVATE,
    ZERO,
    Linear,
    add,
    constant,
    negation,
    offset,
    scale,
    truncate,
    type_range,
)

UNREAD = Linear((), 1 << 200)
"""The value of a pinned register that must be read again, because something unknown may have written it."""


class Values(dict[int, Linear]):
    """The registers on one path. Those that it lacks are as they were at the start."""

    __slots__ = ("initial",)

    def __init__(self, initial: dict[int, Linear], known: Iterable[tuple[int, Linear]] = ()) -> None:
        self.initial = initial
        self.update(known)

    def __missing__(self, register: int) -> Linear:
        return self.initial.get(register, ZERO)  # One that was never written may hold anything.

    def only(self, live: Sequence[int]) -> Values:
        """A copy that takes as long as there are live registers, and not as the entry is long."""
        return Values(self.initial, zip(live, map(self.__getitem__, live), strict=True))


_TO_PRIVATE = ("cvta.local", "cvta.shared", "cvta.const", "cvta.param")
_ON_PREDICATES = {"and": ranges.both, "or": ranges.either, "xor": ranges.differ}


def _wide_product(builder: Builder, step: Step, left: Linear, right: Linear, addend: Linear = ZERO) -> Linear:
    left, right = exact(builder, left, step.bits, step.signed), exact(builder, right, step.bits, step.signed)
    return add(multiply(builder, left, right, 2 * step.bits), addend)


def _product(builder: Builder, step: Step, left: Linear, right: Linear, addend: Linear = ZERO) -> Linear:
    return add(multiply(builder, left, right, step.bits), addend)


def _logic(builder: Builder, step: Step, left: Linear, right: Linear) -> Linear:
    if step.bits == 1:
        return _ON_PREDICATES[step.action](builder, left, right)
    return bitwise(builder, left, right, step.action, step.bits)


def _compare(builder: Builder, step: Step, left: Linear, right: Linear) -> Linear:
    relation = step.detail
    if relation in ("eq", "ne"):
        result = ranges.equal(builder, left, right, step.bits)
    elif relation in ("lt", "ge"):
        result = ranges.less(builder, left, right, step.bits, step.signed)
    else:
        result = ranges.less(builder, right, left, step.bits, step.signed)
    return negation(result) if relation in ("ne", "ge", "le") else result


def _divide(builder: Builder, step: Step, left: Linear, right: Linear) -> Linear:
    return divide(builder, left, right, step.action, step.bits, step.signed)


def _extreme(builder: Builder, step: Step, left: Linear, right: Linear) -> Linear:
    return ranges.extreme(builder, left, right, step.action, step.bits, step.signed)


_ARITHMETIC: dict[str, Callable[..., Linear]] = {
    # The last two copy to or from a call's variable, and from there into an inlined callee.
    **dict.fromkeys(("mov", "pass", "argument"), lambda builder, step, value: value),
    "extend": lambda builder, step, value: exact(builder, value, *step.detail),
    "add": lambda builder, step, left, right: add(left, right),
    "sub": lambda builder, step, left, right: add(left, right, -1),
    "neg": lambda builder, step, value: scale(value, -1),
    "not": lambda builder, step, value: add(constant(1 if step.bits == 1 else -1), value, -1),
    "abs": lambda builder, step, value: ranges.magnitude(builder, value, step.bits),
    "shl": lambda builder, step, value, amount: shift_left(builder, value, amount, step.bits),
    "shr": lambda builder, step, value, amount: shift_right(builder, value, amount, step.bits, step.signed),
    "bfe": lambda builder, step, value, start, length: bit_field(builder, value, start, length, step.bits),
    "selp": lambda builder, step, chosen, other, test: select(builder, chosen, other, test, step.bits),
    "mul.hi": lambda builder, step, left, right: high_product(builder, left, right, step.bits, step.signed),
    "setp": _compare,
    **dict.fromkeys(("mul.lo", "mad.lo"), _product),
    **dict.fromkeys(("mul.wide", "mad.wide"), _wide_product),
    **dict.fromkeys(("and", "or", "xor"), _logic),
    **dict.fromkeys(("div", "rem"), _divide),
    **dict.fromkeys(("min", "max"), _extreme),
}


class Actions:
    def __init__(self, builder: Builder, program: Program, inputs: Inputs) -> None:
        self.builder = builder
        self.widths = program.widths
        self.pinned = program.pinned
        self.inputs = inputs
        self._lone_quotients: set[Linear] = set()
        self._others: dict[str, Callable[[Step, Values, Linear | None], None]] = {
            "keep": self._keep,
            "inexact": self._inexact,
            "fusing": self._fusing,
            "access": self._access,
            "parameter": self._parameter,
            "launch": self._launch,
            "symbol": self._symbol,
            "cvta.to.global": self._to_global,
            "unknown": self._unknown,
            "recall": self._recall,
            "commit": self._commit,
            "branch": lambda step, values, guard: None,
        }

    def run(self, steps: list[Step], values: Values) -> None:
        builder, read = self.builder, values.__getitem__
        for step in steps:
            builder.step = step
            guard = None if step.guard is None else values[step.guard]
            if guard is not None and (known := decide(guard, builder.block.facts)) is not None:
                builder.remark(ranges.NAME, f"the guard is always {'true' if known else 'false'}")
                if not known:
                    continue
                guard = None
            if compute := _ARITHMETIC.get(step.action):
                self._assign(step.targets[0], compute(builder, step, *map(read, step.sources)), values, guard)
            else:
                self._others[step.action](step, values, guard)

    def _assign(self, target: int, value: Linear, values: Values, guard: Linear | None) -> None:
        bits = self.widths[target]
        if bits > 1:
            value = settle(self.builder, value, bits)
        values[target] = value if guard is None else select(self.builder, value, values[target], guard, bits)

    def _parameter(self, step: Step, values: Values, guard: Linear | None) -> None:
        position, start = step.detail
        self._load_parameter(step.targets[0], position, start, step.bits, step.signed, values, guard)

    def _load_parameter(
        self,
        target: int,
        position: int,
        start: int,
        bits: int,
        signed: bool,
        values: Values,
        guard: Linear | None,
    ) -> None:
        value = self.inputs.parameter(position, start, bits // 8)
        if self.widths[target] > bits:
            value = exact(self.builder, value, bits, signed)
        self._assign(target, value, values, guard)

    def _launch(self, step: Step, values: Values, guard: Linear | None) -> None:
        values[step.targets[0]] = self.inputs.launch_register(step.detail)

    def _symbol(self, step: Step, values: Values, guard: Linear | None) -> None:
        variable, displacement = step.detail
        values[step.targets[0]] = offset(self.inputs.symbol(variable, step.bits), displacement)

    def _to_global(self, step: Step, values: Values, guard: Linear | None) -> None:
        self._assign(
            step.targets[0], self.inputs.to_global(values[step.sources[0]], step.bits), values, guard
        )

    def _inexact(self, step: Step, values: Values, guard: Linear | None) -> None:
        """An instruction that ptxas must not work out itself, as it could not in the original."""
        inputs, places = [values[source] for source in step.sources], step.detail
        if places and all(atom.is_foreseeable for place in places for atom, _ in inputs[place].terms):
            inputs[places[-1]] = self._hidden(inputs[places[-1]])
        self._instruction(step, tuple(inputs), values, guard)
        if step.rounding == LONE_QUOTIENT:
            self._lone_quotients.add(values[step.targets[0]])

    def _fusing(self, step: Step, values: Values, guard: Linear | None) -> None:
        """A sum without a rounding mode, or a negation: no quotient may newly be fused through it."""
        given = [values[source] for source in step.sources]
        inputs = [self._hidden(value) if value in self._lone_quotients else value for value in given]
        self._instruction(step, tuple(inputs), values, guard)

    def _hidden(self, value: Linear) -> Linear:
        return add(value, self.inputs.hidden_zero())

    def _keep(self, step: Step, values: Values, guard: Linear | None) -> None:
        self._instruction(step, tuple(map(values.__getitem__, step.sources)), values, guard)

    def _instruction(
        self, step: Step, inputs: tuple[Linear, ...], values: Values, guard: Linear | None
    ) -> None:
        builder = self.builder
        if step.effect != PURE or not step.targets:
            self._effect(step, inputs, values, guard)
            return
        may_share = step.rounding in (None, APPROXIMATE)  # Whether a product is fused depends on its uses.
        results = builder.recall((step.template, inputs, step.widths)) if may_share else ()
        widths = [self.widths[target] for target in step.targets]
        if [result.bits for result in results] != widths:
            results = tuple(map(builder.atom, widths))
            builder.append(step.template, inputs, step.widths, PURE).results = results
            inherit(results, inputs)
            if step.template.startswith(_TO_PRIVATE):
                results[0].origin = PRIVATE
            if may_share:
                builder.remember((step.template, inputs, step.widths), results)
        for target, result in zip(step.targets, results, strict=True):
            if guard is None:
                values[target] = result.value
            else:
                self._assign(target, result.value, values, guard)

    def _effect(self, step: Step, inputs: tuple[Linear, ...], values: Values, guard: Linear | None) -> Op:
        op = self.builder.append(step.template, inputs, step.widths, step.effect)
        if guard is not None:
            op.guard, op.otherwise = guard, tuple([values[target] for target in step.targets])
        for target in step.targets:
            result = self.builder.atom(self.widths[target])
            op.results += (result,)
            if step.access is None or guard is not None:
                inherit((result,), op.otherwise if step.access else inputs + op.otherwise)
            result.is_data, result.is_foreseeable = True, False
            values[target] = result.value
        return op

    def _access(self, step: Step, values: Values, guard: Linear | None) -> None:
        access = step.access
        assert access
        address = truncate(offset(values[step.sources[0]], step.detail), step.widths[0])
        bits, signed = 8 * access.lane_size, access.type[0] == "s"
        if access.space == "param" and len(address.terms) == 1 and len(step.targets) == access.lanes:
            atom, coefficient = address.terms[0]
            position = self.inputs.parameter_of.get(atom) if coefficient == 1 and bits <= 64 else None
            parameters = self.inputs.entry.parameters
            if position is not None and can_read_early(parameters[position], address.constant, access.size):
                for lane, target in enumerate(step.targets):
                    place = position, address.constant + lane * access.lane_size
                    self._load_parameter(target, *place, bits, signed, values, guard)
                return
        op = self._effect(step, (address, *map(values.__getitem__, step.sources[1:])), values, guard)
        op.access = access
        for result in op.results:
            if access.space == "param" and self.inputs.places:
                result.origin = MIXED
            if result.bits > bits and op.otherwise.count(ZERO) == len(op.otherwise):
                result.low, result.high = type_range(bits, signed)

    def _unknown(self, step: Step, values: Values, guard: Linear | None) -> None:
        self.builder.append(step.template, (), (), step.effect)
        self.builder.remark(
            "merge", "this instruction is unknown, so no access moves across it", applied=False
        )
        for target in step.targets:
            values[target] = UNREAD

    def _recall(self, step: Step, values: Values, guard: Linear | None) -> None:
        register = step.targets[0]
        if values[register] is UNREAD:
            bits = self.widths[register]
            atom = self.builder.atom(bits)
            atom.is_data, atom.origin = True, MIXED if bits > 1 else None
            template = f"{_move(bits)} {{0}}, {self.pinned[register].name}"
            self.builder.append(template, (), (), PURE).results = (atom,)
            values[register] = atom.value

    def _commit(self, step: Step, values: Values, guard: Linear | None) -> None:
        register = step.sources[0]
        bits = self.widths[register]
        template = f"{_move(bits)} {self.pinned[register].name}, {{0}}"
        self.builder.append(template, (values[register],), (bits,), ORDERED)


def _move(bits: int) -> str:
    return "mov.pred" if bits == 1 else f"mov.b{bits}"
