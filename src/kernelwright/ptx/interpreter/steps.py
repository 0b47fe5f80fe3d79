"""What an instruction compiles to, if it is more than an action on the active threads."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from kernelwright.ptx.interpreter.machine import Frame
from kernelwright.ptx.interpreter.values import Action, Array


class Poll(NamedTuple):
    """An action with which a loop may be waiting for other threads, such as a volatile load."""

    action: Action


class Jump(NamedTuple):
    """Splits threads, given by number, among the instructions that they go to."""

    targets: Callable[[Array], Iterable[tuple[int, Array]]]


class Call(NamedTuple):
    enter: Callable[[Array], Iterable[tuple[Frame, Array]]]  # Passes the arguments.
    leave: Callable[[Frame, Array], None]  # Takes the results.


class Leave(NamedTuple):
    """`ret` or `exit`."""

    ends_thread: bool


class Meeting(Protocol):
    """Where threads wait for each other: a barrier, or an operation of a warp."""

    def release(self) -> Array | None:
        """Complete what can be completed, and return a mask of the threads that go on, if any do."""


class Wait(NamedTuple):
    meeting: Meeting
    arrive: Action
    depart: Action


Step = Action | Poll | Jump | Call | Leave | Wait
