"""`kernelwright matrix diff`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from kernelwright.cli import EXIT_FAULTS
from kernelwright.cli.matrix.shared import add_filters, add_layout, add_reading, load_records, suite_options
from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.session import Session
from kernelwright.core.tables import json_text, plural, printable

if TYPE_CHECKING:
    from kernelwright.matrix.comparison import Difference, Group

_FIELDS_SHOWN = 6
_VALUES_SHOWN = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", help="the earlier suite")
    parser.add_argument("suite", help="the later suite")
    add_reading(parser)
    text = "search this folder for the earlier suite's includes, before those of -I"
    parser.add_argument("--old-include", action="append", default=[], metavar="DIR", help=text)
    add_layout(parser)
    add_filters(parser)
    parser.add_argument(
        "--fail-on", choices=["lost", "change"], help="exit 1 if records are lost, or on any change"
    )
    add_format(parser, "text", "json")
    add_output(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.matrix import diff

    reading = suite_options(options)
    reading["include"] = [*options.old_include, *options.include]
    old, new = load_records(options, options.old, reading), load_records(options, options.suite)
    found = diff(old, new)
    totals = f"{len(found.gained):,} gained, {len(found.lost):,} lost"
    if options.format == "json":
        session.write(_json(found, len(old), len(new)), totals)
    else:
        closing = f"{plural(len(old), 'record')} before, {len(new):,} after: {totals}"
        session.write([f"{printable(line)}\n" for line in (*_lines(found), closing)], totals)
    if (options.fail_on == "lost" and found.lost.blocks) or (options.fail_on == "change" and found):
        session.status = EXIT_FAULTS


def _lines(found: Difference) -> Iterator[str]:
    for name, old, new in found.fields:
        yield f"field {name}: " + (
            f"{old} -> {new}" if old and new else f"added, {new}" if new else "removed"
        )
    signed = [("-", group) for group in found.lost_groups] + [("+", group) for group in found.gained_groups]
    width = max((len(f"{group.records:,}") for _, group in signed), default=0)
    # A test's losses and gains stand together, since a changed value is one of each.
    for sign, group in sorted(signed, key=lambda entry: entry[1].name):
        place = f"  {group.span.file}:{group.span.line}" if group.span else ""
        whole = (" (new test)" if sign == "+" else " (whole test)") if group.whole else ""
        yield f"{sign}{group.records:{width},}  {group.name}{whole}{place}"
        yield from (f"{'':{width + 5}}{line}" for line in _value_lines(group, sign))


def _value_lines(group: Group, sign: str) -> Iterator[str]:
    from kernelwright.matrix.listing import plain_value

    word = ("new" if sign == "+" else "no more") if group.values_are_unique else "where"
    for field, values in list(group.values.items())[:_FIELDS_SHOWN]:
        more = f" and {len(values) - _VALUES_SHOWN:,} more" if len(values) > _VALUES_SHOWN else ""
        shown = ", ".join(plain_value(value) or "''" for value in values[:_VALUES_SHOWN])
        yield f"{word} {field}: {shown}{more}"
    if len(group.values) > _FIELDS_SHOWN:
        yield f"and {', '.join(list(group.values)[_FIELDS_SHOWN:])}"


def _json(found: Difference, before: int, after: int) -> str:
    from kernelwright.matrix.listing import json_data

    def entry(group: Group) -> dict[str, Any]:
        return {
            "name": group.name,
            "records": group.records,
            "file": group.span and group.span.file,
            "line": group.span and group.span.line,
            "whole": group.whole,
            "values": {field: list(map(json_data, values)) for field, values in group.values.items()},
            "values_are_unique": group.values_are_unique,
        }

    return json_text(
        {
            "records": {"old": before, "new": after, "gained": len(found.gained), "lost": len(found.lost)},
            "fields": [change._asdict() for change in found.fields],
            "gained": list(map(entry, found.gained_groups)),
            "lost": list(map(entry, found.lost_groups)),
        }
    )
