"""Writes recordings in version 1 of the format, from its own statement of it: so a change is noticed."""

import json
import struct

UNFINISHED, RETURNED, FAILED = 1, 2, 3
MAPPED, COPY, IDLE, NOTE = 1, 2, 3, 4
NANOSECONDS_IN_A_TICK = 2

TYPES = [
    {"kind": "address", "size": 8},
    {"kind": "signed", "size": 4},
    {"kind": "unsigned", "size": 4, "enumerators": [["OK", 0], ["NO", 7]]},
    {"kind": "float", "size": 4},
    {"kind": "array", "size": 8, "element": 1},
    {"kind": "record", "size": 16, "members": [["p", 0, 0], ["v", 4, 8]]},
]
# Each takes `n`; the last two take more.
N = {"name": "n", "type": 1, "offset": 0}
STATUS = {"name": "return", "type": 2, "offset": 4}
TEXT = {"name": "text", "type": 0, "offset": 8, "capture": {"slot": 0, "shape": "string"}}
OUT = {
    "name": "out",
    "type": 0,
    "offset": 16,
    "capture": {"slot": 1, "shape": "one", "type": 1, "output": True},
}
SHAPE = [{"name": "on", "type": 3, "offset": 8}, {"name": "function", "type": 5, "offset": 12}]
FUNCTIONS = [
    {"name": "inner", "size": 8, "arguments": [N], "result": STATUS},
    {"name": "outer", "size": 8, "arguments": [N], "result": STATUS},
    {"name": "say", "size": 24, "arguments": [N, TEXT, OUT], "result": STATUS, "slots": 2},
    {"name": "shape", "size": 28, "arguments": [N, *SHAPE]},
]
NUMBERS = {function["name"]: number for number, function in enumerate(FUNCTIONS)}


def call(name, start, duration, *, n=0, depth=0, state=RETURNED, more=b""):
    """Times are in ticks after the block's."""
    values = struct.pack("<iI", n, 7 if state == FAILED else 0) + more
    return start, NUMBERS[name], duration << 10 | depth << 2 | state, values


def say(start, text, out=None, **options):
    slots = b""
    for data in (text, None if out is None else struct.pack("<i", out)):
        padded = (data or b"") + bytes(-len(data or b"") % 4)
        slots += struct.pack("<HH", len(padded), 0xFFFF if data is None else len(data)) + padded
    return call("say", start, 1, more=struct.pack("<QQ", 0x10 * (text is not None), 0x20) + slots, **options)


def shape(start, real, address=0, **options):
    return call("shape", start, 1, more=struct.pack("<fQii", real, address, 3, -4), **options)


def _block(kind, calls, thread, sequence, ticks, body):
    moment = 1000 + ticks, 5000 + ticks * NANOSECONDS_IN_A_TICK
    head = struct.pack(
        "<8IQQ16s",
        0x6B6C424B,
        kind,
        64 + len(body),
        calls,
        thread,
        sequence,
        50,
        50 + thread,
        *moment,
        b"worker",
    )
    return head + body + bytes(-len(body) % 64)


def block(*calls, thread=1, sequence=0, ticks=0, kind=COPY, unused=0):
    entries, values = [], bytearray()
    for start, function, outcome, data in calls:
        entries.append(struct.pack("<IHHQ", start, function, len(values) // 4, outcome))
        values += data
    body = b"".join(entries) + bytes(16 * unused) + values
    return _block(kind, len(calls) + unused, thread, sequence, ticks, body)


def recording(*blocks, version=1, types=TYPES, functions=FUNCTIONS):
    description = json.dumps({"libraries": ["libx.so*"], "types": types, "functions": functions}).encode()
    start = 128 + len(description) + -len(description) % 64
    body = _block(NOTE, 0, 0, 1, 0, b"./app") + _block(NOTE, 0, 0, 2, 10**6, b"libx.so") + b"".join(blocks)
    end = start + len(body)
    places = 128, 128, len(description), start, end, end
    header = struct.pack("<8sIIQQ4I3Q4I", b"\x89KWTRACE", version, 4096, 1, 1 << 30, *places, 0, 0, 0, 1, 1)
    return (header.ljust(128, b"\0") + description).ljust(start, b"\0") + body


def sample():
    """Two threads, with nesting that crosses blocks, a failure, and a call that never returns."""
    return recording(
        block(call("outer", 0, 500, n=1), call("inner", 10, 100, n=2, depth=1)),
        block(say(50, b'a"\n\xff', 42), say(60, None, state=FAILED), shape(700, 0.1), thread=2),
        block(
            call("inner", 0, 200, n=-3, depth=1, state=FAILED),
            call("outer", 400, 0, n=4, state=UNFINISHED),
            call("inner", 410, 30, n=2, depth=1),
            sequence=1,
            ticks=200,
            kind=MAPPED,
            unused=5,
        ),
    )
