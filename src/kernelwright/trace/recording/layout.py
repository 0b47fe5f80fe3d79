"""The bytes of a recording. `tracer/runtime/format.h` states and explains the same for the run time."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple

MAGIC = b"\x89KWTRACE"
VERSION = 1

HEADER = Struct("<8sIIQQIIIIQQQIIII")
BLOCK = Struct("<8IQQ16s")
BLOCK_MAGIC = 0x6B6C424B
BLOCK_ALIGNMENT = 64
MAX_BLOCK_BYTES = 1 << 20

CALL_BYTES = 16
CALL_FIELDS = [("start", "<u4"), ("function", "<u2"), ("values", "<u2"), ("outcome", "<u8")]
VALUES_UNIT = 4
STATE_MASK = 3
UNUSED, UNFINISHED, RETURNED, FAILED = range(4)
DEPTH_SHIFT = 2
MAX_DEPTH = 255
DURATION_SHIFT = 10

SLOT = Struct("<HH")
SLOT_UNREAD = 0xFFFF
SLOT_CUT = 0x8000
MAX_CAPTURE_BYTES = 4096
MAX_CAPTURES = 32
MAX_FUNCTIONS = 8192


class Header(NamedTuple):
    magic: bytes
    version: int
    page_size: int
    identity: int
    size_limit: int
    plan: int
    description: int
    description_size: int
    blocks: int
    reserved: int
    written: int
    lost_calls: int = 0
    stop: int = 0
    stop_errno: int = 0
    processes: int = 0
    threads: int = 0


class Stop(IntEnum):
    RUNNING = 0
    SIZE_LIMIT = 1
    SYSTEM_ERROR = 2
    ABANDONED_CALLS = 3


class BlockKind(IntEnum):
    MAPPED = 1
    COPY = 2
    IDLE = 3
    NOTE = 4


class Note(IntEnum):
    PROCESS = 1
    LIBRARY = 2
    UNTRACEABLE = 3
    UNDECLARED = 4
    EXIT = 5


class Block(NamedTuple):
    """A block's head, with its place in the file instead of the magic number."""

    offset: int
    kind: int
    size: int
    calls: int
    thread: int
    sequence: int
    pid: int
    tid: int
    ticks: int
    nanoseconds: int
    thread_name: bytes


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
