"""The layout of a real C or C++ struct, as the compiler sees it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Source, Span
from kernelwright.cxx import libclang

_SIGNED = ("SCHAR", "SHORT", "INT", "LONG", "LONGLONG")
_UNSIGNED = ("UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG")
_KINDS = {
    **dict.fromkeys(_SIGNED, "signed"),
    **dict.fromkeys(_UNSIGNED, "unsigned"),
    **dict.fromkeys(("CHAR_S", "CHAR_U"), "char"),
    **dict.fromkeys(("FLOAT", "DOUBLE"), "float"),
    "BOOL": "bool",
}
_RECORDS = ("STRUCT_DECL", "CLASS_DECL")


class Member(NamedTuple):
    name: str
    offset: int
    size: int
    kind: str  # Of an element: signed, unsigned, char, float, bool, enum, bits or other.
    element_size: int
    type_name: str
    constants: dict[str, int]  # Of an enum.
    span: Span


class Struct(NamedTuple):
    name: str
    size: int
    members: tuple[Member, ...]
    span: Span
    other_errors: tuple[Diagnostic, ...]  # In parts of the header that the layout does not use.


def read_struct(
    header: StrPath, name: str, include: Sequence[StrPath], define: Sequence[str], language: str
) -> Struct:
    """`name` may be qualified; otherwise it is sought in every namespace.

    A client's header includes device code and generated files, so it seldom compiles for the host alone.
    Its errors count only if they touch the struct's members or their types.
    """
    if not re.fullmatch(r"\w+(::\w+)*", name):
        raise UsageError(f"`{name}` is not the name of a struct")
    parse = partial(libclang.parse, [header], include=include, define=define, language=language)

    def read() -> Struct:
        try:
            return _find(parse(), name, ())
        except InputError as failure:
            if failure.diagnostics[0].code != "header-error":
                raise
            return _find(parse(despite_errors=True), name, failure.diagnostics)

    return libclang.confined(read, header)


def _find(unit: libclang.Unit, name: str, errors: tuple[Diagnostic, ...]) -> Struct:
    found = dict(_structs(libclang.declarations(unit), ""))
    matches = [name] if name in found else [each for each in found if each.endswith(f"::{name}")]
    if len(matches) != 1:
        message = (
            f"`{name}` could be {' or '.join(matches)}" if matches else f"no struct `{name}` is defined here"
        )
        fault = error("struct-mismatch", message, Span(unit.headers[0])).with_help("name it with `--name`")
        raise InputError(*errors, fault.suggest(name, found))
    sources: dict[str, Source] = {}
    record = found[matches[0]]
    span = libclang.span_of(libclang.place(record.get_declaration()), sources)
    broken = [cursor for cursor, _ in _fields(record) if not _is_sound(cursor)] if errors else []
    if broken or record.get_size() < 0:
        place = libclang.span_of(libclang.place(broken[0]), sources) if broken else span
        what = f"the type of `{libclang.name_of(broken[0])}`" if broken else f"`{matches[0]}`"
        fault = error("header-error", f"{what} does not compile, so its size is unknown", place)
        raise InputError(fault.with_help("add the folder of the header that declares it with `-I`"), *errors)
    members = tuple(_member(cursor, bits // 8, sources) for cursor, bits in _fields(record))
    return Struct(matches[0], record.get_size(), members, span, errors)


def _is_sound(cursor: Any) -> bool:
    """Clang reads a type that it does not know as `int`, and marks only the declaration that names it."""
    if libclang._function("clang_isInvalidDeclaration")(cursor):
        return False
    named = [
        each.referenced for each in libclang.children(cursor) if libclang.cursor_kind(each) == "TYPE_REF"
    ]
    return all(_is_sound(each) for each in named if each is not None and each != cursor)


def _structs(cursors: Any, scope: str) -> Iterator[tuple[str, Any]]:
    for cursor in cursors:
        kind = libclang.cursor_kind(cursor)
        if kind in (*_RECORDS, "TYPEDEF_DECL", "TYPE_ALIAS_DECL"):
            record = cursor.type.get_canonical()
            if libclang.type_kind(record) == "RECORD" and (kind not in _RECORDS or cursor.is_definition()):
                yield scope + libclang.name_of(cursor), record
        elif kind == "LINKAGE_SPEC":
            yield from _structs(libclang.children(cursor), scope)
        elif kind == "NAMESPACE" and (inner := libclang.name_of(cursor)) != "std" and inner[:2] != "__":
            yield from _structs(libclang.children(cursor), f"{scope}{inner}::" if inner else scope)


def _fields(record: Any) -> Iterator[tuple[Any, int]]:
    """Each member that the record's name reaches, with its offset in bits."""
    for cursor in libclang.children(record.get_declaration()):
        kind = libclang.cursor_kind(cursor)
        if kind == "FIELD_DECL":
            yield cursor, cursor.get_field_offsetof()
        elif kind in ("STRUCT_DECL", "UNION_DECL") and _is_anonymous_member(cursor):
            for inner, _ in _fields(cursor.type):
                yield inner, record.get_offset(libclang.name_of(inner))
        elif kind == "CXX_BASE_SPECIFIER":
            # Only the first base has an offset that needs no ABI: any other shows up as a mismatch.
            yield from _fields(cursor.type.get_canonical())


def _is_anonymous_member(cursor: Any) -> bool:
    return bool(libclang._function("clang_Cursor_isAnonymousRecordDecl")(cursor))


def _member(cursor: Any, offset: int, sources: dict[str, Source]) -> Member:
    span = libclang.span_of(libclang.place(cursor), sources)
    whole = element = cursor.type.get_canonical()
    while libclang.type_kind(element) == "CONSTANTARRAY":
        element = element.get_array_element_type().get_canonical()
    kind, constants = _KINDS.get(libclang.type_kind(element), "other"), {}
    if libclang.type_kind(element) == "ENUM":
        declaration = element.get_declaration()
        signed = libclang.type_kind(declaration.enum_type.get_canonical()) in _SIGNED
        kind, constants = "enum", dict(libclang.enumerators(declaration, signed))
    spelling = libclang.spelling_of(cursor.type)
    if cursor.is_bitfield():
        kind, spelling = "bits", f"{spelling} : {cursor.get_bitfield_width()}"
    name = libclang.name_of(cursor)
    return Member(name, offset, whole.get_size(), kind, element.get_size(), spelling, constants, span)
