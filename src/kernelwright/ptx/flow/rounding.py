"""Keeps ptxas from rounding a rebuilt body otherwise than it did the original.

It fuses a `mul` into `add`s if none has a rounding mode, the product has no other use, and either all
stand in one block or a factor is a constant or in constant memory, as parameters are. It also works out
an approximate instruction of a constant itself, to other bits than the GPU's. Folding brings both about
where the original had neither. Where its choice in the original cannot be told, the entry is refused.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache

from kernelwright.ptx.flow.loop_products import is_copy, refuse_products_that_cross_iterations
from kernelwright.ptx.flow.opcodes import FUSIBLE_PRODUCT, FUSIBLE_SUM, LONE_QUOTIENT, PURE, QUOTIENT
from kernelwright.ptx.flow.program import Loop, Node, Step, Unsupported

_CONSTANT = "constant"
_BANKED = "banked"  # In constant memory, which an instruction reads without a register.
_MAYBE_BANKED = "maybe banked"  # Half a word of it, or parts put together.
_PRODUCT = "product"
_MAYBE_MOVABLE = "product of what may be banked"
_FREE = (_CONSTANT, _BANKED)


class _Value:
    """What ptxas knows of the result of a step. A product with a `block` is fused only there."""

    __slots__ = ("block", "kind", "step")

    def __init__(self, kind: str, step: Step | None = None, block: Node | None = None) -> None:
        self.kind = kind
        self.step = step
        self.block = block


_OPAQUE = _Value("opaque")
_Held = dict[int, _Value]  # By register. Opaque values are left out.


def fix_rounding(
    nodes: list[Node],
    body: list[Node | Loop],
    literals: Iterable[int],
    calls: Mapping[str, int],
    may_hide: bool,
) -> None:
    """What was not fused gets a rounding mode, and what was not constant the action `inexact`.

    `calls` says how often each callee was inlined.
    """
    steps = [step for node in nodes for step in node.steps]
    if not any(step.rounding for step in steps):
        return
    refuse_products_that_cross_iterations(steps, body)
    original = _Original(nodes[0], literals, calls)
    original.follow(body)
    fused = original.fused_steps()
    for step, unknown in original.unknown_sources.items():
        if step.rounding in (FUSIBLE_PRODUCT, FUSIBLE_SUM) and step not in fused:
            step.template, step.rounding = step.template.replace(".", ".rn.", 1), None
        elif may_hide and step.rounding != FUSIBLE_SUM:
            # The sources that would have to become constant for ptxas to do the inexact part itself.
            step.action, step.detail = "inexact", unknown[-1:] if step.rounding == QUOTIENT else unknown
            if step.rounding == QUOTIENT and step not in fused:
                step.rounding = LONE_QUOTIENT
    if fused and may_hide:
        for step in steps:
            if step.rounding == FUSIBLE_SUM or (step.action == "keep" and step.template.startswith("neg.")):
                step.action = "fusing"


class _Original:
    """Follows constants and products through the entry, as ptxas does before it unrolls anything."""

    def __init__(self, entry: Node, literals: Iterable[int], calls: Mapping[str, int]) -> None:
        self.unknown_sources: dict[Step, tuple[int, ...]] = {}  # Their places, for each step that rounds.
        self._literals = {register: _Value(_CONSTANT) for register in literals}
        self._calls = calls
        self._ways_in: dict[Node, list[_Held]] = {entry: [{}]}
        self._jumped_from: dict[Node, Node] = {}  # The first node of a block that ends in a plain jump.
        self._sums: dict[Step, list[Step]] = {}  # That read each product.
        self._other_uses: list[tuple[Step, Node, Step]] = []  # A product, and where it is read.
        self._merged: set[Step | None] = set()  # What meets another value where paths join.

    def follow(self, body: list[Node | Loop]) -> None:
        for item in body:
            if not isinstance(item, Loop):
                self._node(item)
                continue
            ways, carried = self._ways_in[item.head], set(item.carried)
            ways.append({at: value for at, value in ways[0].items() if at not in carried})
            self.follow(item.body)
            for held in self._ways_in.pop(item.head):
                self._merged.update(value.step for at, value in held.items() if at in carried)

    def fused_steps(self) -> set[Step]:
        dead_steps = cache(_dead_steps)
        spoilt = self._merged.union(
            product
            for product, node, use in self._other_uses
            if product in self._sums and use not in dead_steps(node)
        )
        return {
            step for product, sums in self._sums.items() if product not in spoilt for step in (product, *sums)
        }

    def _node(self, node: Node) -> None:
        ways = self._ways_in.pop(node)
        held = ways[0] if len(ways) == 1 else self._meet(ways)
        block = self._jumped_from.get(node, node) if len(ways) == 1 and not node.follows_call else node
        for step in node.steps:
            self._step(step, held, node, block)
        for successor in node.successors:
            passed = {at: held[at] for at in successor.live if at in held}
            self._ways_in.setdefault(successor, []).append(passed)
        if len(node.successors) == 1:
            self._jumped_from[node.successors[0]] = block

    def _step(self, step: Step, held: _Held, node: Node, block: Node) -> None:
        sources = [held.get(at) or self._literals.get(at, _OPAQUE) for at in step.sources]
        if step.rounding:
            unknown = [place for place, source in enumerate(sources) if source.kind != _CONSTANT]
            self.unknown_sources[step] = tuple(unknown)
        # ptxas carries a constant into a callee that has no other call.
        is_shared = step.action == "argument" and self._calls[step.detail] > 1
        result = _result(step, sources, block) if step.guard is None and not is_shared else _OPAQUE
        for source in sources:
            if source.step is None or source is result:
                continue
            if step.rounding == FUSIBLE_SUM and source.block in (None, block):
                self._sums.setdefault(source.step, []).append(step)
            elif step.rounding == FUSIBLE_SUM and source.kind == _MAYBE_MOVABLE:
                raise Unsupported("ptxas may or may not fuse a product with this sum", step.offset)
            else:
                self._other_uses.append((source.step, node, step))
        for target in step.targets:
            earlier = held.pop(target, _OPAQUE)
            if step.guard is not None:
                self._merged.add(earlier.step)
            elif result is not _OPAQUE:
                held[target] = result

    def _meet(self, ways: list[_Held]) -> _Held:
        common = {at: value for at, value in ways[0].items() if all(way.get(at) is value for way in ways)}
        self._merged.update(value.step for way in ways for at, value in way.items() if at not in common)
        return common


def _result(step: Step, sources: list[_Value], block: Node) -> _Value:
    if not step.rounding and _OPAQUE in sources:  # The commonest case by far.
        return _OPAQUE
    kinds = [source.kind for source in sources]
    if step.action == "parameter":
        return _Value(_BANKED)
    if step.access:
        if step.access.space not in ("const", "param") or kinds[0] != _CONSTANT:
            return _OPAQUE
        return _Value(_BANKED if step.access.lane_size >= 4 else _MAYBE_BANKED)
    # A name in a template is a special register.
    if step.effect not in ("", PURE) or step.action == "launch" or "%" in step.template:
        return _OPAQUE
    if kinds.count(_CONSTANT) == len(kinds):
        return _Value(_CONSTANT)
    if is_copy(step) and sources.count(sources[0]) == len(sources):
        return _Value(_MAYBE_BANKED) if len(sources) > 1 and kinds[0] == _BANKED else sources[0]
    if step.template.startswith("abs.") and kinds[0] in (_BANKED, _MAYBE_BANKED):
        return _Value(kinds[0])
    if step.rounding not in (FUSIBLE_PRODUCT, QUOTIENT):
        return _OPAQUE
    # A literal is in the template. A reciprocal is a factor in a register, unless it is of a constant.
    is_second_free = kinds[-1] == _CONSTANT if step.rounding == QUOTIENT else kinds[-1] in _FREE
    if len(kinds) < 2 or kinds[0] in _FREE or is_second_free:
        return _Value(_PRODUCT, step)
    return _Value(_MAYBE_MOVABLE if _MAYBE_BANKED in kinds else _PRODUCT, step, block)


def _dead_steps(node: Node) -> set[Step]:
    """Those whose results nothing reads, which ptxas drops before it counts a product's uses."""
    live = {register for successor in node.successors for register in successor.live}
    dead = set()
    for step in reversed(node.steps):
        if step.targets and step.effect in ("", PURE) and live.isdisjoint(step.targets):
            dead.add(step)
            continue
        if step.guard is None:
            live.difference_update(step.targets)
        else:
            live.add(step.guard)
        live.update(step.sources)
    return dead
