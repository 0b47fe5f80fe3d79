"""What every style's emitter is given, and the pieces of C that they share."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from string import Template
from typing import NamedTuple

from kernelwright.core.inputs import package_path, read_source
from kernelwright.cxx.literals import string_literal
from kernelwright.trace.generated import FORMAT_VERSION
from kernelwright.trace.model import CType, Function, Kind, Parameter, declare
from kernelwright.trace.strings import length_of

# Larger arrays and records are printed as `...`, so that no type makes the header grow without bound.
MAX_PRINTED_ELEMENTS = 8
MAX_PRINTED_VALUES = 64


class Plan(NamedTuple):
    functions: tuple[Function, ...]
    ids: dict[str, int]  # In the order of the enum, `RESERVED_<number>` included.
    local_names: dict[str, tuple[str, ...]]  # What a function's definition calls its parameters.
    private_labels: tuple[str, ...]  # Labels in the sources that are not functions of the API.
    aliases: tuple[str, ...] = ()  # Names that the header makes macros for one version of a function.


class Value(NamedTuple):
    """An expression to print. Its type is a number, an enum, a string or a pointer."""

    type: CType
    code: str
    length: str = ""  # Of a string: an expression for the most that may be read.
    doubtful: bool = False  # Whether a string may go on after that.


def fill_template(name: str, **parts: str | int | Iterable[str]) -> str:
    """A template with each `$part` replaced by a word or by lines.

    Nothing here needs more, and importing Jinja would cost as much as reading the header.
    """
    text = read_source(package_path("trace", "headers", "templates", name)).text
    values = {key: part if isinstance(part, str | int) else "\n".join(part) for key, part in parts.items()}
    return Template(text).substitute(values, format_version=FORMAT_VERSION)


@lru_cache(maxsize=4096)
def portable(spelling: str) -> str:
    """A type that clang spelt as C, in a form that C++ accepts too, and with `T*` for `T *`."""
    words = {"_Bool": "bool", "restrict": "__restrict", "typeof": "__typeof__"}
    spelling = re.sub(r"\b(?:_Bool|restrict|typeof)\b", lambda word: words[word[0]], spelling)
    return spelling if "(" in spelling else re.sub(r"\*(?=\w)", "* ", spelling).replace(" *", "*")


def stored_type(ctype: CType) -> str:
    """The type of the member that holds an argument: for a reference, a pointer."""
    spelling = portable(ctype.spelling)
    if not ctype.reference:
        return spelling
    return f"{spelling.rstrip('& ')}*" if spelling.endswith("&") else f"std::add_pointer_t<{spelling}>"


def member(spelling: str, name: str) -> str:
    return f"{declare(spelling, name) if spelling.endswith((')', ']')) else f'{spelling} {name}'};"


def is_stored(parameter: Parameter) -> bool:
    """A struct that the header leaves incomplete cannot be a member."""
    return parameter.type.size > 0


def stored_parameters(function: Function) -> list[Parameter]:
    return list(filter(is_stored, function.parameters))


def argument_structs(members: dict[str, list[str]]) -> Iterator[str]:
    """The inside of the union of arguments, given each function's members."""
    for name, lines in members.items():
        if lines:
            yield from ["    struct {", *(f"      {line}" for line in lines), f"    }} {name};"]
    if not any(members.values()):
        yield "    char none;  /* C has no empty union. */"


def plain_members(function: Function) -> list[str]:
    return [member(stored_type(each.type), each.name) for each in stored_parameters(function)]


def name_cases(id_prefix: str, functions: Iterable[Function]) -> list[str]:
    return [f"    case {id_prefix}{each.name}: return {string_literal(each.name)};" for each in functions]


def init_macro(function: Function, plan: Plan, *, copy_strings: bool) -> Iterator[str]:
    """HIP's `INIT_<f>_CB_ARGS_DATA`, which reads the parameters by the names in the definition."""
    names = plan.local_names[function.name]
    locals_by_name = {each.name: local for each, local in zip(function.parameters, names, strict=True)}
    data = "cb_data"
    while data in names or any(data == each.name for each in function.parameters):
        data += "_"
    yield f"#define INIT_{function.name}_CB_ARGS_DATA({data}) {{ \\"
    for parameter, local in zip(function.parameters, names, strict=True):
        target = f"{data}.args.{function.name}.{parameter.name}"
        if not is_stored(parameter):
            continue
        if not local:
            yield f"  memset((void*)&{target}, 0, sizeof {target}); \\"
        elif copy_strings and is_copied(parameter.type):
            length = locals_by_name.get(certain_length(function, parameter))
            copy = f"strndup({local}, (size_t){length})" if length else f"strdup({local})"
            yield f"  {target} = ({local}) ? {copy} : NULL; \\"
        else:
            yield f"  {target} = ({stored_type(parameter.type)}){'&' * parameter.type.reference}{local}; \\"
    yield "};"


def certain_length(function: Function, parameter: Parameter) -> str:
    """The parameter that is a string's length, if any. HIP's styles cannot mark a text as cut."""
    length = length_of(function, parameter) if parameter.type.kind is Kind.STRING else None
    return length.parameter if length and not length.doubtful else ""


def is_copied(ctype: CType) -> bool:
    """Behind a typedef, a pointer to `const char` may be a handle."""
    return ctype.kind is Kind.STRING and ctype.spelling.endswith("*")


def printed(ctype: CType, code: str) -> list[str | Value]:
    """The text and the values that show the expression `code`. No pointer but a string is followed."""
    if ctype.kind is Kind.STRING:
        return [Value(ctype, code)]
    pieces: list[str | Value] = []
    values = 0
    for piece in _pieces(ctype, code):
        pieces.append(piece)
        values += not isinstance(piece, str) or piece.startswith("{")
        if values > MAX_PRINTED_VALUES:
            return ["{...}"]
    return pieces


def _pieces(ctype: CType, code: str) -> Iterator[str | Value]:
    if ctype.kind is Kind.RECORD and not ctype.union:
        named = [field for field in ctype.fields if field.name and field.public]
        yield "{"
        for index, field in enumerate(named):
            yield f"{', ' if index else ''}{field.name}="
            yield from _pieces(field.type, f"{code}.{field.name}")
        yield "}" if len(named) == len(ctype.fields) else ", ...}" if named else "...}"
    elif ctype.kind is Kind.ARRAY and ctype.pointee and 0 < ctype.length <= MAX_PRINTED_ELEMENTS:
        for index in range(ctype.length):
            yield ", " if index else "{"
            yield from _pieces(ctype.pointee, f"{code}[{index}]")
        yield "}"
    elif ctype.kind in (Kind.RECORD, Kind.ARRAY, Kind.OTHER) or (ctype.size > 8 and ctype.kind != Kind.FLOAT):
        yield "{...}"
    else:
        # A string inside a struct may never have been set.
        yield Value(ctype._replace(kind=Kind.POINTER) if ctype.kind is Kind.STRING else ctype, code)


def joined_text(pieces: Iterable[str | Value]) -> list[str | Value]:
    """`pieces` with neighbouring texts made one."""
    result: list[str | Value] = []
    for piece in pieces:
        if isinstance(piece, str) and result and isinstance(last := result[-1], str):
            result[-1] = last + piece
        else:
            result.append(piece)
    return result
