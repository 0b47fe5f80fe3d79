"""The record's layout, as `Datatypes` and `Arguments` declare it."""

import re
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map
from kernelwright.matrix.sections import take, take_list, wrong_kind

MAX_RECORD_BYTES = 1 << 20

# Each type's code in the `struct` module, with the sizes of 64-bit Linux.
_BUILT_IN = {
    f"c_{name}": code
    for code, names in {
        "c": "char",
        "?": "bool",
        "b": "int8 byte",
        "B": "uint8 ubyte",
        "h": "int16 short",
        "H": "uint16 ushort",
        "i": "int32 int",
        "I": "uint32 uint",
        "q": "int64 long longlong ssize_t",
        "Q": "uint64 ulong ulonglong size_t",
        "f": "float",
        "d": "double",
    }.items()
    for name in names.split()
}
_SIZES = dict(zip("c?bBhHiIqQfd", (1, 1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8), strict=True))
INTEGER_CODES = "bBhHiIqQ"

_FIELD_TYPE = re.compile(r"([A-Za-z_]\w*)(?:\s*\*\s*([0-9]{1,12}))?")


class Enum(NamedTuple):
    name: str
    code: str
    values: dict[str, int]

    def names(self) -> dict[int, str]:
        """The name to show for each value: the last of those that have it."""
        return {value: name for name, value in self.values.items()}


class EnumValue(NamedTuple):
    enum: Enum
    value: int


class Field(NamedTuple):
    name: str
    code: str
    length: int  # Of an array or a text; 0 for a single value.
    offset: int
    size: int
    enum: Enum | None
    type_name: str  # As it was declared.
    declaration: Map

    @property
    def element_size(self) -> int:
        return _SIZES[self.code]

    @property
    def span(self) -> Span:
        return self.declaration.key_span(self.name)


class Layout(NamedTuple):
    """A little-endian C struct: each field is aligned to its element, and padding is zero."""

    fields: dict[str, Field]
    size: int
    enum_values: dict[str, EnumValue]  # All enums share one namespace, where the latest name wins.

    def same_bytes_as(self, other: "Layout") -> bool:
        return [field[:5] for field in self.fields.values()] == [field[:5] for field in other.fields.values()]

    def signature(self) -> bytes:
        """A record whose bytes tell a client that its struct has this layout."""
        record = bytearray(self.size)
        for number, field in enumerate(self.fields.values()):
            pattern = bytes((89 * number ^ place) & 255 for place in range(field.size))
            record[field.offset : field.offset + field.size] = pattern
        return bytes(record)


def read_layout(document: Map, attr: str) -> Layout:
    """`attr` is the key under which enums list their values."""
    names = _read_datatypes(document, attr)
    fields: dict[str, Field] = {}
    end, alignment = 0, 1
    for entry in take_list(document, "Arguments", Map):
        field = _read_field(entry, names, end)
        if field.name in fields:
            fault = error("duplicate-key", f"the field `{field.name}` is declared twice", field.span)
            raise InputError(fault.with_note("first here", fields[field.name].span))
        fields[field.name] = field
        end, alignment = field.offset + field.size, max(alignment, field.element_size)
        if end > MAX_RECORD_BYTES:
            raise InputError(
                error("limit-exceeded", f"a record exceeds {MAX_RECORD_BYTES:,} bytes", field.span)
            )
    if not fields:
        fault = error("invalid-value", "this document declares no `Arguments`", document.place)
        raise InputError(fault.with_help("include the file that declares them, or name a template with `-t`"))
    values = {name: meaning for name, meaning in names.items() if type(meaning) is EnumValue}
    return Layout(fields, end + -end % alignment, values)


def _read_field(entry: Map, names: dict[str, Any], end: int) -> Field:
    if len(entry) != 1:
        message = "an item of `Arguments` must be one `name: TYPE` or `name: TYPE*N`"
        raise InputError(error("invalid-value", message, entry.place))
    ((name, text),) = entry.items()
    parts = _FIELD_TYPE.fullmatch(text) if type(text) is str else None
    if parts is None or int(parts[2] or 1) == 0:
        raise wrong_kind(f"the type of `{name}`", "`TYPE` or `TYPE*N`", text, entry.span(name))
    meaning = names.get(parts[1])
    if meaning is None or type(meaning) is EnumValue:
        raise _unknown_type(parts[1], names, entry.span(name))
    enum = meaning if type(meaning) is Enum else None
    code = enum.code if enum else meaning
    length, element = int(parts[2] or 0), _SIZES[code]
    return Field(name, code, length, end + -end % element, element * (length or 1), enum, text, entry)


def _read_datatypes(document: Map, attr: str) -> dict[str, Any]:
    """What each name stands for: a `struct` code, an `Enum` or an `EnumValue`."""
    names: dict[str, Any] = dict(_BUILT_IN)
    for entry in take_list(document, "Datatypes", Map):
        for name, declaration in entry.items():
            if type(declaration) is Map:
                enum = names[name] = _read_enum(name, declaration, names, attr)
                names.update({label: EnumValue(enum, value) for label, value in enum.values.items()})
            elif type(declaration) is not str:
                raise wrong_kind(f"`{name}`", "an enum or another name", declaration, entry.key_span(name))
            elif declaration in names:
                names[name] = names[declaration]
            else:
                fault = error("invalid-value", f"`{declaration}` is not declared", entry.span(name))
                raise InputError(fault.suggest(declaration, names))
    return names


def _read_enum(name: str, declaration: Map, names: dict[str, Any], attr: str) -> Enum:
    bases = take_list(declaration, "bases", str)
    if len(bases) == 1 and bases[0] not in names:
        raise _unknown_type(bases[0], names, bases.span(0))
    base = names[bases[0]] if len(bases) == 1 else None
    code = base.code if type(base) is Enum else base
    if type(code) is not str or code not in INTEGER_CODES:
        message = f"`{name}` needs one integer type as its `bases`, such as `[c_int]`"
        raise InputError(error("invalid-value", message, declaration.place))
    values = take(declaration, attr, Map, {})
    for label, value in values.items():
        if type(value) is not int:
            raise wrong_kind(f"`{label}`", "an integer", value, values.span(label))
    return Enum(name, code, (base.values if type(base) is Enum else {}) | values)


def _unknown_type(name: str, names: dict[str, Any], span: Span) -> InputError:
    types = [known for known, meaning in names.items() if type(meaning) is not EnumValue]
    return InputError(error("invalid-value", f"`{name}` is not a type", span).suggest(name, types))
