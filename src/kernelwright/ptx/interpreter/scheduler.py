"""Runs a launch, a wave of blocks at a time.

Threads at the same place run together, and the earliest place runs first, so that threads that took
different branches meet again. A loop that seems to wait for others sleeps until none of them can run.
"""

from math import prod

import numpy as np

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.ptx.interpreter.instructions import compile_instruction
from kernelwright.ptx.interpreter.machine import Frame, Machine
from kernelwright.ptx.interpreter.steps import Call, Jump, Leave, Meeting, Poll, Step, Wait
from kernelwright.ptx.interpreter.values import Array, Fault, Reader, Threads, Unsupported, as_index
from kernelwright.ptx.syntax import Function, Instruction

Place = tuple[int, ...]
"""A routine's number and an instruction's index in it, after those of each call that led there."""

_TURNS_BEFORE_SLEEP = 4096


class _Routine:
    """A frame's instructions, compiled when they first run."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.joins = frozenset(frame.labels.values())
        self.steps: list[tuple[Reader | None, Step] | None] = [None] * len(frame.instructions)


class Scheduler:
    def __init__(self, machine: Machine, entry: Function, max_steps: int) -> None:
        self.machine = machine
        self.entry = entry
        self.max_steps = max_steps
        self.executed = 0  # Instructions, summed over threads.
        self.warnings: dict[tuple[str, int], Diagnostic] = {}
        self._routines: list[_Routine] = []
        self._routine_numbers: dict[Frame, int] = {}
        self._ready: dict[Place, Array] = {}
        self._asleep: dict[Place, Array] = {}
        self._waiting: dict[Meeting, dict[Place, Array]] = {}
        self._current: Instruction | None = None
        self._steps = self._turns = 0
        self._has_polled = False

    def run(self) -> None:
        """Raises InputError at the first fault."""
        wave = self.machine.wave
        try:
            frame = self.machine.start(self.entry)
            for first_block in range(0, prod(wave.launch.grid), wave.blocks):
                wave.start(first_block)
                self.machine.memory.start_wave()
                self._steps = 0
                self._ready[self._number(frame), 0] = np.flatnonzero(wave.live)
                self._run_wave()
        except Fault as fault:
            raise InputError(self._diagnostic(fault)) from None
        except Unsupported as reason:
            what = f"`{self._current.mnemonic}`" if self._current else "this kernel"
            message = f"the interpreter cannot run {what}: {reason}"
            raise InputError(self._diagnostic(Fault("unsupported-instruction", message))) from None

    def _diagnostic(self, fault: Fault) -> Diagnostic:
        place = self._current or self.entry.item
        message = str(fault)
        if fault.thread is not None:
            message += f", in {self.machine.wave.describe(fault.thread)}"
        return error(fault.code, message, self.entry.source.span(place.start, place.end))

    def _number(self, frame: Frame) -> int:
        if frame not in self._routine_numbers:
            self._routine_numbers[frame] = len(self._routines)
            self._routines.append(_Routine(frame))
        return self._routine_numbers[frame]

    def _run_wave(self) -> None:
        while self._ready:
            while self._ready:
                place = min(self._ready)
                self._advance(place, self._ready.pop(place))
            # Threads that have ended since may be all that a meeting waited for.
            for meeting in list(self._waiting):
                self._release(meeting)
            for place, numbers in self._asleep.items():
                _join(self._ready, place, numbers)
            self._asleep.clear()
        for groups in self._waiting.values():
            for place, numbers in groups.items():
                self._step_at(place)
                raise Fault("deadlock", "this waits for threads that never arrive", numbers[0])

    def _step_at(self, place: Place) -> Step:
        """The step of an instruction that has run before, which becomes the one in hand again."""
        routine = self._routines[place[-2]]
        self._current = routine.frame.instructions[place[-1]]
        compiled = routine.steps[place[-1]]
        assert compiled
        return compiled[1]

    def _advance(self, place: Place, numbers: Array) -> None:
        """Run some threads until they branch or wait, or reach a label where others may join them."""
        routine, first = self._routines[place[-2]], place[-1]
        frame, steps, threads = routine.frame, routine.steps, as_index(numbers)
        index = first
        while True:
            self._current = frame.instructions[index]
            compiled = steps[index]
            if compiled is None:
                compiled = steps[index] = compile_instruction(frame, self._current)
            guard, step = compiled
            if isinstance(step, Poll):
                self._has_polled = True
                step = step.action
            if not callable(step):
                break
            if guard is None:
                step(threads)
            elif len(active := numbers[guard(threads)]):
                step(as_index(active))
            if self.machine.remarks:
                self._keep_remarks(self._current)
            index += 1
            if self._ready and index in routine.joins:
                self._count(index - first, numbers)
                _join(self._ready, (*place[:-1], index), numbers)
                return
        self._count(index + 1 - first, numbers)
        if guard is not None:
            passes = guard(threads)
            _join(self._ready, (*place[:-1], index + 1), numbers[~passes])
            numbers = numbers[passes]
        if len(numbers):
            self._transfer(step, (*place[:-1], index), numbers)

    def _count(self, steps: int, numbers: Array) -> None:
        self.executed += steps * len(numbers)
        self._steps += steps
        if self._steps > self.max_steps:
            message = f"the kernel is still running after {self.max_steps:,} steps (see `--max-steps`)"
            raise Fault("step-limit", message, numbers[0])

    def _keep_remarks(self, instruction: Instruction) -> None:
        for remark in self.machine.remarks:
            if (remark.code, instruction.start) not in self.warnings:
                found = self._diagnostic(remark)
                self.warnings[remark.code, instruction.start] = warning(found.code, found.message, found.span)
        self.machine.remarks.clear()

    def _transfer(self, step: Jump | Call | Leave | Wait, place: Place, numbers: Array) -> None:
        if isinstance(step, Jump):
            for target, group in step.targets(numbers):
                sleeps = target <= place[-1] and self._should_sleep()
                _join(self._asleep if sleeps else self._ready, (*place[:-1], target), group)
        elif isinstance(step, Call):
            for frame, group in step.enter(numbers):
                _join(self._ready, (*place, self._number(frame), 0), group)
        elif isinstance(step, Wait):
            step.arrive(as_index(numbers))
            _join(self._waiting.setdefault(step.meeting, {}), place, numbers)
            self._release(step.meeting)
        elif step.ends_thread or len(place) == 2:
            self.machine.wave.live[numbers] = False
        else:
            call = self._step_at(place[:-2])
            assert isinstance(call, Call)
            call.leave(self._routines[place[-2]].frame, numbers)
            _join(self._ready, _next(place[:-2]), numbers)

    def _should_sleep(self) -> bool:
        """Asked at each turn of a loop. Any loop may be waiting, so each sleeps now and then."""
        self._turns += 1
        sleeps = self._has_polled or self._turns % _TURNS_BEFORE_SLEEP == 0
        self._has_polled = False
        return sleeps

    def _release(self, meeting: Meeting) -> None:
        groups = self._waiting[meeting]
        released = meeting.release() if groups else None
        if released is None:
            return
        for place, numbers in list(groups.items()):
            goes = released[numbers]
            del groups[place]
            _join(groups, place, numbers[~goes])
            if goes.any():
                step = self._step_at(place)
                assert isinstance(step, Wait)
                threads: Threads = as_index(numbers[goes])
                step.depart(threads)
                _join(self._ready, _next(place), numbers[goes])


def _next(place: Place) -> Place:
    return (*place[:-1], place[-1] + 1)


def _join(groups: dict[Place, Array], place: Place, numbers: Array) -> None:
    if len(numbers) and place in groups:
        groups[place] = np.sort(np.concatenate((groups[place], numbers)), kind="stable")
    elif len(numbers):
        groups[place] = numbers
