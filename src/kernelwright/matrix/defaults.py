"""A dialect's default rules: reading them, and running them on all cases of a grid at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map, Seq
from kernelwright.matrix.columns import (
    ABSENT,
    NUMBERS,
    Column,
    NoValue,
    Vector,
    entries_of,
    first_fault,
    kinds_of,
    negated,
    settled,
)
from kernelwright.matrix.expressions import Expression, ExpressionError, Scope, parse_expression
from kernelwright.matrix.sections import refuse_other_keys, require, take, wrong_kind

# No field holds more, and rules that feed each other could otherwise square a number without end.
_LARGEST_INTEGER = 1 << 1024


class Written(NamedTuple):
    """Where a rule's text stands."""

    container: Map | Seq
    slot: Any

    @property
    def span(self) -> Span:
        return self.container.span(self.slot)


class Assignment(NamedTuple):
    key: str
    overwrites: bool
    value: Expression
    quirk: str  # Why overwriting a given value here deserves a warning.
    written: Written


class Branch(NamedTuple):
    condition: Expression | None  # None for `else`.
    rules: "tuple[Rule, ...]"
    written: Written


class Choice(NamedTuple):
    """Each case takes the first branch whose condition it meets."""

    branches: tuple[Branch, ...]


class Drop(NamedTuple):
    key: str


Rule = Assignment | Choice | Drop


class Effect(NamedTuple):
    """What an assignment did: in the rows `where`, it replaced `before` by `after`."""

    rule: Assignment
    where: Any
    before: Any
    after: Any


class ConditionError(Exception):
    """A condition could not be computed for a row."""

    def __init__(self, written: Written, reason: str, row: int) -> None:
        self.written = written
        self.reason = reason
        self.row = row


def read_rules(container: Map | Seq, slot: Any, quirk: str = "") -> tuple[Rule, ...]:
    """A rule, or a list of rules, which may be nested so that anchors can be shared."""
    written = Written(container, slot)
    value = container[slot]
    if type(value) is Seq:
        return tuple(rule for index in range(len(value)) for rule in read_rules(value, index, quirk))
    if type(value) is str:
        return (_read_assignment(value, quirk, written),)
    if type(value) is not Map:
        raise wrong_kind("a rule", "an assignment, `if`, `first` or `drop`", value, written.span)
    if "drop" in value:
        refuse_other_keys(value, ("drop",))
        return (Drop(require(value, "drop", str)),)
    if "first" not in value:
        refuse_other_keys(value, ("if", "then", "else", "quirk", "first", "drop"))
        return (Choice(tuple(_read_branches(value, quirk))),)
    refuse_other_keys(value, ("first",))
    branches: list[Branch] = []
    for index, row in enumerate(require(value, "first", Seq)):
        if type(row) is not Map:
            raise wrong_kind("an item of `first`", "a mapping", row, value["first"].span(index))
        refuse_other_keys(row, ("if", "then", "quirk"))
        branches += _read_branches(row, quirk)
    return (Choice(tuple(branches)),)


def _read_branches(rule: Map, quirk: str) -> Iterator[Branch]:
    quirk = take(rule, "quirk", str, quirk)
    written = Written(rule, "if")
    condition = _expression(require(rule, "if", str), written)
    if "then" not in rule:
        raise InputError(error("invalid-value", "this `if` has no `then`", rule.key_span("if")))
    yield Branch(condition, read_rules(rule, "then", quirk), written)
    if "else" in rule:
        yield Branch(None, read_rules(rule, "else", quirk), written)


def _read_assignment(text: str, quirk: str, written: Written) -> Assignment:
    target, _, expression = text.partition("=")
    key, sign = target[:-1].strip(), target[-1:]
    if sign not in ("?", ":") or not key.isidentifier():
        message = "a rule must be `KEY ?= EXPRESSION` or `KEY := EXPRESSION`"
        raise InputError(error("syntax-error", message, written.span))
    return Assignment(key, sign == ":", _expression(expression, written), quirk, written)


def _expression(text: str, written: Written) -> Expression:
    try:
        return parse_expression(text)
    except ExpressionError as failure:
        raise InputError(error("syntax-error", f"invalid expression: {failure}", written.span)) from None


def keys_of(rules: tuple[Rule, ...]) -> Iterator[str]:
    """Every key that the rules read."""
    return (key for expression, _, _ in expressions_of(rules) for key in expression.keys)


def expressions_of(rules: tuple[Rule, ...]) -> Iterator[tuple[Expression, str | None, Written]]:
    """Each expression, with the key that it sets unless it is a condition."""
    for rule in rules:
        if type(rule) is Assignment:
            yield rule.value, rule.key, rule.written
        elif type(rule) is Choice:
            for branch in rule.branches:
                if branch.condition:
                    yield branch.condition, None, branch.written
                yield from expressions_of(branch.rules)


def run_rules(rules: tuple[Rule, ...], scope: Scope, effects: list[Effect], active: Any = True) -> None:
    """Change the scope's values in the rows where the settled condition `active` holds."""
    grid = scope.grid
    for rule in rules:
        if type(rule) is Assignment:
            where = active if rule.overwrites else grid.both(active, negated(scope.has(rule.key)))
            if where is not False:
                _assign(rule, scope, where, effects)
        elif isinstance(rule, Drop):
            scope.values[rule.key] = grid.choose(active, ABSENT, scope.get(rule.key))
        elif isinstance(rule, Choice):
            _choose(rule, scope, effects, active)


def _choose(choice: Choice, scope: Scope, effects: list[Effect], remaining: Any) -> None:
    grid = scope.grid
    for branch in choice.branches:
        holds = branch.condition.evaluate(scope) if branch.condition else True
        if type(holds) is not bool:
            if fault := first_fault(grid, holds, remaining):
                raise ConditionError(branch.written, *fault)
            if Vector in kinds_of(holds):
                # A case takes one branch, however many shapes it has.
                holds = grid.apply(lambda each: all(each) if type(each) is Vector else each, holds)
            holds = settled(holds)
        if holds is False:
            continue
        if (taken := grid.both(remaining, holds)) is not False:
            run_rules(branch.rules, scope, effects, taken)
        remaining = grid.both(remaining, negated(holds))
        if remaining is False:
            return


def _assign(rule: Assignment, scope: Scope, where: Any, effects: list[Effect]) -> None:
    grid = scope.grid
    value = rule.value.evaluate(scope)
    kinds = kinds_of(value)
    if NoValue in kinds:
        where = grid.both(where, settled(grid.apply(lambda each: each is not ABSENT, value)))
        if where is False:
            return
    if not kinds <= NUMBERS or not max(map(abs, entries_of(value))) < _LARGEST_INTEGER:
        value = grid.apply(_bounded, value)
    before = scope.get(rule.key)
    scope.values[rule.key] = grid.choose(where, value, before) if type(where) is Column else value
    effects.append(Effect(rule, where, before, value))


def _bounded(value: Any) -> Any:
    for number in value if type(value) is Vector else (value,):
        if type(number) is int and abs(number) >= _LARGEST_INTEGER:
            return NoValue("the result is too large")
    return value
