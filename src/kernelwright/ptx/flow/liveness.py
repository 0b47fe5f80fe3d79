"""Which registers are live where, in an entry as it was read or as it will be written."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

Place = TypeVar("Place", bound=Hashable)
Name = TypeVar("Name", bound=Hashable)

Use = tuple[Sequence[Name], Sequence[Name]]
"""What an instruction writes and reads. One with a guard also reads what it writes."""


class Liveness(Generic[Place, Name]):
    """`code` has the instructions of each block. It settles soonest with later blocks first."""

    def __init__(
        self, code: Mapping[Place, Sequence[Use[Name]]], successors: Callable[[Place], Iterable[Place]]
    ) -> None:
        self._code = code
        self._successors = {place: tuple(successors(place)) for place in code}
        self.at_start: dict[Place, set[Name]] = {}
        writes: dict[Place, set[Name]] = {}
        for place, uses in code.items():
            live = self.at_start[place] = set()
            written = writes[place] = set()
            for targets, sources in uses:
                for name in sources:
                    if name not in written:
                        live.add(name)
                for name in targets:
                    written.add(name)
        # Literals, and registers that nothing writes, are the same on every path.
        self._assigned: set[Name] = set().union(*writes.values())
        for live in self.at_start.values():
            live &= self._assigned
        self._spread(writes)

    def _spread(self, writes: dict[Place, set[Name]]) -> None:
        predecessors: dict[Place, list[Place]] = {place: [] for place in self._code}
        for place, successors in self._successors.items():
            for successor in successors:
                predecessors[successor].append(place)
        stale = set(self._code)
        while stale:
            for place in self._code:
                if place in stale:
                    stale.remove(place)
                    live, before = self.at_start[place], len(self.at_start[place])
                    for successor in self._successors[place]:
                        live |= self.at_start[successor] - writes[place]
                    if len(live) != before:
                        stale.update(predecessors[place])

    def most_live(self, sizes: Mapping[Name, int]) -> int:
        """The most that is live at once, given the size of each name that is written."""
        size = {name: sizes[name] for name in self._assigned}
        most = 0
        totals: dict[Place, int] = {}  # Of what is live at the start.
        for place, uses in self._code.items():
            live: set[Name] = set()
            total = 0
            for successor in self._successors[place]:
                following = self.at_start[successor]
                is_known = not live and successor in totals
                total += totals[successor] if is_known else sum(map(size.__getitem__, following - live))
                live |= following
            for targets, sources in reversed(uses):
                for name in targets:
                    if name in live:
                        live.remove(name)
                        total -= size[name]
                for name in sources:
                    if name not in live and name in size:
                        live.add(name)
                        total += size[name]
                if total > most:
                    most = total
            totals[place] = total
        return most
