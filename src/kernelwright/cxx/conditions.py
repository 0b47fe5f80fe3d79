"""Conditions on a build's macros: what an `#if` means, whatever way it was written.

A condition is a reduced, ordered decision diagram. Each node asks about one macro and has a
branch for "undefined" and one for each range of values. Nodes are interned, so conditions that
mean the same are the same object, and `V >= 12 && V < 11` *is* `NEVER`.

Combine conditions with `&`, `|` and `~`; print one with `str`; read one with
`cxx.expressions.parse_condition`. A test that is not a macro compared with a constant, such as
`A + B > 3` or `__has_include(<x>)`, is an unknown of its own, named by its text.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping

from kernelwright.cxx import limits


class Condition:
    """A set of builds. Make one with `defined`, `at_least`, `equal_to` or `nonzero`."""

    __slots__ = ("_negation", "_text", "branches", "cuts", "macro", "macros")

    def __init__(self, macro: str, cuts: tuple[int, ...], branches: tuple["Condition", ...]):
        self.macro = macro
        # branches[0] is for an undefined macro; branches[i + 1] for cuts[i - 1] <= value < cuts[i].
        self.cuts = cuts
        self.branches = branches
        self.macros: frozenset[str] = frozenset([macro] if macro else []).union(
            *(branch.macros for branch in branches)
        )
        self._negation: Condition | None = None
        self._text: str | None = None

    def __and__(self, other: "Condition") -> "Condition":
        if self is ALWAYS:
            return other
        return _conjoin(self, other, len(_conjunctions) + limits.MAX_CONDITION_STEPS)

    def __or__(self, other: "Condition") -> "Condition":
        return ~(~self & ~other)

    def __invert__(self) -> "Condition":
        if self._negation is None:
            self._negation = _node(self.macro, self.cuts, [~branch for branch in self.branches])
        return self._negation

    def __str__(self) -> str:
        """A short `#if` expression of the same meaning; empty for `ALWAYS`."""
        if self._text is None:
            self._text = _describe(self)
        return self._text

    def __repr__(self) -> str:
        return f"Condition({str(self)!r})"

    def implies(self, other: "Condition") -> bool:
        """Whether every build that meets this condition meets `other`."""
        return self & ~other is NEVER

    def overlaps(self, other: "Condition") -> bool:
        """Whether some build meets both conditions."""
        return self & other is not NEVER

    def branch(self, value: int | None) -> "Condition":
        """What remains to be met when this node's macro has `value` (`None`: undefined)."""
        return self.branches[0 if value is None else 1 + bisect_right(self.cuts, value)]

    def holds(self, values: Mapping[str, int | None]) -> bool:
        """Whether the build that defines only `values` meets the condition."""
        node = self
        while node.macro:
            node = node.branch(values.get(node.macro))
        return node is ALWAYS

    def assume(self, values: Mapping[str, int | None]) -> "Condition":
        """What remains when the macros in `values` are known (`None`: undefined)."""
        done: dict[Condition, Condition] = {}

        def visit(node: Condition) -> Condition:
            if node.macros.isdisjoint(values):
                return node
            if node.macro in values:
                return visit(node.branch(values[node.macro]))
            if node not in done:
                done[node] = _node(node.macro, node.cuts, [visit(b) for b in node.branches])
            return done[node]

        return visit(self)


ALWAYS = Condition("", (), ())
NEVER = Condition("", (), ())
ALWAYS._negation, ALWAYS._text = NEVER, ""
NEVER._negation, NEVER._text = ALWAYS, "0"

# Both tables only remember the results of pure functions.
_nodes: dict[tuple[str, tuple[int, ...], tuple[Condition, ...]], Condition] = {}
_conjunctions: dict[tuple[Condition, Condition], Condition] = {}


def defined(macro: str) -> Condition:
    """`defined(macro)`."""
    return _node(macro, (), [NEVER, ALWAYS])


def at_least(macro: str, bound: int) -> Condition:
    """`macro >= bound`, where an undefined macro counts as 0."""
    return _node(macro, (bound,), [ALWAYS if bound <= 0 else NEVER, NEVER, ALWAYS])


def equal_to(macro: str, value: int) -> Condition:
    """`macro == value`, where an undefined macro counts as 0."""
    return at_least(macro, value) & ~at_least(macro, value + 1)


def nonzero(macro: str) -> Condition:
    """`#if macro`."""
    return ~equal_to(macro, 0)


def all_of(conditions: Iterable[Condition]) -> Condition:
    """The builds that meet each of `conditions`."""
    result = ALWAYS
    for condition in conditions:
        result &= condition
    return result


def any_of(conditions: Iterable[Condition]) -> Condition:
    """The builds that meet at least one of `conditions`."""
    return ~all_of(~condition for condition in conditions)


def _node(macro: str, cuts: Iterable[int], branches: list[Condition]) -> Condition:
    kept_cuts, kept = [], branches[:2]
    for cut, branch in zip(cuts, branches[2:], strict=True):
        if branch is not kept[-1]:
            kept_cuts.append(cut)
            kept.append(branch)
    if not kept_cuts and kept[0] is kept[1]:
        return kept[0]
    key = macro, tuple(kept_cuts), tuple(kept)
    node = _nodes.get(key)
    if node is None:
        node = Condition(*key)
        if len(node.macros) > limits.MAX_CONDITION_MACROS:
            message = f"a condition depends on more than {limits.MAX_CONDITION_MACROS} macros"
            raise limits.LimitError(message)
        _nodes[key] = node
    return node


