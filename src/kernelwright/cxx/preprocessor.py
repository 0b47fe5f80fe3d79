"""A preprocessor for all builds at once: the condition of any offset, and its macros.

Nothing is computed before it is asked for. The condition of an `#if` is read only if something
wanted is inside it, and a macro is followed into headers only if wanted text uses it.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping

from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition
from kernelwright.cxx.expressions import parse_condition
from kernelwright.cxx.fragments import WORD, words
from kernelwright.cxx.headers import Headers
from kernelwright.cxx.limits import SourceError
from kernelwright.cxx.macros import Budget, Macro, expand, parse_macro
from kernelwright.cxx.outline import Branch, Directive, Outline
from kernelwright.cxx.variants import Builds, variants

# What the source has made of one macro: its definition (`None` after `#undef`) in each set of
# builds. In the remaining builds it is whatever the command line says.
Cases = dict[Macro | None, Condition]

_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")


class Environment:
    """What all files of a tree share."""

    def __init__(
        self,
        headers: Headers,
        given: Mapping[str, Macro] = {},
        defaults: Mapping[str, Macro] = {},
        reserved: frozenset[str] = frozenset(),
        closed: bool = False,
    ) -> None:
        """`given` are the build's macros, and if `closed` it has no others. `defaults` stand in
        for headers that the tree lacks. `reserved` names are never expanded."""
        self.headers = headers
        self.given = given
        self.outside = {**defaults, **given}
        self.reserved = reserved
        self.closed = closed
        self.names = (headers.definers.keys() | self.outside.keys()) - reserved
        self.object_like = headers.object_like.union(n for n, m in self.outside.items() if m.params is None)
        self._header_views: dict[str, Preprocessor] = {}

    def header(self, path: str) -> "Preprocessor":
        """A header, read once for all its includers, which then apply their own macros."""
        if path not in self._header_views:
            self._header_views[path] = Preprocessor(path, self.headers.outline(path), self, shared=True)
        return self._header_views[path]


class _History:
    """One macro through one file, worked out only as far as it has been asked for."""

    __slots__ = ("busy", "cases", "events")

    def __init__(self, events: list[tuple[int, Directive | str]]) -> None:
        self.events = events  # Its `#define`s and `#undef`s, and the includes that may bring one.
        self.cases: list[Cases] = [{}]  # Before each event.
        self.busy = False


class Preprocessor:
    """One file. Every method may raise `SourceError`."""

    def __init__(self, path: str, outline: Outline, environment: Environment, shared: bool = False) -> None:
        self.path = path
        self.outline = outline
        self.environment = environment
        self.budget = Budget()
        self.local: dict[str, list[Directive]] = {}
        self.used_includes = False  # Whether any answer so far depends on what the file includes.
        self._shared = shared
        self._includer: tuple[Preprocessor, int] | None = None
        self._base = ALWAYS
        self._histories: dict[str, _History] = {}
        self._includes: list[tuple[int, str]] | None = None
        # For each branch: its condition, and that of reaching the next branch of its group.
        self._branches: dict[Branch, tuple[Condition, Condition]] = {}
        for directive in outline.directives:
            if directive.keyword in ("define", "undef"):
                name = WORD.match(directive.rest)
                if name and name[0] not in environment.reserved:
                    self.local.setdefault(name[0], []).append(directive)

    def enter(self, offset: int, path: str) -> "Preprocessor":
        """The file that is included at `offset`, with the macros and the condition that hold there."""
        inner = Preprocessor(path, self.environment.headers.outline(path), self.environment)
        inner.local = {name: [] for name in self.local} | inner.local
        inner._includer, inner._base = (self, offset), self.condition_at(offset)
        return inner

    def may_be_macro(self, name: str) -> bool:
        return name in self.local or name in self.environment.names

    def may_hold_macro(self, text: str) -> bool:
        found = words(text)
        if self.local and not self.local.keys().isdisjoint(found):
            return True
        names = self.environment.names if "(" in text else self.environment.object_like
        return not names.isdisjoint(found)

    def is_macro(self, name: str, offset: int) -> bool:
        """Whether `name` has a definition at `offset` in some build."""
        return self.may_be_macro(name) and (name in self.environment.outside or any(self.cases(name, offset)))

    def can_see(self, name: str) -> bool:
        """Whether this file, the build or an included header has anything to say about `name`."""
        return name in self.environment.outside or bool(self._events(name))

    def condition_at(self, offset: int) -> Condition:
        """The builds that compile the text at `offset`."""
        branch = self.outline.branch_at(offset)
        if branch is None:
            return self._base
        unread, earlier = [], branch
        while earlier not in self._branches:
            unread.append(earlier)
            if not (earlier := earlier.previous or earlier.parent):  # type: ignore[assignment]
                break
        for each in reversed(unread):
            self._branches[each] = self._read_branch(each)
        return self._branches[branch][0]

    def _read_branch(self, branch: Branch) -> tuple[Condition, Condition]:
        if branch.previous:
            reached = self._branches[branch.previous][1]
        else:
            reached = self._branches[branch.parent][0] if branch.parent else self._base
        if reached is NEVER or branch.keyword == "else" or self._is_guard(branch):
            return reached, NEVER
        test = branch.test
        if branch.keyword.endswith("def"):
            name = WORD.match(test)
            test = f"{'!' if branch.keyword.endswith('ndef') else ''}defined({name[0] if name else ''})"
        try:
            taken = self._evaluate(test, branch.start, reached)
        except SourceError as fault:
            line = self.outline.position(branch.start)[0]
            where = f"of `{self.path.rpartition('/')[2]}`"
            if "(in the `#" in str(fault):
                raise
            raise type(fault)(f"{fault} (in the `#{branch.keyword}` at line {line} {where})") from None
        return taken, reached & ~taken

    def _is_guard(self, branch: Branch) -> bool:
        """`#ifndef X` then `#define X`, around a whole file, is no choice that a build makes."""
        if "ndef" not in branch.keyword and "!" not in branch.test:
            return False
        directives = self.outline.directives
        if len(directives) < 2 or directives[0].start != branch.start or directives[1].keyword != "define":
            return False
        name, *value = directives[1].rest.split() or [""]
        test = branch.keyword + "".join(branch.test.split())
        return (
            test in (f"ifndef{name}", f"if!defined({name})", f"if!defined{name}")
            and (not value or name.rstrip("_").endswith(("_H", "_HPP", "_CUH", "_INCLUDED")))
            and all(d.branch and d.branch.previous is not branch for d in self.outline.directives[2:-1])
        )

    def _evaluate(self, test: str, offset: int, within: Condition) -> Condition:
        """The builds among `within` in which an `#if` with `test` at `offset` is taken."""
        if not test:
            raise SourceError("a condition is empty")
        closed = self.environment.closed and not self._shared
        if not any(map(self.may_be_macro, words(test))):
            return within & parse_condition(test, closed=closed)

        def read(builds: Builds) -> Condition:
            def settle(match: re.Match[str]) -> str:
                name = match[1] or match[2]
                known, macro = self._choose(name, self.cases(name, offset), builds)
                return f" {int(macro is not None)} " if known else match[0]

            def lookup(name: str) -> Macro | None:
                known, macro = self._choose(name, self.cases(name, offset), builds)
                if macro is None:
                    return Macro(name, None, "0") if known else None
                # A macro may itself expand to `defined(X)`, which must be settled before `X` is seen.
                if macro.params is None and "defined" in macro.body:
                    return Macro(name, None, _DEFINED.sub(settle, macro.body))
                return macro

            text = expand(_DEFINED.sub(settle, test), lookup, self.budget)
            return parse_condition(text.strip() or "0", closed=closed)

        taken = NEVER
        for result, builds in variants(within, read).items():
            taken |= result & builds
        return taken

    def _choose(self, name: str, cases: Cases, builds: Builds) -> tuple[bool, Macro | None]:
        """Whether it is known what `name` is in `builds`, and if so its definition."""
        for macro, condition in cases.items():
            if builds.meet(condition):
                return True, macro
        macro = None if self._shared else self.environment.outside.get(name)
        return macro is not None, macro

    def expand(self, text: str, offset: int, builds: Builds) -> str:
        """Replace the macros in `text`, as they are defined at `offset` in `builds`."""
        local, names = self.local, self.environment.names

        def lookup(name: str) -> Macro | None:
            if name not in local and name not in names:
                return None
            cases = self.cases(name, offset)
            # `#ifndef N / #define N 4` gives a default; what else a build might give cannot be known.
            if any(name in condition.macros for condition in cases.values()):
                cases = {macro: condition.assume({name: None}) for macro, condition in cases.items()}
            return self._choose(name, cases, builds)[1]

        return expand(text, lookup, self.budget, self.may_hold_macro)

    def cases(self, name: str, offset: int) -> Cases:
        """What this file and its includes have made of `name` before `offset`."""
        if not self.may_be_macro(name):
            return {}
        history = self._histories.get(name)
        if history is None:
            history = self._histories[name] = _History(self._events(name))
            if self._includer:
                history.cases[0] = self._includer[0].cases(name, self._includer[1])
        count = bisect_left(history.events, (offset,))
        if len(history.cases) <= count and not history.busy:
            history.busy = True  # Headers that include each other can ask in a circle.
            try:
                for start, event in history.events[len(history.cases) - 1 : count]:
                    history.cases.append(_override(history.cases[-1], self._effect(name, start, event)))
            finally:
                history.busy = False
        return history.cases[min(count, len(history.cases) - 1)]

    def includes(self) -> list[tuple[int, str]]:
        """The offset and path of each `#include` whose file is known."""
        self.used_includes = True
        if self._includes is None:
            resolve = self.environment.headers.resolve
            found = [(start, resolve(self.path, name)) for start, name in self.outline.includes()]
            self._includes = [(start, path) for start, path in found if path and path != self.path]
        return self._includes

    def _events(self, name: str) -> list[tuple[int, Directive | str]]:
        events: list[tuple[int, Directive | str]] = [(d.start, d) for d in self.local.get(name, ())]
        if ranks := self.environment.headers.routes(name):
            own = ranks.get(self.path, -1) if self._shared else -1
            events += [(start, path) for start, path in self.includes() if ranks.get(path, -1) > own]
        return sorted(events, key=lambda event: event[0])

    def _effect(self, name: str, start: int, event: Directive | str) -> Cases:
        reached = self.condition_at(start)
        if reached is NEVER:
            return {}
        if isinstance(event, Directive):
            return {parse_macro(event.rest) if event.keyword == "define" else None: reached}
        header = self.environment.header(event)
        return {
            macro: reached if condition is ALWAYS else self._evaluate(str(condition), start, reached)
            for macro, condition in header.cases(name, len(header.outline.text)).items()
        }


def _override(earlier: Cases, later: Cases) -> Cases:
    untouched = ALWAYS
    for condition in later.values():
        untouched &= ~condition
    merged = {macro: condition & untouched for macro, condition in earlier.items()}
    for macro, condition in later.items():
        merged[macro] = merged.get(macro, NEVER) | condition
    return {macro: condition for macro, condition in merged.items() if condition is not NEVER}
