"""A launch: an entry, its grid and block, its buffers and its arguments.

`read_launch` in `launch_file` reads one from JSON. Each buffer is an allocation of its own, so two
pointers overlap only if they name the same buffer.
"""

import struct
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.documents import locate
from kernelwright.core.source import Source, Span
from kernelwright.ptx.syntax import TYPE_BITS, Function, Variable

Sizes = tuple[int, int, int]

DTYPE_BYTES = {
    "bool": 1,
    **{f"{kind}{8 * size}": size for kind in ("int", "uint") for size in (1, 2, 4, 8)},
    "float16": 2,
    "bfloat16": 2,
    "float32": 4,
    "float64": 8,
}
SCALAR_TYPES = (*(f"{kind}{bits}" for kind in "usb" for bits in (8, 16, 32, 64)), "f16", "f32", "f64")
DEFAULT_ALIGNMENT = 256
"""What `cudaMalloc` gives."""

MAX_GRID: Sizes = (2**31 - 1, 65535, 65535)
MAX_BLOCK: Sizes = (1024, 1024, 64)
MAX_BLOCK_THREADS = 1024

_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


class Buffer(NamedTuple):
    """An allocation. Only the interpreter looks at its contents."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    role: str = "inout"  # in, out or inout. It describes; it is not a promise.
    values: tuple[int | float, ...] | None = None
    range: tuple[int | float, int | float] | None = None  # Half-open, for uniform random data.
    alignment: int = DEFAULT_ALIGNMENT  # Its address is a multiple of this.

    @property
    def size(self) -> int:
        """In bytes."""
        return prod(self.shape) * DTYPE_BYTES[self.dtype]


class Scalar(NamedTuple):
    """A number, by its bits. Make one with `scalar`."""

    type: str  # One of SCALAR_TYPES.
    bits: int  # Never negative.
    runtime: bool = False  # Left to run time: the value is only an example, for the interpreter.

    @property
    def size(self) -> int:
        return TYPE_BITS[self.type] // 8

    @property
    def alignment(self) -> int:
        return self.size


class Pointer(NamedTuple):
    """The address of byte `offset` of a buffer."""

    buffer: str
    offset: int = 0
    unused: bool = False  # Said of a descriptor's allocated pointer. It is a hint, not a proof.
    runtime: bool = False  # Left to run time: neither alignment nor lack of overlap is assumed.

    @property
    def size(self) -> int:
        return 8

    @property
    def alignment(self) -> int:
        return self.size


class Struct(NamedTuple):
    """A structure passed by value, with its members aligned as in C."""

    members: tuple["Argument", ...]

    @property
    def alignment(self) -> int:
        return max((member.alignment for member in self.members), default=1)

    @property
    def size(self) -> int:
        end = max((offset + member.size for offset, member in self.layout()), default=1)
        return end + -end % self.alignment

    def layout(self) -> "Iterator[tuple[int, Argument]]":
        offset = 0
        for member in self.members:
            offset += -offset % member.alignment
            yield offset, member
            offset += member.size


Argument = Scalar | Pointer | Struct


def scalar(type: str, value: int | float, runtime: bool = False) -> Scalar:
    """Raises ValueError if the type cannot hold the value. Only a `b` type takes either sign."""
    if type in _FLOAT_FORMATS:
        try:
            return Scalar(type, int.from_bytes(struct.pack(_FLOAT_FORMATS[type], value), "little"), runtime)
        except (OverflowError, struct.error):
            raise ValueError(f"{value} is too large for `{type}`") from None
    limit = 1 << TYPE_BITS[type]
    lowest = 0 if type[0] == "u" else -limit // 2
    highest = (limit // 2 if type[0] == "s" else limit) - 1
    if not isinstance(value, int) or not lowest <= value <= highest:
        raise ValueError(f"`{type}` takes an integer from {lowest} to {highest}, not {value}")
    return Scalar(type, value % limit, runtime)


def fields(argument: Argument, offset: int = 0) -> Iterator[tuple[int, Scalar | Pointer]]:
    """Each scalar and pointer of an argument, with its offset in bytes within the parameter."""
    if isinstance(argument, Struct):
        for member_offset, member in argument.layout():
            yield from fields(member, offset + member_offset)
    else:
        yield offset, argument


class Launch(NamedTuple):
    entry: str | None  # None: the module's only entry.
    grid: Sizes
    block: Sizes
    arguments: tuple[Argument, ...]
    buffers: dict[str, Buffer]
    shared_bytes: int = 0  # Dynamic shared memory.
    runtime: frozenset[str] = frozenset()  # Holds "grid" or "block" if it is left to run time.
    source: Source | None = None  # The file, for messages.

    def span(self, *keys: str) -> Span | None:
        """The place of a key in the launch's file."""
        return locate(self.source, *keys) if self.source else None

    def alignment(self, pointer: Pointer) -> int:
        """The largest power of two that is known to divide the pointer."""
        bits = self.buffers[pointer.buffer].alignment | pointer.offset
        return bits & -bits

    def keeping(self, positions: Sequence[int]) -> "Launch":
        """The launch of a baked kernel, which takes only these arguments."""
        return self._replace(arguments=tuple(self.arguments[position] for position in positions))


