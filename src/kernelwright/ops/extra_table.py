"""The C++ table of each legacy operator's extra attributes."""

from collections.abc import Sequence
from typing import NamedTuple

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, raise_if_errors
from kernelwright.core.inputs import StrPath, package_path, read_source
from kernelwright.cxx.literals import string_literal
from kernelwright.dialects.ops.paddle import EXTRA_ATTRIBUTE_TYPES
from kernelwright.ops.compat import Row, duplicate_entries, read_compat, table_rows
from kernelwright.ops.model import Argument


class ExtraInfo(NamedTuple):
    text: str  # The content of ops_extra_info.cc.
    rows: tuple[Row, ...]
    warnings: tuple[Diagnostic, ...]


def extra_info(compat: StrPath) -> ExtraInfo:
    """The table that an op_compat.yaml describes. Raises `InputError` with every fault of the file."""
    faults: list[Diagnostic] = []
    with CollectorPaused():
        entries = read_compat(read_source(compat), faults, table_only=True)
    faults += duplicate_entries(entries)
    rows = table_rows(entries, faults)
    warnings = raise_if_errors(sorted(faults, key=lambda fault: fault.span or ()))
    return ExtraInfo(emit_table(rows), tuple(rows), warnings)


def emit_table(rows: Sequence[Row]) -> str:
    """Each distinct attribute and each distinct list is written once, which is what compiles fast."""
    cases: dict[Argument, int] = {}
    lists: dict[tuple[Argument, ...], int] = {}
    list_lines = []
    size = 0
    for row in rows:
        if row.attributes not in lists:
            lists[row.attributes] = size
            numbers = [cases.setdefault(attribute, len(cases)) for attribute in row.attributes]
            list_lines.append(f"    /* {size} */ {''.join(f'{number}, ' for number in numbers)}kEnd,\n")
            size += len(numbers) + 1
    # The template has three holes and no logic, so it does not repay importing Jinja.
    with open(package_path("ops", "ops_extra_info.cc.in"), encoding="utf-8") as file:
        template = file.read()
    return template % {
        "cases": "".join(_case(number, attribute) for attribute, number in cases.items()),
        "lists": "".join(list_lines),
        "rows": "".join(
            f"    {{{string_literal(name)}, {lists[attributes]}}},\n" for name, attributes in rows
        ),
    }


def _case(number: int, attribute: Argument) -> str:
    kind, default = EXTRA_ATTRIBUTE_TYPES[attribute.type], attribute.default or ""
    is_list = attribute.type.endswith("[]")
    # Braces make a narrowing conversion a compile error, but around a whole list they would nest it.
    if default.startswith("{") or (is_list and default.startswith("(")):
        value = kind + default
    else:
        value = f"{kind}({default})" if is_list else f"{kind}{{{default}}}"
    name = string_literal(attribute.name)
    return f"    case {number}:\n      return Add<{kind}>({name}, [] {{ return {value}; }}, extra_attrs);\n"
