"""What every style's emitter is given, and the pieces of C that they share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from string import Template
from typing import NamedTuple

from kernelwright.core.inputs import package_path, read_source
from kernelwright.cxx.literals import free_identifier, string_literal
from kernelwright.trace.generated import FORMAT_VERSION
from kernelwright.trace.model import CType, Function, Kind, Parameter, declare
from kernelwright.trace.strings import length_of

# Larger arrays and records are printed as `...`, so that no type makes the header grow without bound.
MAX_PRINTED_ELEMENTS = 8
MAX_PRINTED_VALUES = 64

# A name in a type that a variable can hide: not a tag, and not one with a scope.
_TYPE_NAME = r"(?<!struct )(?<!union )(?<!enum )(?<!::)\b([A-Za-z_]\w*)\b(?!::)"
# Comments, strings, included files and parts are passed over.
_TEMPLATE_WORD = r"""(?s:/\*.*?\*/)|//.*|'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|<[\w./]+>|\$\{?\w+|\b([A-Za-z_]\w*)"""


class Plan(NamedTuple):
    functions: tuple[Function, ...]
    ids: dict[str, int]  # In the order of the enum, `RESERVED_<number>` included.
    local_names: dict[str, tuple[str, ...]]  # What a function's definition calls its parameters.
    private_labels: tuple[str, ...]  # Labels in the sources that are not functions of the API.
    aliases: tuple[str, ...] = ()  # Names that the header makes macros for one version of a function.
    # From `names.py`.
    labels: Mapping[str, str] = {}  # What each ID's enumerator ends with.
    members: Mapping[str, str] = {}  # Each function's member of `args` and `result`.
    own_words: Mapping[str, str] = {}  # What to write in place of some of the style's own words.
    hidden_macros: tuple[str, ...] = ()  # The API's, which must not apply inside the header.
    # From `copying.py`, as canonical types.
    bytewise: frozenset[str] = frozenset()  # They cannot be assigned, but their bytes can be copied.
    uncopyable: frozenset[str] = frozenset()


class Style(NamedTuple):
    """The names that a style's header uses."""

    name: str
    template: str
    prefixes: dict[str, str]  # The parts of the template that its names are made of.
    id_prefix: str
    own_pattern: str  # Matches the words that the header itself declares or defines.
    words: frozenset[str]  # Those that the emitter uses, if the template does not.
    site_words: frozenset[str]  # Those that the tracing macro puts in the library's functions.
    implementation: str = ""  # Code that turns on the whole header.
    value_suffix: str = ""  # Of a member that is named after a parameter.


class Value(NamedTuple):
    """An expression to print. Its type is a number, an enum, a string or a pointer."""

    type: CType
    code: str
    length: str = ""  # Of a string: an expression for the most that may be read.
    doubtful: bool = False  # Whether a string may go on after that.


def fill_template(style: Style, plan: Plan, **parts: str | int | Iterable[str]) -> str:
    """The style's template with each `$part` replaced by a word or by lines.

    Nothing here needs more, and importing Jinja would cost as much as reading the header.
    """
    text = _template(style)
    if plan.own_words:
        text = re.sub(_TEMPLATE_WORD, lambda found: plan.own_words.get(found[1], found[0]), text)
    if "bool" in plan.own_words:
        text = text.replace("#include <stdbool.h>\n", "")
    values = {key: part if isinstance(part, str | int) else "\n".join(part) for key, part in parts.items()}
    hide = "".join(f'#pragma push_macro("{name}")\n#undef {name}\n' for name in plan.hidden_macros)
    restore = "".join(f'#pragma pop_macro("{name}")\n' for name in plan.hidden_macros)
    return Template(text).substitute(values, format_version=FORMAT_VERSION, hide=hide, restore=restore)


def template_words(style: Style) -> set[str]:
    return set(re.findall(_TEMPLATE_WORD, _template(style))) - {""}


def _template(style: Style) -> str:
    text = read_source(package_path("trace", "headers", "templates", style.template)).text
    return Template(text).safe_substitute(style.prefixes)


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
    return can_be_member(parameter.type)


