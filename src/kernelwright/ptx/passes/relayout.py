"""Deals a block's elements out to its threads anew, so that each thread gets neighbours.

Without hints, Triton gives thread `t` of `n` the elements `t`, `t + n`, `t + 2n`... which no vector
covers. If what a thread does for each is proved to be one function of the element's index, and no
element depends on another, it does not matter which thread takes which.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from kernelwright.ptx.flow.opcodes import LOAD, PURE, STORE
from kernelwright.ptx.flow.program import Unsupported
from kernelwright.ptx.passes.aliasing import Memory
from kernelwright.ptx.passes.ranges import exact
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.facts import decide
from kernelwright.ptx.ssa.graph import Block, Op
from kernelwright.ptx.ssa.values import (
    Atom,
    Linear,
    alignment,
    offset,
    scale,
    substitute,
    truncate,
)

NAME = "relayout"
MOST_ELEMENTS = 64  # For one thread.


class _Refused(Exception):
    pass


def relayout(block: Block, memory: Memory, builder: Builder) -> bool:
    """Say whether the block was changed. All threads start with it."""
    thread = memory.inputs.launch_atom("%tid.x")
    if block.exit or thread is None:
        return False
    groups = _store_groups(block, thread)
    if not groups:
        return False
    first = groups[0][0]
    builder.step = first.step
    last = max([op.block for op in block.ops], key=lambda part: part.depth)  # Of those that were fused.
    builder.block = scratch = Block(last, block.facts)
    remarks = len(builder.remarks)
    try:
        _require_independent_threads(block, memory)
        width = _Layout(block, groups, thread, memory, builder).rebuild()
    except (_Refused, Unsupported) as refusal:
        builder.remarks[remarks:] = [Remark(NAME, False, first.step.offset, str(refusal))]
        return False
    message = f"each thread now takes {width} neighbouring elements"
    builder.remarks[remarks:] = [Remark(NAME, True, first.step.offset, message)]
    block.ops = [op for op in block.ops if op.effect != STORE] + scratch.ops
    return True


def _store_groups(block: Block, thread: Atom) -> list[list[Op]]:
    """For each output, its stores by address, if each lies a whole block's width after the last."""
    by_base: dict[Hashable, list[Op]] = {}
    for op in block.ops:
        if op.effect == STORE:
            by_base.setdefault((op.inputs[0].terms, op.access), []).append(op)
    groups = [sorted(ops, key=lambda op: op.inputs[0].constant) for ops in by_base.values()]
    for group in groups:
        (terms, start), size = group[0].inputs[0], _size(group[0])
        if (thread, size) not in terms or not 1 < len(group) == len(groups[0]) <= MOST_ELEMENTS:
            return []
        if any(op.inputs[0].constant != start + k * size * (thread.high + 1) for k, op in enumerate(group)):
            return []
    return groups


def _size(op: Op) -> int:
    assert op.access
    return op.access.size


def _require_independent_threads(block: Block, memory: Memory) -> None:
    for op in block.ops:
        if "%lane" in op.template or (op.effect != PURE and not (op.access and op.access.mergeable)):
            raise _Refused("threads may work together, or use more than global memory")
    if memory.inputs.launch_register("%ntid.x").terms:
        raise _Refused("the block's size is not known")


