"""The order of expansion: which key of a test is expanded next, and into what.

The steps are those of a depth-first expansion, but all items that lead to the same further steps are
taken together, as one axis. Only the keys that still need a step are tracked: the pending ones.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Final, NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.yaml_data import Map, Seq
from kernelwright.matrix.keys import KeyChecker
from kernelwright.matrix.plan import Axis, Place, Places, Plan, Row, Rows, Union, Values
from kernelwright.matrix.sections import wrong_kind
from kernelwright.matrix.suite import Document, Suite

MAX_STEPS: Final = 300_000  # Of one test, over all its branches.
MAX_PATH: Final = 5_000  # Steps on the way to one case.

_RANGE: Final = r"\s*(-?[0-9]{1,99})\s*\.\.\s*(-?[0-9]{1,99})\s*(?:\.\.\s*(-?[0-9]{1,99})\s*)?"

Pending = dict[str, tuple[Any, Place]]


class _Run(NamedTuple):
    """Consecutive items of a step that leave the same keys pending."""

    axis: Axis
    settles: frozenset[str]
    brings: Pending


class Planner:
    """Plans the tests of one document."""

    def __init__(self, suite: Suite, document: Document, checker: KeyChecker) -> None:
        self.suite = suite
        self.document = document
        self.checker = checker
        self.groups = suite.dialect.groups
        self.function_key = suite.dialect.function_key
        self.switch = self.groups.switch if self.groups else None
        self.steps = 0
        self.plans: dict[tuple[Any, ...], Plan] = {}
        self.lists: dict[tuple[str, int], list[_Run]] = {}
        self.defaults, self.pending_defaults = self._split(document.defaults)

    def plan(self, test: Map) -> Plan:
        self.checker.check(test)
        row, brings = self._split(test)
        first = Rows((row,), (test,))
        if not brings and not self.pending_defaults:
            return (first,)
        self.steps = 0
        try:
            return (first, *self._expand(_after(self.pending_defaults, _Run(first, frozenset(row), brings))))
        except RecursionError:
            message = "this test takes too many steps to expand"
            advice = "does an entry of `Functions` lead back to itself?" if self.document.functions else None
            raise InputError(error("limit-exceeded", message, test.place).with_help(advice)) from None

    def _is_pending(self, key: str, value: Any) -> bool:
        kind = type(value)
        if kind is Seq or kind is Map or key == self.function_key or (key == self.switch and value):
            return True
        return kind is str and ".." in value and re.fullmatch(_RANGE, value) is not None

    def _split(self, mapping: Map) -> tuple[Row, Pending]:
        """A mapping's finished values, and those that need a step."""
        for value in mapping.values():
            kind = type(value)
            if kind is not int and (".." in value if kind is str else kind is Seq or kind is Map):
                break
        else:
            if self.function_key not in mapping and not (self.switch and mapping.get(self.switch)):
                return mapping, {}
        row: Row = {}
        pending: Pending = {}
        for key, value in mapping.items():
            if self._is_pending(key, value):
                pending[key] = value, (mapping.span, key)
            else:
                row[key] = value
        return row, pending

    def _expand(self, pending: Pending) -> Plan:
        if not pending:
            return ()
        # A place holds one value, unless that is a range.
        state = tuple([(key, place, type(value) is int and value) for key, (value, place) in pending.items()])
        if state not in self.plans:
            self.plans[state] = self._take_steps(pending)
        return self.plans[state]

    def _take_steps(self, pending: Pending) -> Plan:
        factors: list[Axis] = []
        while pending:
            self.steps += 1
            if self.steps > MAX_STEPS or len(factors) > MAX_PATH:
                raise RecursionError
            step = self._next_step(pending)
            if step is None:
                return (*factors, self._leftovers(pending))
            key, runs = step
            pending = pending.copy()
            del pending[key]
            runs = _regrouped(runs, pending)
            if len(runs) != 1:
                branches = [(run.axis, *self._expand(_after(pending, run))) for run in runs]
                return (*factors, *_factored(branches, key))
            factors.append(runs[0].axis)
            pending = _after(pending, runs[0])
        return tuple(factors)

    def _next_step(self, pending: Pending) -> tuple[str, list[_Run]] | None:
        groups = self.groups
        grouped = groups if self.switch in pending else None
        for key, target in self.document.dict_lists:
            if key in pending:
                value = pending[key][0]
                if target is not None:
                    if type(value) is Map:
                        return key, self._pairs(key, target, value)
                elif type(value) in (Map, Seq) and not (grouped and key == grouped.list):
                    return key, self._items(key, value)
        for key in sorted(pending):
            value, place = pending[key]
            if type(value) is Seq:
                kept = (groups and key == groups.list) or (grouped and key in grouped.keys)
                if not kept and key not in self.document.unexpanded:
                    return key, self._elements(key, value)
            elif type(value) is str and (bounds := ".." in value and re.fullmatch(_RANGE, value)):
                return key, self._range(key, bounds, place)
        if self.function_key in pending:
            return self.function_key, [self._function(*pending[self.function_key])]
        return None

    def _leftovers(self, pending: Pending) -> Rows:
        """Values that no step expands: arrays, and the lists of a grouped case."""
        if self.groups and self.switch in pending and self.groups.list in pending:
            self.checker.check_grouped(pending[self.groups.list][0])
        return _one_row(
            {key: value for key, (value, _) in pending.items()},
            Places({key: place for key, (_, place) in pending.items()}),
        )

    def _single(self, entries: Pending) -> _Run:
        brings = {key: entry for key, entry in entries.items() if self._is_pending(key, entry[0])}
        row = {key: value for key, (value, _) in entries.items() if key not in brings}
        return _Run(_one_row(row, Places({key: entries[key][1] for key in row})), frozenset(row), brings)

    def _pairs(self, key: str, target: str, pairs: Map) -> list[_Run]:
        self.checker.check_pairs(target, pairs)
        return [
            self._single({key: (name, (pairs.key_span, name)), target: (pairs[name], (pairs.span, name))})
            for name in sorted(pairs)
        ]

    def _items(self, key: str, items: Any) -> list[_Run]:
        """The runs of a dictionary list, or of one mapping that stands for a list."""
        if (key, id(items)) not in self.lists:
            runs: list[_Run] = []
            plain: list[Map] = []
            for index, item in enumerate([items] if type(items) is Map else items):
                if type(item) is not Map:
                    raise wrong_kind(f"an item of `{key}`", "a mapping", item, items.span(index))
                self.checker.check(item)
                row, brings = self._split(item)
                if brings:
                    runs += [*_plain_run(key, plain), _Run(_one_row(row, item), frozenset(row), brings)]
                    plain = []
                else:
                    plain.append(item)
            self.lists[key, id(items)] = runs + _plain_run(key, plain)
        return self.lists[key, id(items)]

    def _elements(self, key: str, items: Seq) -> list[_Run]:
        if (key, id(items)) not in self.lists:
            files = self.suite.dialect.files
            if files and key == files.key:
                from kernelwright.matrix.matrix_files import find_files

                values, sources = find_files(
                    items, self.suite.matrices_dir, files.extensions, self.checker.found
                )
                runs = self._value_runs(key, values, [(items.span, source) for source in sources])
            else:
                runs = self._value_runs(key, items, [(items.span, index) for index in range(len(items))])
            self.lists[key, id(items)] = runs
        return self.lists[key, id(items)]

    def _value_runs(self, key: str, values: Sequence[Any], places: Sequence[Place]) -> list[_Run]:
        runs, start = [], 0
        for index, value in enumerate(values):
            if self._is_pending(key, value):
                runs += _value_run(key, values[start:index], places[start:index])
                runs.append(self._single({key: (value, places[index])}))
                start = index + 1
        return runs + _value_run(key, values[start:], places[start:])

    def _range(self, key: str, bounds: re.Match[str], place: Place) -> list[_Run]:
        first, last, step = int(bounds[1]), int(bounds[2]), int(bounds[3] or 1)
        find, slot = place
        if step == 0:
            raise InputError(error("invalid-value", "the step of a range cannot be 0", find(slot)))
        size = max(0, (last - first) // step + 1)
        values = range(first, first + size * step, step)
        if key in (self.switch, self.function_key):
            if size > MAX_STEPS:
                raise RecursionError
            return self._value_runs(key, values, [place] * size)
        return [_Run(Values(key, values, size, lambda index: find(slot)), frozenset(), {})]

    def _function(self, name: Any, place: Place) -> _Run:
        """A log names a function as the API does; `Functions` says what that means."""
        if type(name) is not str:
            raise wrong_kind(f"`{self.function_key}`", "text", name, place[0](place[1]))
        if name in self.document.functions:
            return self._items(name, self.document.functions[name] or Map())[0]
        dialect = self.suite.dialect
        function = name if dialect.keep_function_prefix else name.rpartition(f"{dialect.name}_")[2]
        return self._single({"function": (function, place)})


def _one_row(row: Row, owner: Map | Places) -> Rows:
    return Rows((row,), (owner,))


def _plain_run(key: str, items: list[Map]) -> list[_Run]:
    return [_Run(Rows(items, items, key), frozenset().union(*items), {})] if items else []


def _value_run(key: str, values: Sequence[Any], places: Sequence[Place]) -> list[_Run]:
    axis = Values(key, values, len(values), lambda index: places[index][0](places[index][1]))
    return [_Run(axis, frozenset(), {})] if values else []


def _regrouped(runs: list[_Run], pending: Pending) -> list[_Run]:
    """Split the runs whose rows settle different pending keys."""
    regrouped = []
    for run in runs:
        axis = run.axis
        if axis.size == 1 or not isinstance(axis, Rows) or run.settles.isdisjoint(pending):
            regrouped.append(run)
            continue
        contested, start = run.settles.intersection(pending), 0
        for settles, rows in groupby(axis.rows, contested.intersection):
            stop = start + len(list(rows))
            part = axis if stop - start == axis.size else Rows(axis.rows[start:stop], axis.owners[start:stop])
            regrouped.append(_Run(part, settles, {}))
            start = stop
    return regrouped


def _after(pending: Pending, run: _Run) -> Pending:
    if not run.settles.isdisjoint(pending):
        pending = {key: entry for key, entry in pending.items() if key not in run.settles}
    return pending | run.brings if run.brings else pending


def _factored(branches: list[Plan], key: str) -> Plan:
    """The union of the branches, with the factors that all of them end in taken out."""
    shared = 0
    if branches:
        first, shortest = branches[0], min(map(len, branches))
        while shared < shortest - 1 and all(each[-1 - shared] is first[-1 - shared] for each in branches):
            shared += 1
    if not shared:
        return (Union(branches, key),)
    return (Union([branch[:-shared] for branch in branches], key), *branches[0][-shared:])
