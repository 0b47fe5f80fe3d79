"""Operations across the lanes of a warp: shuffles, votes, matches and reductions."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from kernelwright.ptx.interpreter.form import Form
from kernelwright.ptx.interpreter.instructions.bits import LOGIC
from kernelwright.ptx.interpreter.instructions.floats import extreme
from kernelwright.ptx.interpreter.machine import Machine
from kernelwright.ptx.interpreter.rounding import decode, encode
from kernelwright.ptx.interpreter.steps import Step, Wait
from kernelwright.ptx.interpreter.values import (
    UNDEFINED_BYTE,
    WARP_SIZE,
    Array,
    Fault,
    Reader,
    Threads,
    Writer,
)
from kernelwright.ptx.syntax import Immediate, Operand

Exchange = Callable[..., Sequence[Array]]
"""Takes which lanes take part, then each input, as a row for each warp. Gives each output likewise."""

WHOLE_WARP = Immediate(-1)

_LANES = np.arange(WARP_SIZE, dtype=np.uint32)
_UNDEFINED_WORD = np.uint32(UNDEFINED_BYTE * 0x01010101)


def _rows(values: Array) -> Array:
    return values.reshape(-1, WARP_SIZE)


def _ballot(lanes: Array) -> Array:
    """The last axis, of 32 truth values, as a word."""
    return np.packbits(lanes, axis=-1, bitorder="little").view(np.uint32)


class _WarpMeeting:
    """Threads meet if their instructions have the same modifiers and mask, wherever those stand."""

    def __init__(self, machine: Machine, exchange: Exchange) -> None:
        self.machine = machine
        self.exchange = exchange
        self.arrived = machine.per_thread(np.dtype(bool))
        self.masks = machine.per_thread(np.dtype(np.uint32))
        self.inputs: list[Array] = []
        self.outputs: list[Array] = []

    def arrive(self, threads: Threads, masks: Array, inputs: Sequence[Array]) -> None:
        numbers = self.machine.wave.numbers[threads]
        is_outside = masks >> (numbers % WARP_SIZE).astype(np.uint32) & 1 == 0
        if is_outside.any():
            raise Fault(
                "invalid-mask", "the member mask leaves out its own thread", numbers[is_outside.argmax()]
            )
        self.inputs = self.inputs or [self.machine.per_thread(values.dtype) for values in inputs]
        for kept, values in zip(
            (self.arrived, self.masks, *self.inputs), (True, masks, *inputs), strict=True
        ):
            kept[threads] = values

    def release(self) -> Array | None:
        released = np.zeros_like(self.arrived)
        live, masks = _ballot(_rows(self.machine.wave.live)), self.masks[self.arrived]
        for mask in masks[:1] if (masks == masks[0]).all() else np.unique(masks):
            present = _rows(self.arrived & (self.masks == mask))
            words = _ballot(present)
            warps = np.flatnonzero((words != 0) & (words == live & mask))
            if len(warps):
                self._complete(warps, present[warps])
                _rows(released)[warps] |= present[warps]
        self.arrived &= ~released
        return released if released.any() else None

    def _complete(self, warps: Array, members: Array) -> None:
        results = self.exchange(members, *[_rows(values)[warps] for values in self.inputs])
        self.outputs = self.outputs or [self.machine.per_thread(values.dtype) for values in results]
        for kept, values in zip(self.outputs, results, strict=True):
            _rows(kept)[warps] = np.where(members, values, _rows(kept)[warps])


def meet(
    form: Form, mask: Operand, readers: Sequence[Reader], exchange: Exchange, writers: Sequence[Writer]
) -> Wait:
    """A `.sync` operation: it waits for the threads of `mask` that have not ended."""
    key = form.instruction.mnemonic.replace(".sync", "")  # It may stand before or after the mode.
    meeting = form.machine.meetings.get(key) or _WarpMeeting(form.machine, exchange)
    assert isinstance(meeting, _WarpMeeting)
    form.machine.meetings[key] = meeting
    read_mask = form.reader(mask, "b32")

    def arrive(threads: Threads) -> None:
        meeting.arrive(threads, read_mask(threads), [read(threads) for read in readers])

    def depart(threads: Threads) -> None:
        for write, values in zip(writers, meeting.outputs, strict=True):
            write(threads, values[threads])

    return Wait(meeting, arrive, depart)


def _among_active(
    form: Form, readers: Sequence[Reader], exchange: Exchange, writers: Sequence[Writer]
) -> Step:
    """An operation without `.sync` involves the threads that happen to run it together."""
    size = form.machine.wave.size

    def spread(threads: Threads, values: Array) -> Array:
        full = np.zeros(size, values.dtype)
        full[threads] = values
        return _rows(full)

    def run(threads: Threads) -> None:
        members = spread(threads, np.ones(1, bool))
        results = exchange(members, *[spread(threads, read(threads)) for read in readers])
        for write, values in zip(writers, results, strict=True):
            write(threads, np.broadcast_to(values, members.shape).reshape(-1)[threads])

    return run


def _collective(form: Form, result: str, sources: Sequence[str], exchange: Exchange) -> Step:
    """The usual operands: `d` or `d|p`, the sources, and with `.sync` the mask. `exchange` gives d and p."""
    synchronises = form.take("sync")
    destination, *operands = form.operands(1 + len(sources) + bool(synchronises))
    readers = [form.reader(operand, type) for operand, type in zip(operands, sources, strict=False)]
    writers = form.pair_writers(destination, result)
    if synchronises:
        return meet(form, operands[-1], readers, exchange, writers)
    return _among_active(form, readers, exchange, writers)


def _shuffle(form: Form) -> Step:
    mode, lane = form.need("up", "down", "bfly", "idx"), _LANES.astype(np.int64)

    def exchange(members: Array, values: Array, step: Array, control: Array) -> Sequence[Array]:
        step, segment = step & 31, control >> 8 & 31
        first = lane & segment
        bound = first | control & 31 & ~segment
        if mode == "idx":
            source = first | step & ~segment
        else:
            source = lane - step if mode == "up" else lane + step if mode == "down" else lane ^ step
        is_in_range = source >= bound if mode == "up" else source <= bound
        offered = np.where(members, values, _UNDEFINED_WORD)
        return np.take_along_axis(offered, np.where(is_in_range, source, lane), axis=1), is_in_range

    return _collective(form, form.need("b32"), ["b32"] * 3, exchange)


def _vote(form: Form) -> Step:
    mode = form.need("all", "any", "uni", "ballot")

    def exchange(members: Array, votes: Array) -> Sequence[Array]:
        ayes, everyone = _ballot(votes & members), _ballot(members)
        results = {"all": ayes == everyone, "any": ayes != 0, "uni": (ayes == 0) | (ayes == everyone)}
        return results.get(mode, ayes), members

    return _collective(form, form.need("b32" if mode == "ballot" else "pred"), ["pred"], exchange)


def _active_mask(form: Form) -> Step:
    return _collective(form, form.need("b32"), [], lambda members: (_ballot(members), members))


def _match(form: Form) -> Step:
    wants_all = form.need("any", "all") == "all"

    def exchange(members: Array, values: Array) -> Sequence[Array]:
        peers = _ballot((values[:, :, None] == values[:, None, :]) & members[:, None, :])[..., 0]
        all_match = peers == _ballot(members)
        return peers * all_match if wants_all else peers, all_match

    return _collective(form, "b32", [form.need("b32", "b64")], exchange)


def _reduce(form: Form) -> Step:
    name, type = form.need("add", "min", "max", *LOGIC), form.need("u32", "s32", "b32", "f32")
    if type == "f32" and name in ("min", "max"):
        return _collective(form, type, [type], _float_reduction(form, name == "min"))
    ufunc = {"add": np.add, "min": np.minimum, "max": np.maximum, **LOGIC}[name]

    def exchange(members: Array, values: Array) -> Sequence[Array]:
        # A lane that takes no part holds what changes nothing: zero, or a member's value again.
        filler = 0 if name in ("add", "xor") else np.take_along_axis(values, members.argmax(1)[:, None], 1)
        return ufunc.reduce(np.where(members, values, filler), 1, values.dtype, keepdims=True), members

    return _collective(form, type if type != "f32" else form.need("u32", "s32"), [type], exchange)


def _float_reduction(form: Form, is_minimum: bool) -> Exchange:
    by_magnitude, keeps_nan = form.take("abs"), form.take("NaN")

    def exchange(members: Array, bits: Array) -> Sequence[Array]:
        values = np.abs(decode(bits, "f32")) if by_magnitude else decode(bits, "f32")
        values = np.where(members, values, np.take_along_axis(values, members.argmax(1)[:, None], 1))
        result = reduce(lambda a, b: extreme(a, b, is_minimum, keeps_nan), values.T)
        return encode(result, "f32")[:, None], members

    return exchange


def _elect(form: Form) -> Step:
    def exchange(members: Array) -> Sequence[Array]:
        leader = members.argmax(axis=1).astype(np.uint32)[:, None]
        return leader, leader == _LANES

    return _collective(form, "b32", [], exchange)


def synchronise_warp(form: Form) -> Step:
    form.need("sync")
    return meet(form, form.operands(1)[0], [], lambda members: (), [])


COMPILERS: dict[str, Callable[[Form], Step]] = {
    "shfl": _shuffle,
    "vote": _vote,
    "activemask": _active_mask,
    "match": _match,
    "redux": _reduce,
    "elect": _elect,
}
