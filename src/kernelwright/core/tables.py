"""Rows as an aligned table, Markdown, CSV or JSON. Whatever a cell holds stays text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat

Row = Sequence[object]


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def printable(text: str) -> str:
    """Text for a terminal: no control character of the input reaches it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def text_table(heading: Sequence[str], rows: Iterable[Row], *, right: Sequence[str] = ()) -> str:
    """Columns named in `right` are aligned to the right. An empty `heading` is left out."""
    to_right = {index for index, name in enumerate(heading) if name in right}
    columns = []
    # By columns, so that the loops over cells run in C.
    given = list(zip(*filter(None, (heading, *rows)), strict=True))
    for index, column in enumerate(given):
        cells = list(map(str, column))
        if not "".join(cells).isprintable():
            cells = list(map(printable, cells))
        pad = str.rjust if index in to_right else str.ljust
        width = max(map(len, cells)) if index in to_right or index < len(given) - 1 else 0
        columns.append(map(pad, cells, repeat(width)))
    return "".join([line.rstrip() + "\n" for line in map("  ".join, zip(*columns, strict=True))])


def markdown_text(text: str) -> str:
    """Escaped for a Markdown line. An underscore inside a word means nothing, and is left readable."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def markdown_table(heading: Sequence[str], rows: Iterable[Row]) -> str:
    escaped = cache(markdown_text)  # Most cells of a large table recur.
    lines = [[escaped(str(cell)) for cell in row] for row in (heading, *rows)]
    lines.insert(1, ["---"] * len(heading))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def csv_table(heading: Sequence[str], rows: Iterable[Row]) -> str:
    import csv
    import io

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(heading)
    writer.writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and len(cell) > 1 and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


class Json(str):
    """An item of a list for `json_text` that is JSON already."""

    __slots__ = ()


def json_text(value: object) -> str:
    """A JSON object with one key a line, and one line for each item of a list: quick, and good to diff."""
    import json

    encode = json.JSONEncoder(check_circular=False).encode
    if not isinstance(value, dict) or not value:
        return encode(value) + "\n"
    members = []
    for key, member in value.items():
        if isinstance(member, list) and member and isinstance(member[0], dict | Json):
            items = ",\n    ".join(member if isinstance(member[0], Json) else map(encode, member))
            members.append(f"{encode(key)}: [\n    {items}\n  ]")
        else:
            members.append(f"{encode(key)}: {encode(member)}")
    return "{{\n  {}\n}}\n".format(",\n  ".join(members))
