"""Reading one piece of source once for each set of builds that reads it differently."""

from collections.abc import Callable
from typing import TypeVar

from kernelwright.cxx import limits
from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition

T = TypeVar("T")


class Builds:
    """The builds that one reading is for. It narrows as the reader asks questions."""

    __slots__ = ("condition", "others")

    def __init__(self, condition: Condition, others: list[Condition]) -> None:
        self.condition = condition
        self.others = others

    def meet(self, test: Condition) -> bool:
        """Whether these builds meet `test`. If only some do, the rest get a reading of their own."""
        if test is ALWAYS:
            return True
        meeting = self.condition & test
        if meeting is NEVER:
            return False
        if meeting is not self.condition:
            self.others.append(self.condition & ~test)
            self.condition = meeting
        return True


def variants(condition: Condition, read: Callable[[Builds], T]) -> dict[T, Condition]:
    """Each result that `read` gives among the builds of `condition`, with the builds that give it."""
    results: dict[T, Condition] = {}
    pending = [] if condition is NEVER else [condition]
    for _ in range(limits.MAX_VARIANTS + 1):
        if not pending:
            return results
        builds = Builds(pending.pop(), pending)
        result = read(builds)
        results[result] = results[result] | builds.condition if result in results else builds.condition
    raise limits.LimitError(f"conditions give more than {limits.MAX_VARIANTS} ways to read this")
