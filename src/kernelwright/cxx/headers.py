"""What a tree's headers define, indexed so that a file pays only for the macros that it uses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from kernelwright.cxx.fragments import WORD, without_comments, words
from kernelwright.cxx.macros import Macro, parse_macro
from kernelwright.cxx.outline import Outline
from kernelwright.cxx.skimming import MacroLine


def parse_macros(text: str) -> dict[str, Macro]:
    """The macros of a text of `#define` lines."""
    lines = without_comments(text).splitlines()
    macros = [parse_macro(line.strip().removeprefix("#define")) for line in lines if line.strip()]
    return {macro.name: macro for macro in macros}


class Headers:
    """The files that other files include. Paths are any strings that the callbacks understand."""

    def __init__(
        self,
        lines: Mapping[str, Sequence[MacroLine]],
        includes: Mapping[str, Iterable[str]],
        resolve: Callable[[str, str], str | None],
        outline: Callable[[str], Outline],
    ) -> None:
        """`lines` and `includes` are by header; `resolve` takes an including file and a name."""
        self.resolve = resolve
        self.outline = outline
        self.lines = lines
        self.definers: dict[str, list[str]] = {}
        self.object_like: set[str] = set()
        self._includes = includes
        self._routes: dict[tuple[str, ...], dict[str, int]] = {}
        for path, macros in sorted(lines.items()):
            self.object_like.update([name for name, rest in macros if not (rest or "").startswith("(")])
            for name in dict(macros):
                self.definers.setdefault(name, []).append(path)

    @cached_property
    def _includers(self) -> dict[str, list[str]]:
        includers: dict[str, list[str]] = {}
        for path in sorted(self._includes):
            for included in self._includes[path]:
                includers.setdefault(included, []).append(path)
        return includers

    def routes(self, name: str) -> dict[str, int]:
        """The headers through which a definition of `name` can arrive, each with a rank.

        Following only includes of a higher rank breaks every cycle, keeps a way from each of
        these headers to a definition, and does not depend on which file asks first.
        """
        definers = tuple(self.definers.get(name, ()))
        if definers not in self._routes:
            ranks: dict[str, int] = {}
            seen: set[str] = set()
            stack = [("", iter(definers))]
            while stack:
                path, includers = stack[-1]
                includer = next((other for other in includers if other not in seen), None)
                if includer is not None:
                    seen.add(includer)
                    stack.append((includer, iter(self._includers.get(includer, ()))))
                elif stack.pop() and stack:
                    ranks[path] = len(ranks)
            self._routes[definers] = ranks
        return self._routes[definers]


class MacroUses:
    """Which macros mention which names: what tells the few macros worth expanding from the rest."""

    def __init__(self, lines: Iterable[MacroLine]) -> None:
        self._users: dict[str, list[str]] = {}
        self._pasters: list[tuple[str, str]] = []
        for name, rest in lines:
            params, _, body = rest.partition(")") if rest and rest[0] == "(" else ("", "", rest or "")
            for word in set(words(body)).difference(words(params)):
                self._users.setdefault(word, []).append(name)
            for piece in body.split("##")[:-1]:
                # `REGISTER_##kind` may make any name that starts so.
                start = WORD.match(piece[-100:].rstrip()[::-1])
                if start and len(start[0]) > 3 and start[0][0] == "_":
                    self._pasters.append((start[0][::-1], name))

    def users(self, names: set[str]) -> set[str]:
        """The macros whose replacement may hold one of `names`."""
        found = {user for name in self._users.keys() & names for user in self._users[name]}
        listed = "\n".join(["", *names]) if self._pasters else ""
        for start, user in self._pasters:
            if f"\n{start}" in listed:
                found.add(user)
        return found


def leading_to(names: Iterable[str], tables: Sequence[MacroUses], reserved: frozenset[str]) -> set[str]:
    """`names`, and every macro whose expansion may hold one of them."""
    found = set(names)
    latest = set(found)
    while latest:
        latest = set[str]().union(*(table.users(latest) for table in tables)) - found - reserved
        found |= latest
    return found
