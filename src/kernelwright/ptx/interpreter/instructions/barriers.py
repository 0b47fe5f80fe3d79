"""The sixteen barriers of a block."""

from collections.abc import Callable

import numpy as np

from kernelwright.ptx.interpreter.form import Form
from kernelwright.ptx.interpreter.instructions.warps import synchronise_warp
from kernelwright.ptx.interpreter.machine import Machine
from kernelwright.ptx.interpreter.steps import Step, Wait
from kernelwright.ptx.interpreter.values import WARP_SIZE, Array, Fault, Threads
from kernelwright.ptx.syntax import SINK, Immediate

_BARRIER_COUNT = 16


class _Barriers:
    """A barrier opens when the number of threads that it names has arrived, or all that have not ended."""

    def __init__(self, machine: Machine) -> None:
        self.wave = machine.wave
        flag, word = np.dtype(bool), np.dtype(np.uint32)
        self.waits, self.votes = machine.per_thread(flag), machine.per_thread(flag)
        self.names, self.counts = machine.per_thread(word), machine.per_thread(word)
        self.ayes, self.noes = machine.per_thread(word), machine.per_thread(word)
        # Which warps have arrived without waiting, at each barrier.
        self.passed = machine.memory.scratch(_BARRIER_COUNT * self.wave.size // WARP_SIZE, flag)
        self.passed = self.passed.reshape(_BARRIER_COUNT, self.wave.blocks, -1)

    def check(self, threads: Threads, names: Array) -> None:
        if (is_invalid := names >= _BARRIER_COUNT).any():
            message = f"barrier {names[is_invalid][0]} does not exist; a block has {_BARRIER_COUNT}"
            raise Fault("out-of-bounds", message, self.wave.numbers[threads][is_invalid.argmax()])

    def pass_by(self, threads: Threads, names: Array) -> None:
        self.passed[names, self.wave.block_of[threads], self.wave.rank[threads] // WARP_SIZE] = True

    def release(self) -> Array | None:
        released = np.zeros_like(self.waits)
        names = self.names[self.waits]
        for name in names[:1] if (names == names[:1]).all() else np.unique(names):
            released |= self._open(int(name))
        self.waits &= ~released
        return released if released.any() else None

    def _open(self, name: int) -> Array:
        def by_warp(values: Array) -> Array:
            return values.reshape(self.wave.blocks, -1, WARP_SIZE)

        here, live = by_warp(self.waits & (self.names == name)), by_warp(self.wave.live)
        is_complete = (here == live).all(axis=2)
        is_present = is_complete & here.any(axis=2)
        needed = np.where(here, by_warp(self.counts), 0).max(axis=(1, 2))
        arrived = (is_present | self.passed[name]).sum(axis=1) * WARP_SIZE
        opens = ((needed > 0) & (arrived >= needed)) | (is_complete.all(axis=1) & is_present.any(axis=1))
        goes = here & (is_present & opens[:, None])[:, :, None]
        self.passed[name][opens] = False
        for total, votes in ((self.ayes, self.votes), (self.noes, ~self.votes)):
            counted = (goes & by_warp(votes)).sum(axis=(1, 2), dtype=np.uint32, keepdims=True)
            np.copyto(by_warp(total), counted, where=goes)
        return goes.reshape(-1)


def _barrier(form: Form) -> Step:
    if form.take("warp"):
        return synchronise_warp(form)
    form.drop(("cta", "aligned"))
    kind = form.need("sync", "red", "arrive")
    reduction = form.need("popc", "and", "or") if kind == "red" else None
    if reduction:
        destination, *operands, vote = form.operands(3, 4)
        write = form.writer(destination, form.need("u32" if reduction == "popc" else "pred"))
    else:
        operands, vote, write = list(form.operands(1, 2)), Immediate(0), form.writer(SINK, "pred")
    read_name, read_vote = form.reader(operands[0], "u32"), form.reader(vote, "pred")
    read_count = form.reader(operands[1] if operands[1:] else Immediate(0), "u32")
    barriers = form.machine.meetings.get("bar") or _Barriers(form.machine)
    assert isinstance(barriers, _Barriers)
    form.machine.meetings["bar"] = barriers

    def arrive(threads: Threads) -> None:
        barriers.check(threads, names := read_name(threads))
        if kind == "arrive":
            barriers.pass_by(threads, names)
            return
        barriers.waits[threads], barriers.votes[threads] = True, read_vote(threads)
        barriers.names[threads], barriers.counts[threads] = names, read_count(threads)

    def depart(threads: Threads) -> None:
        if reduction == "and":
            write(threads, barriers.noes[threads] == 0)
        elif reduction:
            write(threads, barriers.ayes[threads])

    return arrive if kind == "arrive" else Wait(barriers, arrive, depart)


COMPILERS: dict[str, Callable[[Form], Step]] = {"bar": _barrier, "barrier": _barrier}
