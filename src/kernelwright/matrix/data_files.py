"""Reading a data file back, given the suite that declares its layout."""

import os
from collections.abc import Iterator
from typing import BinaryIO, Unpack

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.inputs import StrPath, depend_on
from kernelwright.core.source import Span
from kernelwright.matrix.blocks import Block, Packed
from kernelwright.matrix.columns import Grid
from kernelwright.matrix.layout import Layout
from kernelwright.matrix.records import Records
from kernelwright.matrix.suite import SuiteOptions, read_suite

_BLOCK_BYTES = 1 << 20


def read_data(path: StrPath, layout: StrPath, **options: Unpack[SuiteOptions]) -> Records:
    """The records of a data file. `layout` is its suite, or any file with the same `Arguments`."""
    suite = read_suite(layout, options)
    empty = Records((), suite.required_layout(), suite.dialect)
    name = os.fspath(path)
    depend_on(name)
    try:
        with open(name, "rb") as file:
            start = file.read(len(empty.preamble()))
            if start and start != empty.preamble():
                raise _fault(name, _mismatch(start, empty))
            return empty.with_blocks(_blocks(file, name, empty.layout))
    except OSError as failure:
        message = f"cannot read `{name}`: {failure.strerror}"
        raise InputError(error("unreadable-file", message, Span(name, line=0))) from None


def _fault(name: str, message: str) -> InputError:
    return InputError(error("wrong-data-file", message, Span(name, line=0)))


def _mismatch(start: bytes, expected: Records) -> str:
    header = expected.dialect.header.encode() + b"\0"
    if not start.startswith(header):
        return f"this is not a data file of the `{expected.dialect.name}` dialect"
    found, wanted = start[len(header) :], expected.layout.signature()
    for field in expected.layout.fields.values():
        if (
            found[field.offset : field.offset + field.size]
            != wanted[field.offset : field.offset + field.size]
        ):
            return f"this file was written with other `Arguments`: they differ at `{field.name}`"
    return "this file was written with other `Arguments`: its records have another size"


def _blocks(file: BinaryIO, name: str, layout: Layout) -> Iterator[Block]:
    size = layout.size
    padding = set(range(size)).difference(
        *(range(each.offset, each.offset + each.size) for each in layout.fields.values())
    )
    while data := file.read(max(1, _BLOCK_BYTES // size) * size):
        count, rest = divmod(len(data), size)
        if rest:
            raise _fault(name, "this file ends in the middle of a record")
        base, columns = data[:size], {}
        varying = _varying_bytes(data, size)
        if any(base[offset] or varying[offset] for offset in padding):
            raise _fault(name, "this file is damaged: the padding of a record is not zero")
        for field in layout.fields.values():
            span = slice(field.offset, field.offset + field.size)
            if any(varying[span]):
                width = max(len(varying[span].rstrip(b"\0")), len(base[span].rstrip(b"\0")))
                packed = bytearray(width * count)
                for place in range(width):
                    packed[place::width] = data[field.offset + place :: size]
                columns[field.offset] = 1, Packed(bytes(packed), count)
        yield Block(Grid((count,)), base, columns, None)


def _varying_bytes(data: bytes, size: int) -> bytes:
    """A record that is not zero wherever two of the records differ."""
    import numpy

    rows = numpy.frombuffer(data, numpy.uint8).reshape(-1, size)
    return bytes(rows.max(axis=0) - rows.min(axis=0))
