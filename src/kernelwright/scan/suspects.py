"""Which of many names a text may hold, found in one quick pass."""

import re
from collections.abc import Iterable

# The tail of a macro's name, from its first underscore before a capital. A pattern that starts with
# one fixed character crosses text ten times as fast as one for whole names would.
_TAIL = re.compile(r"_[A-Z_#][0-9A-Z_a-z]*+")


class Suspects:
    def __init__(self, names: Iterable[str], stems: Iterable[str]) -> None:
        """Any name that starts with one of `stems` is wanted too."""
        self._stems = [(stem[: tail.start()], tail[0]) for stem in stems if (tail := _TAIL.search(stem))]
        self._by_tail: dict[str, list[str]] = {"_#": []}  # As in `REGISTER_##kind`.
        self._tailless: list[str] = []
        self._seen: set[str] = set()
        for name in names:
            if tail := _TAIL.search(name):
                self._by_tail.setdefault(tail[0], []).append(name)
                for underscore in re.finditer("_", tail[0][2:]):  # A macro may paste on the rest.
                    self._by_tail.setdefault(tail[0][: underscore.end() + 2], [])
            else:
                self._tailless.append(name)

    def find(self, text: str) -> list[str] | None:
        """The names that `text` may hold, or `None` if it cannot even make one by pasting."""
        found = _TAIL.findall(text)
        if not self._seen.issuperset(found):
            self._learn(set(found) - self._seen)
        tails = self._by_tail.keys() & found
        names = [name for name in self._tailless if name in text]
        if not tails and not names:
            return None
        return names + [name for tail in tails for name in self._by_tail[tail]]

    def _learn(self, tails: set[str]) -> None:
        self._seen |= tails
        for head, start in self._stems:
            for tail in tails:
                if tail.startswith(start) and head + tail not in self._by_tail.setdefault(tail, []):
                    self._by_tail[tail].append(head + tail)
