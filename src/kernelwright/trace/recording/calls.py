"""Each call of a recording: as an object, a line of text or a line of JSON."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import UsageError
from kernelwright.core.tables import printable
from kernelwright.trace.recording.columns import Column, Group, in_time_order
from kernelwright.trace.recording.layout import FAILED, UNFINISHED
from kernelwright.trace.recording.lines import Lines
from kernelwright.trace.recording.reader import Recording, Thread
from kernelwright.trace.recording.spelling import as_json, as_text
from kernelwright.trace.recording.timeline import DEPTH, DURATION, START, THREAD
from kernelwright.trace.recording.values import MISSING

_SECOND = 10**9


class Call(NamedTuple):
    """Values are numbers, strings, lists and dicts, or one of the classes in `values`."""

    function: str
    arguments: dict[str, Any]  # What was read through a pointer `p` is under `*p`.
    result: Any  # None for `void`, and if the call is unfinished.
    failed: bool
    start_ns: int
    duration_ns: int | None  # None if the call never returned.
    depth: int
    thread: Thread


def read_calls(recording: Recording) -> Iterator[Call]:
    """The chosen calls, in the order in which they began."""
    return chain.from_iterable(in_time_order(recording, lambda group: _calls(recording, group)))


def _calls(recording: Recording, group: Group) -> list[Call]:
    columns = group.arguments + group.results[1:]
    labels = [column.label for column, _ in columns]
    rows = zip(*(_decoded(*each) for each in columns), strict=True) if columns else repeat(())
    fields = (
        repeat(group.function.signature.name),
        (dict(zip(labels, row, strict=True)) for row in rows),
        _decoded(*group.results[0]) if group.results else repeat(None),
        repeat(group.state == FAILED),
        group.table[START].tolist(),
        repeat(None) if group.state == UNFINISHED else group.table[DURATION].tolist(),
        group.table[DEPTH].tolist(),
        map(recording.threads.__getitem__, group.table[THREAD].tolist()),
    )
    return list(map(Call._make, zip(*fields, strict=False)))


def _decoded(column: Column, raws: list[Any]) -> list[Any]:
    return raws if column.role == "integer" else column.converted(raws, lambda value: value)


def dump(recording: Recording, format: str = "text") -> Iterator[str]:
    """The chosen calls as `text`, or as `json` with one object a line; in pieces of whole lines."""
    if format not in ("text", "json"):
        raise UsageError(f"calls are dumped as `text` or `json`; `{format}` needs `--distinct`")
    write = _text_lines if format == "text" else _json_lines
    return map("".join, in_time_order(recording, lambda group: write(recording, group)))


def _text_lines(recording: Recording, group: Group) -> list[str]:
    table, signature, lines = group.table, group.function.signature, Lines(group)
    lines.each(table[START] // _SECOND, "{:4}.".format)
    lines.numbers("%09d ", table[START] % _SECOND)
    lines.each(table[THREAD], lambda thread: f"[{recording.threads[thread].tid}] ")
    lines.each(table[DEPTH], "  ".__mul__)
    lines.text(f"{printable(signature.name)}(")
    for position, (column, raws) in enumerate(group.arguments):
        _add_text(lines, ", " * (position > 0) + f"{printable(column.label)}=", column, raws)
    lines.text((", ..." if group.arguments else "...") * signature.open_ended + ")")
    for position, (column, raws) in enumerate(group.results):
        _add_text(lines, " -> " if position else " = ", column, raws)
    if group.state == UNFINISHED:
        lines.text(" <unfinished>\n")
    else:
        lines.numbers(" <%d ns, failed>\n" if group.state == FAILED else " <%d ns>\n", table[DURATION])
    return lines.finish()


def _add_text(lines: Lines, before: str, column: Column, raws: list[Any]) -> None:
    if column.label.startswith("*"):  # It is left out if it was not read.
        lines.value(column, raws, lambda value: "" if value is MISSING else before + as_text(value))
    else:
        lines.text(before)
        lines.value(column, raws, as_text)


def _json_lines(recording: Recording, group: Group) -> list[str]:
    table, lines = group.table, Lines(group)
    lines.text(f'{{"function": {as_json(group.function.signature.name)}, "arguments": {{')
    lines.json_members(group.arguments + group.results[1:])
    lines.text('}, "result": ' + "null" * (not group.results))
    if group.results:
        lines.value(*group.results[0], as_json)
    lines.text(f', "failed": {as_json(group.state == FAILED)}')
    lines.numbers(', "start_ns": %d, "duration_ns": ', table[START])
    if group.state == UNFINISHED:
        lines.text("null")
    else:
        lines.numbers("%d", table[DURATION])
    lines.each(table[DEPTH], ', "depth": {}'.format)
    lines.each(table[THREAD], lambda thread: ', "pid": {}, "tid": {}}}\n'.format(*recording.threads[thread]))
    return lines.finish()
