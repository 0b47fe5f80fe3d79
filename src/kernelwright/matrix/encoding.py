"""Values to the bytes of a field, with a reason for every value that does not fit."""

import re
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, error, warning
from kernelwright.core.yaml_data import Seq, describe
from kernelwright.matrix.blocks import Packed
from kernelwright.matrix.columns import NUMBERS, Column, NoValue, Vector
from kernelwright.matrix.dialect import Dialect
from kernelwright.matrix.layout import INTEGER_CODES, Field, Layout


class Encoded(NamedTuple):
    """The start of a field's bytes (the rest are zero), and what is wrong, still without a place."""

    data: bytes
    problem: Diagnostic | None = None


def _refused(problem: Diagnostic) -> Encoded:
    return Encoded(b"", problem)


class Encoder:
    """Encodes the values of one field."""

    def __init__(self, field: Field, layout: Layout, dialect: Dialect) -> None:
        self.field = field
        self.enum_values = layout.enum_values
        self.names_only = bool(field.enum) and dialect.enum_names_only
        self.is_array = bool(field.length) and field.code != "c"
        self.terminator = dialect.terminated_arrays.get(field.name) if self.is_array else None
        self.takes_scalar = dialect.scalars_fill_arrays or self.terminator is not None
        # Whether numbers that `struct` accepts need nothing more.
        self.packs_numbers = (
            field.code != "c"
            and not self.names_only
            and (not self.is_array or (self.takes_scalar and self.terminator is None))
        )
        self.cache: dict[str | int, Encoded] = {}

    def encode(self, value: Any) -> Encoded:
        # Other kinds make poor keys: 1 == 1.0 == True, and 0.0 == -0.0.
        if type(value) is not str and type(value) is not int:
            return self._encode(value)
        encoded = self.cache.get(value)
        if encoded is None:
            encoded = self._encode(value)
            if len(self.cache) < 4096:
                self.cache[value] = encoded
        return encoded

    def encode_column(self, column: Column) -> tuple[Packed, list[tuple[int, Diagnostic]]]:
        """The column's bytes, and each entry that has a problem."""
        values = column.values
        if self.packs_numbers and column.kinds <= NUMBERS:
            try:
                return Packed(struct.pack(f"<{len(values)}{self.field.code}", *values), len(values)), []
            except (struct.error, OverflowError):
                pass
        if column.kinds == {str} or column.kinds == {int}:
            distinct = {value: self.encode(value) for value in set(values)}
            width = max(1, *(len(data) for data, _ in distinct.values()))
            if not any(problem for _, problem in distinct.values()):
                padded = {value: data.ljust(width, b"\0") for value, (data, _) in distinct.items()}
                return Packed(b"".join(map(padded.__getitem__, values)), len(values)), []
        encoded = list(map(self.encode, values))
        width = max(1, *(len(data) for data, _ in encoded))
        packed = Packed(b"".join([data.ljust(width, b"\0") for data, _ in encoded]), len(values))
        return packed, [(entry, problem) for entry, (_, problem) in enumerate(encoded) if problem]

    def _encode(self, value: Any) -> Encoded:
        name = self.field.name
        if type(value) is NoValue:
            if value.reason:
                return _refused(error("rule-failed", f"cannot compute `{name}`: {value.reason}", None))
            fault = error("missing-value", f"this test gives `{name}` no value", None)
            return _refused(fault.with_help("give it one here or in `Defaults`"))
        if self.field.code == "c":
            return self._text(value)
        if not self.is_array:
            return self._element(value)
        if type(value) is Seq or type(value) is Vector:
            return self._array(value)
        if self.takes_scalar:
            return self._array([value])
        fault = self._wrong_kind(value, "a list")
        return _refused(fault.with_help(f"if it is written as one, add `{name}` to `Lists to not expand`"))

    def _array(self, values: Sequence[Any]) -> Encoded:
        field = self.field
        if len(values) > field.length:
            message = f"`{field.name}` holds {field.length} elements, but gets {len(values)}"
            return _refused(error("value-out-of-range", message, None))
        if self.terminator is not None:
            values = [*values, *[self.terminator] * (field.length - len(values))]
        if not self.names_only and NUMBERS.issuperset(map(type, values)):
            try:
                return Encoded(struct.pack(f"<{len(values)}{field.code}", *values))
            except (struct.error, OverflowError):
                pass
        elements = list(map(self._element, values))
        problems = [problem for _, problem in elements if problem]
        problem = min(problems, key=lambda each: each.severity != "error", default=None)
        return Encoded(b"".join([data for data, _ in elements]), problem)

    def _text(self, value: Any) -> Encoded:
        field = self.field
        if type(value) is not str:
            advice = None if value is None or isinstance(value, dict | list) else "put it in quotes"
            return _refused(self._wrong_kind(value, "text").with_help(advice))
        data = value.encode("utf-8", "surrogateescape")
        if not field.length:
            return Encoded(data) if len(data) == 1 else _refused(self._wrong_kind(value, "one character"))
        if b"\0" in data:
            return _refused(error("invalid-value", f"the text of `{field.name}` holds a NUL", None))
        if len(data) > field.size:
            message = f"`{value}` takes {len(data)} bytes, but `{field.name}` holds {field.size}"
            return _refused(error("value-out-of-range", message, None))
        if len(data) == field.size:
            message = f"`{value}` fills all {field.size} bytes of `{field.name}`, leaving no NUL to end it"
            return Encoded(data, warning("unterminated-text", message, None))
        return Encoded(data)

    def _element(self, value: Any) -> Encoded:
        field = self.field
        if field.enum and (type(value) is str or self.names_only):
            return self._enum(value)
        if field.code in INTEGER_CODES:
            if type(value) is int or type(value) is bool:
                return self._integer(value)
            return _refused(self._wrong_kind(value, "an integer"))
        if type(value) not in NUMBERS:
            if field.code == "?":
                return _refused(self._wrong_kind(value, "true, false or a number"))
            return _refused(self._wrong_kind(value, "a number").with_help(_as_yaml_float(value)))
        try:
            return Encoded(struct.pack(f"<{field.code}", value))
        except (struct.error, OverflowError):
            return _refused(self._out_of_range(value))

    def _integer(self, value: int) -> Encoded:
        field = self.field
        size = field.element_size
        half = 1 << 8 * size - 1
        if not -half <= value < (half if field.code.islower() else 2 * half):
            return _refused(self._out_of_range(value))
        stored = value % (2 * half)
        data = stored.to_bytes(size, "little")
        if value < 0 and field.code.isupper():
            message = f"`{field.name}` is unsigned, so {value} is stored as {stored}"
            return Encoded(data, warning("negative-unsigned", message, None))
        return Encoded(data)

    def _enum(self, name: Any) -> Encoded:
        enum = self.field.enum
        assert enum is not None
        meaning = self.enum_values.get(name) if type(name) is str else None
        if meaning is None:
            fault = error("unknown-enum", f"{describe(name)} is not a name of `{enum.name}`", None)
            aliases = [alias for alias, each in self.enum_values.items() if each.enum is enum]
            return _refused(fault.suggest(name, [*enum.values, *aliases]) if type(name) is str else fault)
        if meaning.enum.name == enum.name or enum.values.get(name) == meaning.value:
            return self._integer(meaning.value)
        if name not in enum.values:
            message = f"`{name}` belongs to `{meaning.enum.name}`, but `{self.field.name}` is a `{enum.name}`"
            return _refused(error("foreign-enum", message, None))
        message = (
            f"`{name}` is {enum.values[name]} in `{enum.name}`, but the later `{meaning.enum.name}` "
            f"makes it {meaning.value}"
        )
        fault = error("foreign-enum", message, None)
        return _refused(fault.with_help("all enums share one namespace: rename one of the two"))

    def _wrong_kind(self, value: Any, wanted: str) -> Diagnostic:
        return error("invalid-value", f"`{self.field.name}` takes {wanted}, not {describe(value)}", None)

    def _out_of_range(self, value: Any) -> Diagnostic:
        message = f"{value} does not fit `{self.field.name}`, a `{self.field.type_name}`"
        return error("value-out-of-range", message, None)


def _as_yaml_float(value: Any) -> str | None:
    parts = re.fullmatch(r"([-+]?\d+)\.?(\d*)[eE]([-+]?)(\d+)", value) if type(value) is str else None
    if parts is None:
        return None
    return f"YAML 1.1 reads this as text; write `{parts[1]}.{parts[2] or 0}e{parts[3] or '+'}{parts[4]}`"
