"""`kernelwright matrix count`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from kernelwright.cli.matrix.shared import add_filters, add_layout, add_suite, load_records
from kernelwright.cli.options import add_format, add_output, comma_list, positive_integer
from kernelwright.cli.session import Session
from kernelwright.core.tables import csv_table, json_text, plural, text_table

_Counts = Sequence[tuple[tuple[Any, ...], int]]


def add_arguments(parser: ArgumentParser) -> None:
    add_suite(parser)
    add_layout(parser)
    add_filters(parser)
    text = "fields, or `test` for each entry of Tests with the lists that multiply it (default: test)"
    parser.add_argument("--by", action="extend", type=comma_list, default=[], metavar="KEY,...", help=text)
    parser.add_argument("-n", "--limit", type=positive_integer, metavar="N", help="show the N largest counts")
    add_format(parser, "table", "json", "csv")
    add_output(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.matrix import count_by

    records = load_records(options, options.suite)
    keys = options.by or ["test"]
    per_test = "test" in keys and "test" not in records.fields
    fields = [key for key in keys if not per_test or key != "test"]
    if per_test and options.layout:
        # A data file knows its tests only by name.
        per_test = False
        fields[:0] = [key for key in ("name", "function") if key in records.fields and key not in fields][:1]
    counts = (
        count_by(records, *fields, per_test=per_test).most_common(options.limit) if records.blocks else []
    )
    total = len(records)
    if options.format == "json":
        text = _json(counts, fields, per_test, total)
    else:
        text = _table(counts, fields, per_test, total, options.format)
    session.write(text, plural(total, "record"))


def _json(counts: _Counts, fields: list[str], per_test: bool, total: int) -> str:
    from kernelwright.matrix.listing import json_data

    groups = []
    for key, count in counts:
        group = {"records": count, "values": dict(zip(fields, map(json_data, key[per_test:]), strict=True))}
        if per_test:
            name, span, lists = key[0]
            multipliers = [{"key": each, "size": size} for each, size in lists]
            group["test"] = {"name": name, "file": span.file, "line": span.line, "lists": multipliers}
        groups.append(group)
    return json_text({"records": total, "groups": groups})


def _table(counts: _Counts, fields: list[str], per_test: bool, total: int, form: str) -> str:
    from kernelwright.matrix.listing import plain_value

    heading = [*fields, *(["test", "source", "lists"] if per_test else [])]
    rows: list[list[object]] = []
    for key, count in counts:
        numbers = [count] if form == "csv" else [f"{count:,}", f"{count / total:.1%}"]
        values = [value if type(value) in (int, float) else plain_value(value) for value in key[per_test:]]
        rows.append([*numbers, *values])
        if per_test:
            name, span, lists = key[0]
            rows[-1] += [
                name,
                f"{span.file}:{span.line}",
                " x ".join(f"{size:,} {each}" for each, size in lists),
            ]
    if form == "csv":
        return csv_table(["records", *heading], rows)
    table = text_table(["records", "share", *heading], rows, right=["records", "share"])
    return f"{table}{plural(total, 'record')} in all\n"