def can_be_member(ctype: CType) -> bool:
    """Not a struct that the header leaves incomplete, nor a type that has no name."""
    return ctype.size > 0 and "(unnamed" not in ctype.spelling


def stored_parameters(function: Function) -> list[Parameter]:
    return list(filter(is_stored, function.parameters))


def argument_structs(plan: Plan, members: dict[str, list[tuple[str, str]]]) -> Iterator[str]:
    """The inside of the union of arguments, given the types and names of each function's members."""
    for name, pairs in members.items():
        if pairs:
            yield from ["    struct {", *member_lines(pairs, "      "), f"    }} {plan.members[name]};"]
    if not any(members.values()):
        yield "    char none;  /* C has no empty union. */"


def member_lines(pairs: list[tuple[str, str]], indent: str) -> Iterator[str]:
    """In C++ a member hides a type of its name from the whole struct, as in `config config`."""
    names = {name for _, name in pairs}
    for spelling, name in pairs:
        line = indent + member(spelling, name)
        if names.isdisjoint(_names_in(spelling)):
            yield line
        else:
            qualified = re.sub(_TYPE_NAME, lambda found: "::" * (found[1] in names) + found[0], spelling)
            yield from ["#ifdef __cplusplus", indent + member(qualified, name), "#else", line, "#endif"]


@lru_cache(maxsize=4096)
def _names_in(spelling: str) -> frozenset[str]:
    return frozenset(re.findall(_TYPE_NAME, spelling))


def plain_members(function: Function) -> list[tuple[str, str]]:
    return [(stored_type(each.type), each.name) for each in stored_parameters(function)]


def id_lines(id_prefix: str, plan: Plan) -> list[str]:
    return [f"  {id_prefix}{plan.labels[name]} = {number}," for name, number in plan.ids.items()]


def name_cases(id_prefix: str, plan: Plan, functions: Iterable[Function]) -> list[str]:
    return [
        f"    case {id_prefix}{plan.labels[each.name]}: return {string_literal(each.name)};"
        for each in functions
    ]


def init_macro(function: Function, plan: Plan, *, copy_strings: bool) -> Iterator[str]:
    """HIP's `INIT_<f>_CB_ARGS_DATA`, which reads the parameters by the names in the definition."""
    names = plan.local_names[function.name]
    locals_by_name = {each.name: local for each, local in zip(function.parameters, names, strict=True)}
    used = {plan.members[function.name], *names, *locals_by_name}
    used.update(*(_names_in(each.type.spelling) for each in function.parameters))
    data = free_identifier("cb_data", used)
    # A parameter may hide a function or a type that the macro needs.
    memset, strdup, strndup = (
        "__builtin_" * (name in names) + name for name in ("memset", "strdup", "strndup")
    )
    size = "__SIZE_TYPE__" if "size_t" in names else "size_t"
    yield f"#define INIT_{plan.labels[function.name]}_CB_ARGS_DATA({data}) {{ \\"
    for parameter, local in zip(function.parameters, names, strict=True):
        target = f"{data}.args.{plan.members[function.name]}.{parameter.name}"
        if not is_stored(parameter):
            continue
        if not local:
            yield f"  {memset}((void*)&{target}, 0, sizeof {target}); \\"
        elif copy_strings and is_copied(parameter.type):
            length = locals_by_name.get(certain_length(function, parameter))
            copy = f"{strndup}({local}, ({size}){length})" if length else f"{strdup}({local})"
            yield f"  {target} = ({local}) ? {copy} : NULL; \\"
        elif parameter.type.canonical in plan.bytewise:
            yield f"  {copy_bytes(target, f'&{local}')} \\"
        else:
            cast = stored_type(parameter.type)
            cast = cast if _names_in(cast).isdisjoint(names) else f"__typeof__({target})"
            yield f"  {target} = ({cast}){'&' * parameter.type.reference}{local}; \\"
    yield "};"


def copy_bytes(target: str, address: str) -> str:
    """The way through an integer keeps `-Wcast-qual` quiet."""
    return f"__builtin_memcpy((void*)(__UINTPTR_TYPE__)&{target}, (const void*){address}, sizeof {target});"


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
            yield from _pieces(field.type, f"{'&' * field.type.reference}{code}.{field.name}")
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
