"""What changed between two releases of an API's header, or of a generated header."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, UsageError
from kernelwright.core.inputs import StrPath, read_source
from kernelwright.core.source import Source, Span
from kernelwright.core.tables import json_text, plural, text_table
from kernelwright.cxx.signatures import Param
from kernelwright.trace.generated import IdTable, read_arguments, read_ids
from kernelwright.trace.model import Api, Function, comparable_type, declare
from kernelwright.trace.reader import HeaderOptions, read_with_meanings
from kernelwright.trace.type_changes import only_gains_const, type_change


class Change(NamedTuple):
    kind: Literal["added", "removed", "changed", "moved", "reused", "renamed"]
    name: str  # Of the function.
    detail: str
    breaking: bool
    location: Span  # In the new header, unless the function was removed.


class ApiDiff(NamedTuple):
    changes: tuple[Change, ...]  # Breaks first, then by kind and name.
    warnings: tuple[Diagnostic, ...]

    @property
    def breaks(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if change.breaking)

    @property
    def summary(self) -> str:
        return f"{plural(len(self.changes), 'change')}, {plural(len(self.breaks), 'break')}"

    def table(self) -> str:
        rows = [
            (each.kind, each.name, "yes" if each.breaking else "no", each.detail) for each in self.changes
        ]
        return (
            f"{text_table(('change', 'function', 'break', 'detail'), rows) if rows else ''}{self.summary}\n"
        )

    def json(self) -> str:
        changes = [
            {
                "kind": kind,
                "name": name,
                "detail": detail,
                "breaking": breaking,
                "file": at.file,
                "line": at.line,
            }
            for kind, name, detail, breaking, at in self.changes
        ]
        return json_text({"changes": changes, "breaks": len(self.breaks)})


def diff_headers(
    old: StrPath,
    new: StrPath,
    *,
    include: Sequence[StrPath] = (),
    old_include: Sequence[StrPath] = (),
    new_include: Sequence[StrPath] = (),
    define: Sequence[str] = (),
    language: str | None = None,
    prefix: str | Sequence[str] = (),
) -> ApiDiff:
    """Compare two generated headers by their text, or two API headers as the compiler sees them.

    `old_include` and `new_include` are searched for one side only, before `include`. The other
    arguments are those of `read_api`.
    """
    before, after = (read_source(path, strict=False) for path in (old, new))
    old_ids, new_ids = read_ids(before), read_ids(after)
    warnings: tuple[Diagnostic, ...] = ()
    if old_ids is not None and new_ids is not None:
        wanted = (prefix,) if isinstance(prefix, str) else tuple(prefix) or ("",)
        found = _generated_changes(before, old_ids, after, new_ids)
        changes = [change for change in found if change.name.startswith(wanted)]
    elif old_ids is not None or new_ids is not None:
        generated, other = (before, after) if new_ids is None else (after, before)
        raise UsageError(f"`{generated.name}` is a generated header and `{other.name}` is not")
    else:
        old_api, new_api = (
            _read(side, HeaderOptions([*own, *include], define, language, prefix))
            for side, own in ((before, old_include), (after, new_include))
        )
        changes = list(_api_changes(old_api.functions, new_api.functions))
        warnings = old_api.warnings + new_api.warnings
    changes.sort(key=lambda change: (not change.breaking, change.kind, change.name))
    return ApiDiff(tuple(changes), warnings)


def _read(header: Source, options: HeaderOptions) -> Api:
    return read_with_meanings(header, options, pointee_fields=True)[0]


def _generated_changes(before: Source, old: IdTable, after: Source, new: IdTable) -> Iterator[Change]:
    old_arguments, new_arguments = read_arguments(before), read_arguments(after)
    owners = {entry.number: name for name, entry in old.items()}
    old, new = ({name: each for name, each in side.items() if not each.retired} for side in (old, new))
    for name, (number, span, _) in old.items():
        if name not in new:
            yield Change("removed", name, f"had ID {number}", True, span)
    for name, (number, span, _) in new.items():
        if name not in old:
            if number in owners:
                yield Change("reused", name, f"new, with ID {number}, which was {owners[number]}", True, span)
            else:
                yield Change("added", name, f"ID {number}", False, span)
            continue
        if old[name].number != number:
            yield Change("moved", name, f"ID {old[name].number} -> {number}", True, span)
        yield from _member_changes(name, old_arguments.get(name, ()), new_arguments.get(name, ()), span)


def _member_changes(name: str, old: Sequence[Param], new: Sequence[Param], span: Span) -> Iterator[Change]:
    """A renamed member is a break too: the code of a profiler names it."""
    if len(old) != len(new):
        was, now = (", ".join(declare(each.type, each.name) for each in side) for side in (old, new))
        yield Change("changed", name, f"({was}) -> ({now})", True, span)
        return
    for before, after in zip(old, new, strict=True):
        if comparable_type(before.type) != comparable_type(after.type):
            yield Change("changed", name, f"{after.name}: {before.type} -> {after.type}", True, span)
        elif before.name != after.name:
            yield Change("renamed", name, f"{before.name} -> {after.name}", True, span)


def _api_changes(old_functions: Sequence[Function], new_functions: Sequence[Function]) -> Iterator[Change]:
    old = {function.name: function for function in old_functions}
    new = {function.name: function for function in new_functions}
    for name, function in old.items():
        if name not in new:
            yield Change("removed", name, function.prototype, True, function.location)
    for name, function in new.items():
        if name not in old:
            yield Change("added", name, function.prototype, False, function.location)
        else:
            yield from _function_changes(old[name], function)


def _function_changes(old: Function, new: Function) -> Iterator[Change]:
    name, place = new.name, new.location
    if len(old.parameters) != len(new.parameters) or old.variadic != new.variadic:
        yield Change("changed", name, f"{old.prototype} -> {new.prototype}", True, place)
        return
    if old.symbol != new.symbol:
        yield Change("changed", name, f"symbol: {old.symbol} -> {new.symbol}", True, place)
    if detail := type_change(old.result, new.result):
        yield Change("changed", name, f"result: {detail}", True, place)
    old_names = [parameter.name for parameter in old.parameters]
    for before, after in zip(old.parameters, new.parameters, strict=True):
        if detail := type_change(before.type, after.type):
            breaking = not only_gains_const(before.type, after.type)
            yield Change("changed", name, f"{after.name}: {detail}", breaking, place)
        elif before.name != after.name:
            # Parameters of one type that trade places compile as before, and mean something else.
            swapped = after.name in old_names
            yield Change("renamed", name, f"{before.name} -> {after.name}", swapped, place)
