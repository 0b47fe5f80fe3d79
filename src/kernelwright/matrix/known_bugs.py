"""Marking the cases that `Known bugs` names, and finding the entries that mark none."""

from collections.abc import Callable, Iterator
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map, Seq
from kernelwright.matrix.columns import Grid, negated, settled
from kernelwright.matrix.dialect import Dialect
from kernelwright.matrix.expressions import Scope, matches
from kernelwright.matrix.keys import PLATFORMS
from kernelwright.matrix.sections import take
from kernelwright.matrix.suite import Document

KNOWN_BUG = "known_bug"


class Usage:
    """What an entry did, over all the documents that include it."""

    def __init__(self) -> None:
        self.marked = False
        self.hidden_by: Span | None = None
        self.lacks_field = ""  # What it would set, if records have no such field.


class _Entry:
    def __init__(self, entry: Map, dialect: Dialect, document: Document, usages: dict[Span, Usage]) -> None:
        self.span = entry.place
        self.usage = usages.setdefault(self.span, Usage())
        ignored = ("category", PLATFORMS) if dialect.bug_platforms else ()
        self.tests = [
            (key, _test(key, wanted, dialect, document))
            for key, wanted in entry.items()
            if key not in ignored
        ]
        platforms = take(entry, PLATFORMS, str, "") if dialect.bug_platforms else ""
        self.platforms = " ".join(sorted(set(split_platforms(platforms))))
        self.key = PLATFORMS if self.platforms else "category"
        if self.key not in document.layout.fields:
            self.usage.lacks_field = self.key

    def matching(self, scope: Scope, among: Any) -> Any:
        grid = scope.grid
        for key, test in self.tests:
            among = grid.both(among, settled(grid.apply(test, scope.get(key))))
            if among is False:
                break
        return among


class KnownBugs:
    """The entries of one document."""

    def __init__(self, dialect: Dialect, document: Document, usages: dict[Span, Usage]) -> None:
        self.dialect = dialect
        self.entries = [_Entry(entry, dialect, document, usages) for entry in document.known_bugs]

    def mark(self, scope: Scope) -> list[tuple[str, Any, Span]]:
        """Set `category` and the platforms; returns each key set, in which rows, and by which entry."""
        grid = scope.grid
        if self.dialect.bug_platforms:
            scope.values[PLATFORMS] = ""
        if not self.entries:
            return []
        exempt = self.dialect.exempt_categories
        eligible = settled(grid.apply(lambda category: category not in exempt, scope.get("category")))
        unmarked = eligible
        taken: list[tuple[_Entry, Any]] = []
        for entry in self.entries:
            matching = entry.matching(scope, eligible)
            if matching is False:
                continue
            if (where := grid.both(unmarked, matching)) is False:
                entry.usage.hidden_by = entry.usage.hidden_by or _first_overlap(grid, taken, matching)
                continue
            entry.usage.marked = True
            taken.append((entry, where))
            unmarked = grid.both(unmarked, negated(matching))
        changes = []
        for entry, where in taken:
            scope.values[entry.key] = grid.choose(where, entry.platforms or KNOWN_BUG, scope.get(entry.key))
            changes.append((entry.key, where, entry.span))
        return changes


def split_platforms(text: str) -> list[str]:
    return text.replace(",", " ").replace(":", " ").split()


def unused_entries(usages: dict[Span, Usage]) -> Iterator[Diagnostic]:
    for span, usage in usages.items():
        if usage.lacks_field:
            message = f"this known bug has no effect: `Arguments` has no `{usage.lacks_field}` to mark"
            yield warning("known-bug-unused", message, span)
        elif usage.marked:
            continue
        elif usage.hidden_by:
            message = "this known bug has no effect: only the first entry that matches a case counts"
            yield warning("known-bug-shadowed", message, span).with_note("matches first", usage.hidden_by)
        else:
            yield warning("known-bug-unused", "this known bug matches no case", span)


def _first_overlap(grid: Grid, taken: list[tuple[_Entry, Any]], matching: Any) -> Span | None:
    return next((entry.span for entry, where in taken if grid.both(where, matching) is not False), None)


def _test(key: str, wanted: Any, dialect: Dialect, document: Document) -> Callable[[Any], bool]:
    field = document.layout.fields.get(key)
    if key == "function" and type(wanted) is str and not (field and field.enum):
        return lambda value: type(value) is str and matches(value, wanted)
    if key in dialect.terminated_arrays:
        # 0 means that the case does not set it; an empty list stands for any other value.
        return lambda value: (
            type(value) is int
            and value != 0
            and type(wanted) is Seq
            and wanted in ([], [value] * (value > 0))
        )
    if field is None or field.enum is None:
        return lambda value: bool(value == wanted)
    names = document.layout.enum_values

    def number(value: Any) -> Any:
        return names[value].value if type(value) is str and value in names else value

    return lambda value: bool(number(value) == number(wanted))
