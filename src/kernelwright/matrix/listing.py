"""Records as text: a table, JSON lines, or YAML that can be expanded again."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from math import isfinite
from typing import Any

from kernelwright.core import yaml
from kernelwright.core.diagnostics import UsageError
from kernelwright.core.source import Source
from kernelwright.core.tables import printable, text_table
from kernelwright.matrix.blocks import Block
from kernelwright.matrix.columns import Column, Vector
from kernelwright.matrix.decoding import in_kept_rows
from kernelwright.matrix.records import Records, kept_rows

FORMATS = ("table", "jsonl", "yaml")

_LINES_AT_ONCE = 512
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def show(
    records: Records, form: str = "table", fields: Sequence[str] = (), *, sources: bool = False
) -> Iterator[str]:
    """The text, in pieces. Without `fields`, a table has those that vary, and the other forms have all.

    With `sources`, each value comes with the file and line that give it.
    """
    if form not in FORMATS:
        raise UsageError(f"the form must be one of {', '.join(FORMATS)}, not `{form}`")
    for field in fields:
        records.decoder(field)
    if not records.blocks:
        return iter(())
    if sources:
        if any(block.provenance is None for block in records.blocks):
            raise UsageError("a data file does not say where its values come from: show its suite")
        return _with_sources(records, form, fields or records.fields)
    if form == "table":
        return _table(records, fields)
    fields = fields or records.fields
    spell, start = (json_value, "{") if form == "jsonl" else (yaml_value, "- {")
    return _lines(
        records, start, [(name, _labelled(f"{spell(name)}: ", spell)) for name in fields], ", ", "}\n"
    )


def plain_value(value: Any) -> str:
    if type(value) is Vector:
        return f"[{', '.join(map(plain_value, value))}]"
    return printable(value) if type(value) is str else str(value).lower()


def json_data(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become the text that JavaScript's `Number` reads."""
    if type(value) is Vector:
        return list(map(json_data, value))
    return json.dumps(value) if type(value) is float and not isfinite(value) else value


def json_value(value: Any) -> str:
    return str(value) if type(value) is int else json.dumps(json_data(value))


def yaml_value(value: Any) -> str:
    if type(value) is Vector:
        return f"[{', '.join(map(yaml_value, value))}]"
    if type(value) is str:
        if _WORD.fullmatch(value) and yaml.Scalar(Source("", value), 0, 0, value, None).kind == "str":
            return value
        return (
            '"'
            + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in value)
            + '"'
        )
    text = str(value).lower()
    if type(value) is not float:
        return text
    if not isfinite(value):
        return text.replace("inf", ".inf").replace("nan", ".nan")
    return text if "." in text else text.replace("e", ".0e")  # YAML 1.1 needs the point.


def _labelled(label: str, spell: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: label + spell(value)


def _spelt(piece: Block, value: Any, spell: Callable[[Any], str]) -> Any:
    if type(value) is Column and value.kinds <= {int, str}:
        texts = {each: spell(each) for each in set(value.values)}
        return Column(value.axes, list(map(texts.__getitem__, value.values)))
    return piece.grid.apply(spell, value)


def _lines(
    records: Records, start: str, cells: Sequence[tuple[str, Callable[[Any], str]]], between: str, end: str
) -> Iterator[str]:
    """One line for each record. Neighbouring cells that vary together are joined before they are spread."""
    for piece in records.pieces():
        grid = piece.grid
        parts: list[Any] = [start]
        for number, (name, spell) in enumerate(cells):
            cell = _spelt(piece, records.decoder(name).column(piece), spell)
            for part in (cell, between if number + 1 < len(cells) else end):
                if type(part) is Column and type(parts[-1]) is Column and part.axes != parts[-1].axes:
                    parts.append(part)
                elif type(part) is Column or type(parts[-1]) is not Column or len(parts[-1].values) < 64:
                    parts[-1] = grid.apply(str.__add__, parts[-1], part)
                else:
                    parts.append(part)
        rows = zip(*(in_kept_rows(piece, part) for part in parts), strict=True)
        while text := "".join(chain.from_iterable(islice(rows, _LINES_AT_ONCE))):
            yield text


def _table(records: Records, fields: Sequence[str]) -> Iterator[str]:
    widths, constants = {}, {}
    for name in fields or records.fields:
        values = records.values(name)
        if len(values) > 1 or fields:
            widths[name] = max(len(name), *map(len, map(plain_value, values)))
        else:
            constants[name] = plain_value(values[0])
    if not widths:
        yield text_table(["field", "value"], constants.items())
        return
    widths[next(reversed(widths))] = 0
    yield "  ".join(name.ljust(width) for name, width in widths.items()) + "\n"
    yield from _lines(records, "", [(name, _padded(width)) for name, width in widths.items()], "  ", "\n")
    if constants:
        yield "\nin every record: " + " ".join(f"{name}={text}" for name, text in constants.items()) + "\n"


def _padded(width: int) -> Callable[[Any], str]:
    return lambda value: plain_value(value).ljust(width)


def _with_sources(records: Records, form: str, fields: Sequence[str]) -> Iterator[str]:
    for piece in records.pieces():
        assert piece.provenance is not None
        columns = [in_kept_rows(piece, records.decoder(name).column(piece)) for name in fields]
        for row, *values in zip(kept_rows(piece), *columns, strict=True):
            spans = [piece.provenance.span(row, name) for name in fields]
            places = [f"{span.file}:{span.line}" for span in spans]
            entries = list(zip(fields, values, places, strict=True))
            if form == "table":
                rows = [(name, plain_value(value), place) for name, value, place in entries]
                yield text_table(["field", "value", "source"], rows) + "\n"
            elif form == "yaml":
                lines = [
                    f"{yaml_value(name)}: {yaml_value(value)}  # {printable(at)}\n"
                    for name, value, at in entries
                ]
                yield "- " + "  ".join(lines)
            else:
                found = {name: {"value": json_data(value), "source": place} for name, value, place in entries}
                yield json.dumps(found) + "\n"