class _Layout:
    def __init__(
        self, block: Block, groups: list[list[Op]], thread: Atom, memory: Memory, builder: Builder
    ) -> None:
        self.block = block
        self.groups = groups
        self.thread = thread
        self.memory = memory
        self.builder = builder
        self.count = len(groups[0])
        self.threads = thread.high + 1
        self.existing: dict[Hashable, Op] = {}
        self.repeats: dict[Atom, Linear] = {}  # Results that an earlier operation already has.
        for op in block.ops:
            signature = _signature(op, [substitute(value, self.repeats) for value in op.reads()])
            first = self.existing.setdefault(signature, op)
            is_repeat = first is not op and not (op.access and memory.writer_of(op))
            if is_repeat and not any(atom.recipe for atom in op.results):
                self.repeats.update(zip(op.results, [atom.value for atom in first.results], strict=True))
        # The last element serves as the model, since it has every guard that any has.
        self.model = self._slice([group[-1] for group in groups])

    def rebuild(self) -> int:
        self._require_independent_elements()
        for element in range(self.count - 1):
            index = offset(self.thread.value, (element + 1 - self.count) * self.threads)
            stores = [op for op in self._replay(index, anew=False) if op.effect == STORE]
            if set(stores) != {group[element] for group in self.groups}:
                raise _Refused("the elements are not all computed alike")
        width = min(self.count & -self.count, 16 // min(_size(op) for op in self.model if op.access))
        if width < 2:
            raise _Refused("no vector would hold two elements")
        copies = []
        for element in range(self.count):
            start = (element // width * width + 1 - self.count) * self.threads + element % width
            copies.append(self._replay(offset(scale(self.thread.value, width), start), anew=True))
        for first in range(0, self.count, width):
            if not all(map(_are_neighbours, zip(*copies[first : first + width], strict=True))):
                raise _Refused("the new layout is not proved to make whole, aligned vectors")
        return width

    def _slice(self, stores: list[Op]) -> list[Op]:
        """The operations that lead from the thread's index to these stores."""
        needed: set[Atom] = set()
        ops = []
        for op in reversed(self.block.ops):
            if op in stores or not needed.isdisjoint(op.results):
                ops.append(op)
                needed.update(atom for value in _operands(op) for atom, _ in value.terms)
        varying, model = {self.thread}, []
        for op in reversed(ops):
            if any(atom in varying for value in _operands(op) for atom, _ in value.terms):
                varying.update(op.results)
                model.append(op)
        if any(
            atom in varying and atom is not self.thread for op in stores for atom, _ in op.inputs[0].terms
        ):
            raise _Refused("two elements may be stored to one place")
        return model

    def _require_independent_elements(self) -> None:
        memory = self.memory
        stores = [group[-1] for group in self.groups]
        for op in self.block.ops:
            if (
                op.effect == LOAD
                and op not in self.model
                and not self._has_copies(op)
                and memory.writer_of(op)
            ):
                raise _Refused("a buffer that is read may also be written")
        for op in self.model:
            for store in stores if op.access else ():
                is_own_element = op.inputs[0] == store.inputs[0] and _size(op) == _size(store)
                if not is_own_element and not memory.apart(memory.origin(op), memory.origin(store)):
                    raise _Refused("one element's result may be another's input")

    def _has_copies(self, load: Op) -> bool:
        """Whether it is another element's version of one of the model's loads."""
        terms = load.inputs[0].terms
        return any(op.effect == LOAD and op.inputs[0].terms == terms for op in self.model)

    def _replay(self, index: Linear, anew: bool) -> list[Op]:
        """The accesses of the model for another index: found among those there are, or made anew."""
        builder, images, accesses = self.builder, self.repeats | {self.thread: index}, []
        for op in self.model:
            builder.step = op.step
            operands = tuple([substitute(value, images) for value in _operands(op)])
            if len(op.results) == 1 and (recipe := op.results[0].recipe):
                atom, value = op.results[0], recipe.make(builder, *operands, *recipe.options)
                is_exact = atom.bits == 1 or atom.quotient
                images[atom] = value if is_exact else exact(builder, value, atom.bits, atom.low < 0)
                continue
            if (
                op.guard is not None
                and (known := decide(operands[len(op.inputs)], builder.block.facts)) is not None
            ):
                if not known:
                    raise _Refused("some elements are never computed")
                operands = operands[: len(op.inputs)]
            twin = builder.duplicate(op, operands) if anew else self.existing.get(_signature(op, operands))
            if twin is None:
                raise _Refused("the elements are not all computed alike")
            images.update(zip(op.results, [atom.value for atom in twin.results], strict=True))
            if op.access:
                accesses.append(twin)
        if not anew and sorted(accesses, key=self.block.ops.index) != accesses and self._works_in_place():
            raise _Refused("the elements are not all read and written in the same order")
        return accesses

    def _works_in_place(self) -> bool:
        addresses = [op.inputs[0] for op in self.model if op.access]
        return len(set(addresses)) < len(addresses)


def _operands(op: Op) -> tuple[Linear, ...]:
    recipe = op.results[0].recipe if len(op.results) == 1 else None
    return recipe.operands if recipe else op.reads()


def _signature(op: Op, operands: Iterable[Linear]) -> Hashable:
    ranges = tuple([(atom.bits, atom.low, atom.high) for atom in op.results])
    return op.template, op.widths, ranges, tuple([truncate(value, 64) for value in operands])


def _are_neighbours(accesses: tuple[Op, ...]) -> bool:
    """Whether they will merge, or are one load. If not, the new layout would only scatter a warp."""
    first, size = accesses[0], _size(accesses[0])
    if any(op.guard != first.guard or any(value.terms for value in op.otherwise) for op in accesses):
        return False
    if all(op.inputs[0] == first.inputs[0] for op in accesses):
        return True
    width = min(16, size * len(accesses))
    if alignment(first.inputs[0].terms, width) < width or first.inputs[0].constant % width:
        return False
    return all(op.inputs[0] == offset(first.inputs[0], at * size) for at, op in enumerate(accesses))
