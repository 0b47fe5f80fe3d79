"""Reads a launch from JSON. The keys `expect` and `tolerance` are accepted, and never evaluated."""

import re
from collections.abc import Mapping
from math import isfinite, prod
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, InputError, error
from kernelwright.core.documents import locate, parse_json, refuse_unknown_keys, require_version
from kernelwright.core.inputs import StrPath, read_source
from kernelwright.core.source import Source, Span
from kernelwright.ptx.launch import (
    DEFAULT_ALIGNMENT,
    DTYPE_BYTES,
    SCALAR_TYPES,
    Argument,
    Buffer,
    Launch,
    Pointer,
    Sizes,
    Struct,
    scalar,
    sizes_fault,
)

FORMAT_VERSION = 1
MAX_STRUCT_NESTING = 8

_KEYS = ("version", "entry", "grid", "block", "shared_bytes", "buffers", "args", "runtime")
_IGNORED_KEYS = ("expect", "tolerance")
_BUFFER_KEYS = ("dtype", "shape", "role", "values", "range", "align")
_ROLES = ("in", "out", "inout")
_MAX_BUFFER_BYTES = 1 << 48
_MAX_SHARED_BYTES = 1 << 20


def read_launch(path: StrPath) -> Launch:
    return launch_from_source(read_source(path))


def launch_from_source(source: Source) -> Launch:
    return _Reader(source).launch(parse_json(source))


def parse_launch(document: Mapping[str, Any]) -> Launch:
    """A launch from what a launch file would hold."""
    return _Reader(Source("<launch>", "")).launch(document)._replace(source=None)


def as_launch(launch: StrPath | Launch | Mapping[str, Any]) -> Launch:
    """A launch from a file's name, from what the file would hold, or from itself."""
    if isinstance(launch, Launch):
        return launch
    return parse_launch(launch) if isinstance(launch, Mapping) else read_launch(launch)


def _is_integer(value: object) -> bool:
    return type(value) is int


def _are_numbers(value: object) -> bool:
    return isinstance(value, (list, tuple)) and all(type(item) in (int, float, bool) for item in value)


