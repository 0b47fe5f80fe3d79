"""Which accesses may touch the same bytes. Each answer that rests on a promise records it."""

from __future__ import annotations

from kernelwright.ptx.flow import opcodes
from kernelwright.ptx.passes.constants import Inputs
from kernelwright.ptx.specializer.assumptions import Extent
from kernelwright.ptx.ssa.facts import assume, bounds
from kernelwright.ptx.ssa.graph import Block, Op, all_ops
from kernelwright.ptx.ssa.values import MIXED, PRIVATE, Linear, add, origin_of

# Where a buffer's size is not given, a range beyond this comes from an index that has no real bound.
MOST_PLAUSIBLE_BYTES = (1 << 31) - 1
_FAR = 1 << 62
_BARRIERS = (opcodes.BARRIER, opcodes.FENCE, opcodes.UNKNOWN)


class Memory:
    def __init__(self, blocks: list[Block], inputs: Inputs, guarded: bool) -> None:
        self.inputs = inputs
        self.guarded = guarded
        self.accesses = [op for op in all_ops(blocks) if op.access]
        self.fence = next(
            (op for op in all_ops(blocks) if op.effect in (opcodes.FENCE, opcodes.UNKNOWN)), None
        )
        self._origins: dict[Op, int] = {}
        self._extents: dict[int, Extent | None] = {}
        self._writers: dict[int, Op | None] = {}

    def origin(self, op: Op) -> int:
        """The pointer parameter that an access goes through, or PRIVATE, or MIXED if we cannot tell."""
        if op not in self._origins:
            assert op.access
            origin = origin_of(op.inputs[0]) if op.access.space in (None, "global") else PRIVATE
            is_unclear = origin == PRIVATE and op.access.space == "global"
            self._origins[op] = MIXED if origin is None or is_unclear else origin
        return self._origins[op]

    def obstacle(self, moved: Op, other: Op) -> str | None:
        """Why two operations, of which `moved` is a plain access, may not change places."""
        assert moved.access
        if other.effect in _BARRIERS:
            return "a barrier, a call or an unknown instruction"
        if not other.access or not (moved.access.writes or other.access.writes):
            return None
        if other.effect == opcodes.ATOMIC:
            return None if not moved.access.writes and not self.writer_of(moved) else "an atomic"
        if "nc" in moved.access.qualifiers or not self.may_overlap(moved, other):
            return None
        return f"a {'store' if other.access.writes else 'load'} that may overlap it"

    def may_overlap(self, first: Op, second: Op) -> bool:
        assert first.access
        assert second.access
        origins = self.origin(first), self.origin(second)
        if PRIVATE in origins:
            other = second if origins[0] == PRIVATE else first
            return self.origin(other) < 0 and other.access is not None and other.access.space != "global"
        if origins[0] != origins[1] and min(origins) >= 0:
            return not self.apart(*origins)
        distance = add(first.inputs[0], second.inputs[0], -1)
        low, high = bounds(distance, second.facts)
        is_clear = high <= -first.access.size or low >= second.access.size
        return not (is_clear and max(-low, high) < _FAR)

    def writer_of(self, load: Op) -> Op | None:
        """Something, anywhere in the kernel and in any thread, that may change what a load reads."""
        origin = self.origin(load)
        if origin not in self._writers:
            writes = (op for op in self.accesses if op.access and op.access.writes)
            found = (op for op in writes if self._may_share_buffer(origin, self.origin(op)))
            self._writers[origin] = self.fence or next(found, None)
        return self._writers[origin]

    def _may_share_buffer(self, read: int, written: int) -> bool:
        if written == PRIVATE and read != PRIVATE:
            return read == MIXED and self._has_generic_reads()
        return not self.apart(read, written)

    def _has_generic_reads(self) -> bool:
        return any(op.access and not op.access.space and self.origin(op) == MIXED for op in self.accesses)

    def apart(self, first: int, second: int) -> bool:
        """Whether two origins may be taken to be different buffers."""
        first, second = sorted((first, second))
        if first < 0 or first == second:
            return False
        places = self.inputs.places[first], self.inputs.places[second]
        if places not in self.inputs.reliance.apart:
            one, other = (self.inputs.assumptions.pointers[place].buffer for place in places)
            if one is None or other is None or one == other:
                return False
            extents = self._extent(first), self._extent(second)
            if self.guarded and None in extents:
                return False
            self.inputs.reliance.apart[places] = extents
        return True

    def _extent(self, origin: int) -> Extent | None:
        """The bytes that all threads touch through a pointer, if they are proved to be in its buffer."""
        if origin not in self._extents:
            reaches = [_reach(op) for op in self.accesses if self.origin(op) == origin]
            low, high = min(low for low, _ in reaches), max(high for _, high in reaches)
            declared = self.inputs.assumptions.pointers[self.inputs.places[origin]].extent
            first, end = declared or (0, MOST_PLAUSIBLE_BYTES)
            self._extents[origin] = (low, high) if first <= low < high <= end else None
        return self._extents[origin]


def _reach(op: Op) -> Extent:
    assert op.access
    address = op.inputs[0]
    distance = Linear(tuple([term for term in address.terms if not term[0].pointer]), address.constant)
    if len(distance.terms) == len(address.terms):
        return -_FAR, _FAR
    low, high = bounds(distance, op.facts if op.guard is None else assume(op.facts, op.guard))
    return low, high + op.access.size
