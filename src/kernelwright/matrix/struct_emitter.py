"""The C++ header for a suite's `Arguments`: the struct, its assertions, and a reader of data files."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Unpack

from kernelwright.core.diagnostics import InputError, UsageError, error
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.core.templates import render_template
from kernelwright.matrix.layout import Enum, Field
from kernelwright.matrix.records import Records
from kernelwright.matrix.suite import SuiteOptions, read_suite

_TYPES = {
    "c": "char",
    "?": "bool",
    "f": "float",
    "d": "double",
    **{code: f"std::int{bits}_t" for code, bits in zip("bhiq", (8, 16, 32, 64), strict=True)},
    **{code: f"std::uint{bits}_t" for code, bits in zip("BHIQ", (8, 16, 32, 64), strict=True)},
}
_RESERVED_WORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
    protected public register reinterpret_cast requires return short signed sizeof static static_assert
    static_cast struct switch template this thread_local throw true try typedef typeid typename union
    unsigned using virtual void volatile wchar_t while xor xor_eq std NULL EOF errno linux unix
"""
_RESERVED = frozenset(_RESERVED_WORDS.split())
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_BYTES_PER_LINE = 16


class _Member(NamedTuple):
    type: str
    name: str
    extent: str
    offset: int


class _Enum(NamedTuple):
    name: str
    base: str
    constants: list[tuple[str, str]]


def struct_header(
    suite: StrPath, *, name: str = "Arguments", namespace: str | None = None, **options: Unpack[SuiteOptions]
) -> str:
    """A C++11 header. A name that C++ reserves gets an underscore at its end."""
    for word in (name, *(namespace.split("::") if namespace else ())):
        if not _IDENTIFIER.fullmatch(word) or word in _RESERVED:
            raise UsageError(f"`{word}` cannot be a name in C++")
    model = read_suite(suite, options)
    layout = model.required_layout()
    fields = list(layout.fields.values())
    enums = {field.enum.name: _enum(field.enum, field) for field in fields if field.enum}
    _refuse_clashes([name, *(enum.name for enum in enums.values())], fields[0].span)
    members = [_member(field, enums) for field in fields]
    _refuse_clashes((member.name for member in members), fields[0].span)
    preamble = Records((), layout, model.dialect).preamble()
    lines = [preamble[start : start + _BYTES_PER_LINE] for start in range(0, len(preamble), _BYTES_PER_LINE)]
    return render_template(
        "matrix/templates/arguments.h.j2",
        name=name,
        prefix=name.lower(),
        namespace=namespace,
        enums=enums.values(),
        members=members,
        size=layout.size,
        preamble=[", ".join(f"0x{byte:02x}" for byte in line) for line in lines],
    )


def _identifier(name: str, span: Span) -> str:
    if not _IDENTIFIER.fullmatch(name):
        raise InputError(error("invalid-value", f"`{name}` cannot be a name in C++", span))
    return f"{name}_" if name in _RESERVED else name


def _refuse_clashes(names: Iterable[str], span: Span) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(error("duplicate-key", f"two things would both be `{name}` in C++", span))
        seen.add(name)


def _member(field: Field, enums: dict[str, _Enum]) -> _Member:
    # `enum` in front lets a member have the name of its type.
    kind = f"enum {enums[field.enum.name].name}" if field.enum else _TYPES[field.code]
    return _Member(
        kind, _identifier(field.name, field.span), f"[{field.length}]" * bool(field.length), field.offset
    )


def _enum(enum: Enum, field: Field) -> _Enum:
    bits = 8 * field.element_size
    constants = []
    for label, value in enum.values.items():
        if not -(1 << bits - 1) <= value < 1 << bits - enum.code.islower():
            message = f"`{label}` is {value}, which does not fit `{enum.name}`"
            raise InputError(error("value-out-of-range", message, field.span))
        # The lowest 64-bit number has no literal of its own.
        signed = f"{value + 1} - 1" if value == -(1 << 63) else str(value)
        constants.append(
            (_identifier(label, field.span), signed if enum.code.islower() else f"{value % (1 << bits)}u")
        )
    _refuse_clashes((label for label, _ in constants), field.span)
    return _Enum(_identifier(enum.name, field.span), _TYPES[enum.code], constants)
