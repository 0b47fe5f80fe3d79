"""Comparing a suite's `Arguments` with the struct that its client reads."""

from collections.abc import Iterator, Sequence
from typing import Unpack

from kernelwright.core.diagnostics import Diagnostic, error, note, warning
from kernelwright.core.inputs import StrPath
from kernelwright.matrix.layout import Field, Layout
from kernelwright.matrix.struct_reader import Member, Struct, read_struct
from kernelwright.matrix.suite import SuiteOptions, include_folders, read_suite

_KINDS = {
    **dict.fromkeys("bhiq", "signed"),
    **dict.fromkeys("BHIQ", "unsigned"),
    "c": "char",
    "?": "bool",
    "f": "float",
    "d": "float",
}
_INTEGERS = ("signed", "unsigned", "char", "bool", "enum")


def check_struct(
    suite: StrPath,
    header: StrPath,
    *,
    name: str = "Arguments",
    define: Sequence[str] = (),
    language: str = "c++",
    **options: Unpack[SuiteOptions],
) -> tuple[Diagnostic, ...]:
    """Every difference in names, offsets, sizes, kinds and enum values. `include` serves both files."""
    options["include"] = include = include_folders(options)
    layout = read_suite(suite, options).required_layout()
    struct = read_struct(header, name, include, define, language)
    found = list(_differences(layout, struct))
    for first in struct.other_errors[:1]:
        message = f"the header has errors that do not touch `{struct.name}`, such as: {first.message}"
        found.append(note("header-error", message, first.span))
    return tuple(found)


def _differences(layout: Layout, struct: Struct) -> Iterator[Diagnostic]:
    # A field whose name C++ reserves has an underscore at its end there.
    members = {member.name: member for member in struct.members}
    pairs = {name: members.get(name) or members.get(f"{name}_") for name in layout.fields}
    paired = {member.name for member in pairs.values() if member}
    # The other members of a union take no bytes of their own.
    taken = {member.offset for member in pairs.values() if member}
    spare = {
        each.offset: each for each in struct.members if each.name not in paired and each.offset not in taken
    }
    found: list[Diagnostic] = []
    # One difference in size moves all that follows, which is not worth a message each.
    moved = False
    for field in layout.fields.values():
        member = pairs[field.name]
        if member is None and field.offset in spare and spare[field.offset].size == field.size:
            member = spare.pop(field.offset)
            message = f"`{field.name}` is called `{member.name}` in `{struct.name}`"
            found.append(
                warning("struct-mismatch", message, field.span).with_note("declared here", member.span)
            )
        if member is None:
            fault = error("struct-mismatch", f"`{struct.name}` has no member `{field.name}`", field.span)
            found.append(fault.with_note("defined here", struct.span).suggest(field.name, members))
            moved = True
            continue
        if member.offset != field.offset and not moved:
            moved = True
            if not any(offset < member.offset for offset in spare):
                message = (
                    f"`{field.name}` is at offset {field.offset}, but at {member.offset} in `{struct.name}`"
                )
                found.append(
                    error("struct-mismatch", message, field.span).with_note("declared here", member.span)
                )
        moved = moved or member.size != field.size
        found += [fault.with_note("declared here", member.span) for fault in _type_differences(field, member)]
    for member in spare.values():
        fault = error(
            "struct-mismatch", f"`Arguments` in the suite has no field `{member.name}`", member.span
        )
        found.append(fault.with_note("its fields start here", next(iter(layout.fields.values())).span))
    if struct.size != layout.size and not any(each.severity == "error" for each in found):
        message = f"`{struct.name}` takes {struct.size} bytes, but a record takes {layout.size}"
        found.append(error("struct-mismatch", message, struct.span))
    yield from found


def _type_differences(field: Field, member: Member) -> Iterator[Diagnostic]:
    kind = _KINDS[field.code]
    both = f"`{field.name}` is a `{field.type_name}`, but the struct has a `{member.type_name}`"
    if field.size != member.size:
        yield error("struct-mismatch", f"{both}: {field.size} bytes against {member.size}", field.span)
    elif member.kind == "other":
        return  # A class of the same size, such as `std::array`, whose meaning is not known here.
    elif field.element_size != member.element_size:
        yield error("struct-mismatch", both, field.span)
    elif kind != member.kind and not (member.kind == "enum" and kind in ("signed", "unsigned")):
        if kind in _INTEGERS and member.kind in _INTEGERS:
            yield warning("struct-mismatch", both, field.span)
        else:
            yield error("struct-mismatch", both, field.span)
    elif field.enum:
        bits = 8 * field.element_size
        for label, value in field.enum.values.items():
            constant = _constant_for(label, member.constants)
            if constant and (member.constants[constant] - value) % (1 << bits):
                message = (
                    f"`{label}` is {value} in the suite, but `{constant}` is {member.constants[constant]}"
                )
                yield error("struct-mismatch", message, field.span)


def _constant_for(label: str, constants: dict[str, int]) -> str | None:
    """The constant of that name, or of that name after the prefix which all the constants share."""
    words = [name.split("_") for name in constants]
    shared = 0
    while len(words) > 1 and all(
        len(each) > shared + 1 and each[shared] == words[0][shared] for each in words
    ):
        shared += 1
    prefix = "".join(f"{word}_" for word in words[0][:shared]) if words else ""
    return next((name for name in (label, f"{label}_", prefix + label) if name in constants), None)
