"""Memory as named regions with gaps between them, so that an access past an end is seen.

Every region has a generic address. A state space is a window of that range: its own addresses are
generic ones less the window's start.
"""

from bisect import bisect_right, insort
from collections.abc import Iterator
from typing import Any

import numpy as np

from kernelwright.ptx.interpreter.values import UNDEFINED_BYTE, Array, Fault, Threads
from kernelwright.ptx.interpreter.wave import Wave

WINDOW_SIZE = 1 << 32
WINDOWS = {"global": 0, "shared": 1 << 36, "local": 2 << 36, "const": 3 << 36, "param": 4 << 36}
FUNCTIONS = 5 << 36
"""The address of the first function, for calls through pointers."""

MAX_BYTES = 4 << 30
"""Of buffers, variables and registers together."""

_FIRST_VARIABLE = 6 << 36
_BUFFER_SPACING = 1 << 40
_GAP = 1024
_WIDEST_ACCESS = 32


class Region:
    """A buffer or a variable. Shared ones have a copy for each block, local ones for each thread."""

    def __init__(self, name: str, space: str, start: int, size: int) -> None:
        self.name = name
        self.space = space
        self.start = start
        self.size = size
        # Storage starts at an aligned address, so that an aligned access is one element of a view.
        self.origin = start - start % _WIDEST_ACCESS
        self.stride = start % _WIDEST_ACCESS + size + -(start + size) % _WIDEST_ACCESS
        self.storage: Array | None = None
        self.marks: dict[str, Array] = {}
        self.watch: tuple[int, list[Fault]] | None = None  # A byte, and where to note each store to it.

    def within(self, storage: Array) -> Array:
        """The part of the storage, or of a set of marks, that is the first copy of the region."""
        return storage[self.start - self.origin :][: self.size]

    def marked(self, kind: str) -> Array:
        """A byte for each byte of a global region: was it `written`, read as `constant`, or `summed`?"""
        if kind not in self.marks:
            self.marks[kind] = np.zeros(self.stride, np.uint8)
        return self.marks[kind]


