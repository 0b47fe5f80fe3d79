"""A recording as Perfetto's track events.

The protobuf bytes are written here, in columns: Perfetto's own classes are many times slower. The field
numbers are those of `perfetto_trace.proto`, and the tests read the result back with those classes.
"""

import struct
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from kernelwright.trace.recording.columns import Column, Group, in_time_order
from kernelwright.trace.recording.layout import FAILED, UNFINISHED
from kernelwright.trace.recording.reader import Array, Recording
from kernelwright.trace.recording.spelling import as_data, as_text
from kernelwright.trace.recording.timeline import DURATION, START, THREAD
from kernelwright.trace.recording.values import Address

_PACKET = 1  # Of Trace.
_TIMESTAMP, _SEQUENCE, _TRACK_EVENT, _TRACK_DESCRIPTOR = 8, 10, 11, 60  # Of TracePacket.
_ANNOTATION, _TYPE, _TRACK, _CATEGORY, _NAME = 4, 9, 11, 22, 23  # Of TrackEvent.
_BEGIN, _END, _INSTANT = 1, 2, 3
_UUID, _PROCESS, _THREAD = 1, 3, 4  # Of TrackDescriptor.
_PID, _TID, _THREAD_NAME, _PROCESS_NAME = 1, 2, 5, 6  # Of ProcessDescriptor and ThreadDescriptor.
_BOOL, _UNSIGNED, _SIGNED, _DOUBLE, _STRING, _POINTER, _LABEL = 2, 3, 4, 5, 6, 7, 10  # Of DebugAnnotation.
_FIXED_64, _DELIMITED = 1, 2
_PROCESS_TRACKS = 1 << 33  # Above those of the threads.


def _varint(number: int) -> bytes:
    data = bytearray()
    while number > 0x7F:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(data) + bytes([number])


def _number(field: int, number: int) -> bytes:
    return _varint(field << 3) + _varint(number % (1 << 64))


def _key(field: int) -> bytes:
    return _varint(field << 3 | _DELIMITED)


def _message(field: int, *parts: bytes) -> bytes:
    return _key(field) + _varint(sum(map(len, parts))) + b"".join(parts)


def _text(field: int, text: str) -> bytes:
    return _message(field, text.encode(errors="backslashreplace"))


def perfetto_trace(recording: Recording) -> Iterator[bytes]:
    threads = recording.threads
    for pid in dict.fromkeys(thread.pid for thread in threads.values()):
        name = _text(_PROCESS_NAME, recording.coverage.programs.get(pid, ""))
        yield _track(_PROCESS_TRACKS + pid, _message(_PROCESS, _number(_PID, pid), name))
    for number, thread in threads.items():
        parts = _number(_PID, thread.pid), _number(_TID, thread.tid), _text(_THREAD_NAME, thread.name)
        yield _track(number + 1, _message(_THREAD, *parts))
    yield from map(b"".join, in_time_order(recording, _packets))


def _track(uuid: int, subject: bytes) -> bytes:
    return _message(
        _PACKET, _message(_TRACK_DESCRIPTOR, _number(_UUID, uuid), subject), _number(_SEQUENCE, 1)
    )


def _varints(numbers: Array) -> Array:
    """A row of bytes for each number, all as long as the longest: a varint may have leading zeros."""
    numbers = numbers.astype(np.uint64)
    rows = np.empty((len(_varint(int(numbers.max()))), len(numbers)), np.uint8)
    for place, row in enumerate(rows):
        row[:] = numbers >> np.uint64(7 * place)
    rows[:-1] |= 0x80
    return rows.T


def _joined(count: int, *parts: bytes | Array) -> Array:
    """Rows of bytes side by side; `bytes` are the same in every row."""
    rows = [
        np.broadcast_to(np.frombuffer(p, np.uint8), (count, len(p))) if isinstance(p, bytes) else p
        for p in parts
    ]
    return np.concatenate(rows, axis=1)


def _as_list(rows: Array) -> list[bytes]:
    items: list[bytes] = np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel().tolist()
    return items


def _event_starts(times: Array, event: Array, more: Array) -> Array:
    """Each packet, but for the `more` bytes with which its event goes on."""
    stamp = _number(_SEQUENCE, 1) + _varint(_TIMESTAMP << 3), _varints(times)
    body = _joined(len(times), *stamp, _key(_TRACK_EVENT), _varints(event.shape[1] + more), event)
    return _joined(len(times), _key(_PACKET), _varints(body.shape[1] + more), body)


def _packets(group: Group) -> list[bytes]:
    """A call's end follows its beginning at once; Perfetto sorts them."""
    table, count = group.table, group.table.shape[1]
    track = _varint(_TRACK << 3), _varints(table[THREAD] + 1)
    head = [_number(_TYPE, _INSTANT if group.state == UNFINISHED else _BEGIN)]
    head.append(_text(_NAME, group.function.signature.name))
    if group.state in (UNFINISHED, FAILED):
        head.append(_text(_CATEGORY, "failed" if group.state == FAILED else "unfinished"))
    annotations = [_annotations(column, raws) for column, raws in group.arguments + group.results]
    even = [each for each in annotations if not isinstance(each, list)]
    uneven = [each for each in annotations if isinstance(each, list)]
    more = sum((np.fromiter(map(len, each), np.int64, count) for each in uneven), np.zeros(count, np.int64))
    begins = _event_starts(table[START], _joined(count, *track, *head, *even), more)
    if group.state == UNFINISHED:
        ends: Any = repeat(b"")
    else:
        end = _joined(count, *track, _number(_TYPE, _END))
        ends = _as_list(_event_starts(table[START] + table[DURATION], end, np.zeros(count, np.int64)))
    return list(map(b"".join, zip(_as_list(begins), *uneven, ends, strict=False)))


def _annotations(column: Column, raws: list[Any]) -> bytes | Array | list[bytes]:
    label = _text(_LABEL, column.label)
    if raws.count(raws[0]) == len(raws):
        return _message(_ANNOTATION, label, _annotation_value(column.decode(raws[0])))
    if column.role not in ("integer", "address"):
        return column.converted(raws, lambda value: _message(_ANNOTATION, label, _annotation_value(value)))
    field = _POINTER if column.role == "address" else _UNSIGNED if max(raws) >> 63 > 0 else _SIGNED
    numbers = _varints(np.array(raws, np.int64 if field == _SIGNED else np.uint64))
    start = label + _varint(field << 3)
    return _joined(len(raws), _key(_ANNOTATION) + _varint(len(start) + numbers.shape[1]) + start, numbers)


def _annotation_value(value: Any) -> bytes:
    match value:
        case bool():
            return _number(_BOOL, value)
        case int() if -(1 << 63) <= value < 1 << 64:
            return _number(
                _POINTER if isinstance(value, Address) else _UNSIGNED if value >> 63 > 0 else _SIGNED, value
            )
        case float():
            return _varint(_DOUBLE << 3 | _FIXED_64) + struct.pack("<d", value)
        case str():
            return _text(_STRING, as_data(value))
    return _text(_STRING, as_text(value))