def _conjoin(left: Condition, right: Condition, ceiling: int) -> Condition:
    if left is right or right is ALWAYS or left is NEVER:
        return left
    if left is ALWAYS or right is NEVER:
        return right
    if right.macro < left.macro:
        left, right = right, left
    result = _conjunctions.get((left, right))
    if result is not None:
        return result
    if len(_conjunctions) > ceiling:
        raise limits.LimitError("a condition is too intricate to simplify")
    if left.macro == right.macro:
        cuts = tuple(sorted({*left.cuts, *right.cuts}))
        samples = [None, cuts[0] - 1 if cuts else 0, *cuts]
        branches = [_conjoin(left.branch(v), right.branch(v), ceiling) for v in samples]
    else:
        cuts, branches = left.cuts, [_conjoin(b, right, ceiling) for b in left.branches]
    result = _conjunctions[left, right] = _node(left.macro, cuts, branches)
    return result


# Printing. A term is a list of simple tests that must all hold.


def _describe(condition: Condition) -> str:
    """The shorter of an or-of-ands and an and-of-ors form."""
    if simple := _spell_test(condition):
        return simple
    forms = []
    if terms := _cover(condition):
        forms.append(_join(terms, "&&", "||"))
    # One term reads the same in both forms.
    if (not terms or len(terms) > 1) and (terms := _cover(~condition)):
        forms.append(_join([[~test for test in term] for term in terms], "||", "&&"))
    if not forms:
        message = f"a condition has more than {limits.MAX_CONDITION_TERMS} alternatives"
        raise limits.LimitError(message)
    return min(forms, key=len)


def _cover(condition: Condition) -> list[list[Condition]] | None:
    """Terms whose union is `condition`, with no needless test or term; `None` if too many."""
    terms: list[list[Condition]] = []
    uncovered = condition
    while uncovered is not NEVER:
        if len(terms) == limits.MAX_CONDITION_TERMS:
            return None
        term = _widen(list(_path(uncovered)), condition)
        terms.append(term)
        uncovered &= ~all_of(term)
    for term in list(terms):
        if all_of(term).implies(any_of(all_of(other) for other in terms if other is not term)):
            terms.remove(term)
    return terms


def _path(node: Condition) -> Iterator[Condition]:
    """The tests along one way from `node` to `ALWAYS`."""
    while node is not ALWAYS:
        index = max(i for i, branch in enumerate(node.branches) if branch is not NEVER)
        if index == 0:
            yield ~defined(node.macro)
        else:
            yield defined(node.macro)
            if index > 1:
                yield at_least(node.macro, node.cuts[index - 2])
            if index <= len(node.cuts):
                yield ~at_least(node.macro, node.cuts[index - 1])
        node = node.branches[index]


def _widen(term: list[Condition], whole: Condition) -> list[Condition]:
    """Drop or loosen each test of `term` as far as the term still implies `whole`."""
    kept: list[Condition] = []
    for index, test in enumerate(term):
        others = all_of(kept) & all_of(term[index + 1 :])
        if others.implies(whole):
            continue
        looser = (t for t in _looser_tests(test, whole) if (others & t).implies(whole))
        chosen = next(looser, test)
        if kept and _spell_test(chosen & kept[-1]):
            chosen &= kept.pop()  # Two bounds that leave one value.
        kept.append(chosen)
    return kept


def _looser_tests(test: Condition, whole: Condition) -> list[Condition]:
    """Tests that `test` implies, on the values that `whole` tells apart; loosest first."""
    cuts, pending, seen = {0, 1}, [whole], {whole}
    while pending:
        node = pending.pop()
        if node.macro == test.macro:
            cuts.update(node.cuts)
        elif test.macro in node.macros:
            pending += set(node.branches) - seen
            seen.update(node.branches)
    ordered = sorted(cuts)
    tests = [~equal_to(test.macro, cut) for cut in ordered if cut + 1 in cuts]
    tests += [at_least(test.macro, cut) for cut in ordered]
    tests += [~at_least(test.macro, cut) for cut in reversed(ordered)]
    tests.append(equal_to(test.macro, 0))
    return [other for other in tests if test.implies(other)]


def _spell_test(test: Condition) -> str | None:
    """The text of a condition that is one comparison or `defined`, else `None`."""
    if len(test.macros) != 1:
        return None
    macro, cuts = test.macro, test.cuts
    if not cuts:
        return f"defined({macro})" if test is defined(macro) else f"!defined({macro})"
    if test is nonzero(macro):
        return macro
    if ~test is nonzero(macro):
        return f"!{macro}"
    for positive, operator, opposite in (
        (at_least(macro, cuts[0]), ">=", "<"),
        (equal_to(macro, cuts[0]), "==", "!="),
    ):
        if test is positive or ~test is positive:
            return f"{macro} {operator if test is positive else opposite} {cuts[0]}"
    return None


def _join(terms: list[list[Condition]], inner: str, outer: str) -> str:
    def group(term: list[Condition]) -> str:
        text = f" {inner} ".join(_spell_test(test) or "" for test in term)
        return f"({text})" if len(term) > 1 and len(terms) > 1 else text

    ordered = sorted(terms, key=lambda term: ([test.macro for test in term], group(term)))
    return f" {outer} ".join(map(group, ordered))