def _are_integers(value: object) -> bool:
    return isinstance(value, (list, tuple)) and all(map(_is_integer, value))


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.buffers: dict[str, Buffer] = {}
        self.objects = 0  # How many have been read in `args`.

    def fault(self, message: str, *keys: str) -> InputError:
        return InputError(error("invalid-value", message, locate(self.source, *keys)))

    def launch(self, document: Any) -> Launch:
        if not isinstance(document, Mapping):
            raise self.fault("a launch is an object with the keys `grid`, `block`, `buffers` and `args`")
        if "version" in document:
            require_version(self.source, document, FORMAT_VERSION)
        refuse_unknown_keys(self.source, document, (*_KEYS, *_IGNORED_KEYS))
        entry = document.get("entry")
        if entry is not None and not isinstance(entry, str):
            raise self.fault("`entry` is the name of a kernel", "entry")
        grid, block = self.sizes(document, "grid"), self.sizes(document, "block")
        shared_bytes = document.get("shared_bytes", 0)
        if not _is_integer(shared_bytes) or not 0 <= shared_bytes <= _MAX_SHARED_BYTES:
            raise self.fault(f"`shared_bytes` is an integer from 0 to {_MAX_SHARED_BYTES}", "shared_bytes")
        runtime = document.get("runtime", [])
        if not isinstance(runtime, (list, tuple)) or any(name not in ("grid", "block") for name in runtime):
            raise self.fault('`runtime` is a list of "grid" and "block" here', "runtime")
        buffers = document.get("buffers", {})
        if not isinstance(buffers, Mapping):
            raise self.fault("`buffers` is an object, with a key for each buffer", "buffers")
        self.buffers = {name: self.buffer(name, described) for name, described in buffers.items()}
        listed = document.get("args", [])
        if not isinstance(listed, (list, tuple)):
            raise self.fault("`args` is a list, in the order of the parameters", "args")
        arguments = tuple(self.argument(item, f"argument {at}") for at, item in enumerate(listed))
        return Launch(
            entry, grid, block, arguments, self.buffers, shared_bytes, frozenset(runtime), self.source
        )

    def sizes(self, document: Mapping[str, Any], name: str) -> Sizes:
        value = document.get(name)
        sizes: Any = [value] if _is_integer(value) else value
        if not _are_integers(sizes) or not 1 <= len(sizes) <= 3:
            raise self.fault(f"the launch needs `{name}`: a list of one to three integers", name)
        x, y, z = [*sizes, 1, 1][:3]
        if fault := sizes_fault(name, (x, y, z)):
            raise self.fault(fault, name)
        return x, y, z

    def buffer(self, name: str, described: Any) -> Buffer:
        def fault(key: str, expected: str) -> InputError:
            return self.fault(f"buffer `{name}`: `{key}` is {expected}", "buffers", name, key)

        if not isinstance(described, Mapping):
            raise self.fault(f"buffer `{name}` is an object with `dtype` and `shape`", "buffers", name)
        refuse_unknown_keys(self.source, described, _BUFFER_KEYS, "buffers", name)
        dtype, shape = described.get("dtype"), described.get("shape", None)
        if not isinstance(dtype, str) or dtype not in DTYPE_BYTES:
            raise fault("dtype", f"one of {', '.join(DTYPE_BYTES)}")
        if not _are_integers(shape) or len(shape) > 32 or not all(0 <= n < 1 << 48 for n in shape):
            raise fault("shape", "a list of up to 32 sizes")
        if prod(size or 1 for size in shape) * DTYPE_BYTES[dtype] > _MAX_BUFFER_BYTES:
            raise fault("shape", "larger than any GPU's memory")
        role, alignment = described.get("role", "inout"), described.get("align", DEFAULT_ALIGNMENT)
        if role not in _ROLES:
            raise fault("role", "in, out or inout")
        if not _is_integer(alignment) or not 1 <= alignment <= 1 << 20 or alignment.bit_count() != 1:
            raise fault("align", "a power of two, in bytes")
        values, span = described.get("values"), described.get("range")
        if values is not None and not (_are_numbers(values) and len(values) == prod(shape)):
            raise fault("values", f"a flat list of {prod(shape)} numbers")
        if values is not None and not all(_holds(dtype, value) for value in values):
            raise fault("values", f"a list of numbers that `{dtype}` holds")
        if span is not None and (values is not None or not _is_range(dtype, span)):
            raise fault("range", f"`[low, high]` within `{dtype}`, with `low < high` and no `values`")
        values, span = (None if listed is None else tuple(listed) for listed in (values, span))
        return Buffer(name, dtype, tuple(shape), role, values, span, alignment)

    def argument(self, item: Any, name: str, depth: int = 0, runtime: bool = False) -> Argument:
        kinds = [key for key in item if key in ("ptr", "struct", *SCALAR_TYPES)] if type(item) is dict else []
        self.objects += type(item) is dict
        if len(kinds) != 1:
            expected = "an object with one of `ptr`, `struct`, or a type such as `s32` or `f32`"
            raise InputError(self.at_argument(f"{name} must be {expected}"))
        kind, value = kinds[0], item[kinds[0]]
        known = (kind, "runtime", "offset", "unused") if kind == "ptr" else (kind, "runtime")
        for key in item:
            if key not in known:
                fault = error("unknown-key", f"{name}: unknown key `{key}`", self.argument_place())
                raise InputError(fault.suggest(key, known))
        try:
            if not all(isinstance(item.get(flag, False), bool) for flag in ("runtime", "unused")):
                raise ValueError("`runtime` and `unused` are true or false")
            runtime = runtime or item.get("runtime", False)
            if kind == "ptr":
                return self.pointer(item, runtime)
            if kind == "struct":
                return self.struct(value, name, depth, runtime)
            if not _are_numbers([value]):
                raise ValueError(f"`{kind}` takes a number")
            return scalar(kind, value, runtime)
        except ValueError as failure:
            raise InputError(self.at_argument(f"{name}: {failure}")) from None

    def argument_place(self) -> Span:
        """Of the last object that was read in `args`. JSON's parser keeps no positions."""
        place = locate(self.source, "args")
        start = self.source.line_starts()[place.line - 1] + place.column - 2
        tokens = re.compile(r'"(?:[^"\\]|\\.)*+"|\{').finditer(self.source.text, max(start, 0))
        braces = [token.start() for token in tokens if token[0] == "{"][: self.objects]
        return self.source.span(braces[-1]) if braces else place

    def at_argument(self, message: str) -> Diagnostic:
        return error("invalid-value", message, self.argument_place())

    def pointer(self, item: Mapping[str, Any], runtime: bool) -> Pointer:
        name, offset = item["ptr"], item.get("offset", 0)
        if not isinstance(name, str) or name not in self.buffers:
            raise InputError(
                self.at_argument(f"no buffer is named `{name}`").suggest(str(name), self.buffers)
            )
        if not _is_integer(offset) or not 0 <= offset <= self.buffers[name].size:
            raise ValueError(f"`offset` counts bytes, from 0 to {self.buffers[name].size}")
        return Pointer(name, offset, item.get("unused", False), runtime)

    def struct(self, members: Any, name: str, depth: int, runtime: bool) -> Struct:
        if not isinstance(members, (list, tuple)):
            raise ValueError("`struct` takes a list of members")
        if depth == MAX_STRUCT_NESTING:
            message = f"structures nest more than {MAX_STRUCT_NESTING} deep"
            raise InputError(error("limit-exceeded", message, self.argument_place()))
        named = ((member, f"{name}, member {at}") for at, member in enumerate(members))
        return Struct(tuple(self.argument(member, label, depth + 1, runtime) for member, label in named))


def _holds(dtype: str, value: int | float) -> bool:
    if "float" in dtype:
        return isinstance(value, float) or abs(value) < 1 << 1023
    bits = 1 if dtype == "bool" else 8 * DTYPE_BYTES[dtype]
    lowest = -(1 << bits - 1) if dtype.startswith("int") else 0
    return isinstance(value, int) and lowest <= value < lowest + (1 << bits)


def _is_range(dtype: str, span: Any) -> bool:
    if not _are_numbers(span) or len(span) != 2 or not span[0] < span[1] or not _holds(dtype, span[0]):
        return False
    if "float" in dtype:
        return _holds(dtype, span[1]) and isfinite(float(span[1]) - float(span[0]))
    return _holds(dtype, span[1] - 1)