def sizes_fault(name: str, sizes: Sizes) -> str | None:
    """Why no GPU would accept these sizes of a `grid` or a `block`, if none would."""
    most = MAX_GRID if name == "grid" else MAX_BLOCK
    if not all(1 <= size <= limit for size, limit in zip(sizes, most, strict=True)):
        return f"the sizes of a {name} are from 1 to {list(most)}, not {list(sizes)}"
    if name == "block" and prod(sizes) > MAX_BLOCK_THREADS:
        return f"a block has at most {MAX_BLOCK_THREADS} threads, not {prod(sizes)}"
    return None


def grid_in_blocks(entry: Function, grid: Sizes) -> Sizes:
    """With `.blocksareclusters`, a launch counts clusters."""
    cluster = entry.sizes("reqnctapercluster")
    if not cluster or not any(directive.name == "blocksareclusters" for directive in entry.directives):
        return grid
    return grid[0] * cluster[0], grid[1] * cluster[1], grid[2] * cluster[2]


def check_launch(launch: Launch, entry: Function) -> None:
    """Raise InputError unless the arguments fit the parameters, and the block fits the entry."""
    place = entry.source.span(entry.item.start)
    given, taken = len(launch.arguments), len(entry.parameters)
    if given != taken:
        message = f"`{entry.name}` has {taken} parameters, but the launch gives {given} arguments"
        raise _mismatch(message, launch.span("args"), place)
    for position, (argument, parameter) in enumerate(zip(launch.arguments, entry.parameters, strict=True)):
        if fault := _argument_fault(argument, parameter):
            place = entry.source.span(parameter.start, parameter.end)
            raise _mismatch(f"argument {position} {fault}", launch.span("args"), place)
    required, most = entry.sizes("reqntid"), entry.sizes("maxntid")
    if required and required != launch.block:
        raise _mismatch(f"`{entry.name}` requires a block of {list(required)}", launch.span("block"), place)
    if most and prod(most) < prod(launch.block):
        message = f"`{entry.name}` takes at most {prod(most)} threads in a block"
        raise _mismatch(message, launch.span("block"), place)


def _argument_fault(argument: Argument, parameter: Variable) -> str | None:
    if argument.size != parameter.size:
        return f"has {argument.size} bytes, but `{parameter.name}` has {parameter.size}"
    is_float = isinstance(argument, Scalar) and argument.type[0] == "f"
    is_bits = isinstance(argument, Struct) or (isinstance(argument, Scalar) and argument.type[0] == "b")
    if not is_bits and parameter.type[0] != "b" and is_float != (parameter.type[0] == "f"):
        kind = "a floating-point number" if is_float else "an integer or a pointer"
        return f"is {kind}, but `{parameter.name}` is `.{parameter.type}`"
    return None


def _mismatch(message: str, in_launch: Span | None, in_kernel: Span) -> InputError:
    fault = error("launch-mismatch", message, in_launch or in_kernel)
    return InputError(fault.with_note("declared here", in_kernel) if in_launch else fault)