class Access:
    """The part of one instruction's access that falls into one region."""

    def __init__(self, region: Region, storage: Array, offsets: Array, size: int, numbers: Array) -> None:
        self.region = region
        self.storage = storage
        self.size = size
        self.numbers = numbers  # Of the threads.
        self.cells = offsets >> (size.bit_length() - 1)  # In units of the access's size.

    def _cells_of(self, storage: Array) -> Array:
        return storage.view(f"u{self.size}" if self.size <= 8 else f"V{self.size}")

    def load(self) -> Array:
        return self._cells_of(self.storage).take(self.cells)

    def store(self, values: Array) -> None:
        """If threads write one cell, the last of them wins."""
        self.note_write()
        cells = self._cells_of(self.storage)
        cells[self.cells] = values.view(cells.dtype)

    def note_write(self) -> None:
        if self.region.space in ("const", "param"):
            raise Fault(
                "invalid-access", f"a store to `{self.region.name}`, which is constant", self.numbers[0]
            )
        if self.region.space == "global":
            self._refuse("constant", "a store to {}, which an `.nc` load reads")
            self.mark("written")
        if self.region.watch:
            byte, remarks = self.region.watch
            hits = self.numbers[self.cells == (self.region.start - self.region.origin + byte) // self.size]
            remarks += [Fault("watched-store", "stores to it here", thread) for thread in hits[-1:]]

    def note_constant_read(self) -> None:
        self._refuse("written", "an `.nc` load of {}, which the kernel writes")
        self.mark("constant")

    def mark(self, kind: str) -> None:
        self._cells_of(self.region.marked(kind))[self.cells] = self._cells_of(np.ones(self.size, np.uint8))

    def _refuse(self, kind: str, message: str) -> None:
        if kind in self.region.marks:
            found = self._cells_of(self.region.marks[kind]).take(self.cells).view(np.uint8)
            if found.any():
                at, byte = divmod(int(found.argmax()), self.size)
                offset = self.region.origin + int(self.cells[at]) * self.size + byte - self.region.start
                place = f"byte {offset} of `{self.region.name}`"
                raise Fault("stale-load", message.format(place), self.numbers[at])


class Memory:
    def __init__(self, wave: Wave) -> None:
        self.wave = wave
        self.requests = 0  # Global accesses, summed over threads. A vector counts once.
        self._regions: dict[int, Region] = {}
        self._starts: list[int] = []
        self._free = {space: start + _GAP for space, start in WINDOWS.items()} | {"global": _FIRST_VARIABLE}
        self._buffers = 0
        self._bytes = 0
        self._per_wave: list[Array] = []

    def add_buffer(self, name: str, size: int, alignment: int) -> Region:
        """It has no more alignment than promised, and lies across a carry out of the low 32 bits."""
        self._buffers += 1
        return self._add(Region(name, "global", self._buffers * _BUFFER_SPACING + 2**32 - alignment, size))

    def add_variable(self, name: str, space: str, size: int, alignment: int) -> Region:
        """It too has no more alignment than it declares."""
        start = self._free[space] + -self._free[space] % (2 * alignment) + alignment
        self._free[space] = start + size + _GAP
        if self._free[space] > (_BUFFER_SPACING if space == "global" else WINDOWS[space] + WINDOW_SIZE):
            raise Fault("limit-exceeded", f"`{name}` does not fit into the `.{space}` state space")
        return self._add(Region(name, space, start, size))

    def _add(self, region: Region) -> Region:
        self._regions[region.start] = region
        insort(self._starts, region.start)
        return region

    def reserve(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_BYTES:
            raise Fault("limit-exceeded", f"the launch needs more than {MAX_BYTES >> 30} GiB of memory")

    def scratch(self, count: int, dtype: np.dtype[Any]) -> Array:
        """An array that starts each wave undefined."""
        self.reserve(count * dtype.itemsize)
        array = np.empty(count, dtype)
        self._per_wave.append(array)
        _make_undefined(array)
        return array

    def start_wave(self) -> None:
        for array in self._per_wave:
            _make_undefined(array)

    def storage(self, region: Region) -> Array:
        if region.storage is None:
            if region.space in ("shared", "local"):
                copies = self.wave.blocks if region.space == "shared" else self.wave.size
                region.storage = self.scratch(copies * region.stride, np.dtype(np.uint8))
            else:
                self.reserve(region.stride)
                region.storage = np.zeros(region.stride, np.uint8)
        return region.storage

    def contents(self, region: Region) -> Array:
        """The bytes of a region that has one copy, or a row of them for each copy of a local one."""
        if region.space == "local":
            rows = self.storage(region).reshape(self.wave.size, region.stride)
            return rows[:, region.start - region.origin :][:, : region.size]
        return region.within(self.storage(region))

    def access(
        self, addresses: Array, size: int, space: str | None, threads: Threads
    ) -> Iterator[tuple[Threads, Access]]:
        """Check an access at generic addresses. Yields its parts, each with its index into `addresses`."""
        numbers = self.wave.numbers[threads]
        if len(addresses) != len(numbers):
            addresses = np.broadcast_to(addresses, numbers.shape)
        region = self._below(int(addresses.min()))
        if region and int(addresses.max()) + size <= region.start + region.size:
            yield slice(None), self._part(region, addresses, size, space, numbers)
            return
        ranks = np.searchsorted(np.array(self._starts, np.uint64), addresses, side="right")
        for rank in np.unique(ranks):
            part = np.flatnonzero(ranks == rank)
            region = self._below(int(addresses[part[0]]))
            outside = addresses[part] > (region.start + region.size - size if region else -1)
            if region is None or outside.any():
                at = part[outside.argmax()]
                message = f"a {size}-byte access {self._describe(int(addresses[at]))}"
                raise Fault("out-of-bounds", message, numbers[at])
            yield part, self._part(region, addresses[part], size, space, numbers[part])

    def _below(self, address: int) -> Region | None:
        rank = bisect_right(self._starts, address)
        return self._regions[self._starts[rank - 1]] if rank else None

    def _part(self, region: Region, addresses: Array, size: int, space: str | None, numbers: Array) -> Access:
        if space not in (None, region.space):
            message = f"a `.{space}` access to `{region.name}`, which is `.{region.space}`"
            raise Fault("invalid-access", message, numbers[0])
        if int(np.bitwise_or.reduce(addresses)) & size - 1:
            at = int((addresses & size - 1 != 0).argmax())
            address = int(addresses[at])
            message = (
                f"a {size}-byte access at byte {address - region.start} of `{region.name}`, "
                f"an address that is only {address & -address}-byte aligned"
            )
            raise Fault("misaligned-access", message, numbers[at])
        offsets = addresses.view(np.int64) - region.origin
        if region.space == "global":
            self.requests += len(numbers)
        elif region.space == "shared":
            offsets += self.wave.block_of[numbers] * region.stride
        elif region.space == "local":
            offsets += numbers * region.stride
        return Access(region, self.storage(region), offsets, size, numbers)

    def _describe(self, address: int) -> str:
        def distance(region: Region) -> int:
            return max(region.start - address, address - region.start - region.size)

        region = min(self._regions.values(), key=distance, default=None)
        if region is None or distance(region) >= _BUFFER_SPACING // 32:
            return f"at address {address:#x}, which is in no buffer"
        return f"at byte {address - region.start} of `{region.name}`, which has {region.size} bytes"


def _make_undefined(array: Array) -> None:
    array.view(np.uint8).fill(0 if array.dtype == bool else UNDEFINED_BYTE)
