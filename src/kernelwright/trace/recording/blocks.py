"""Opens a recording's file, and finds its blocks without reading their calls."""

import os
import stat
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from kernelwright.core.diagnostics import Diagnostic, InputError, error
from kernelwright.core.inputs import depend_on
from kernelwright.core.source import Span
from kernelwright.trace.recording import layout
from kernelwright.trace.recording.description import Description, parse_description
from kernelwright.trace.recording.layout import BLOCK, BLOCK_ALIGNMENT, HEADER, Block, BlockKind, Header

MAX_DESCRIPTION_BYTES = 64 << 20

_KINDS = frozenset(BlockKind)
_GAP_BYTES = 1 << 13


class BlockFile:
    """Read with `pread`, not mapped: so memory stays small, and a file that shrinks is no crash."""

    def __init__(self, path: str, *, salvage: bool) -> None:
        self.place = Span(path, line=0)
        self.damage: Diagnostic | None = None  # The first that was passed over, with `salvage`.
        self._salvage = salvage
        self._file = -1
        depend_on(path)
        try:
            self._file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as failure:
            raise self._unreadable(failure) from None
        if not stat.S_ISREG(os.fstat(self._file).st_mode):
            raise InputError(error("not-a-recording", "a recording is a regular file", self.place))
        self.header = self._read_header()
        self._size = os.fstat(self._file).st_size
        self.description = self._read_description()
        if self._size < self.header.written:
            self.damaged(f"it ends after {self._size:,} of its {self.header.written:,} bytes")
        found = list(self._blocks())
        self.notes = [block for block in found if block.kind == BlockKind.NOTE]
        self.blocks = self._in_order([block for block in found if block.kind < BlockKind.IDLE])

    def __del__(self) -> None:
        if self._file >= 0:
            os.close(self._file)

    def read(self, offset: int, size: int) -> bytes:
        try:
            return os.pread(self._file, size, offset)
        except OSError as failure:
            raise self._unreadable(failure) from None

    def contents(self, block: Block, size: int | None = None) -> bytes:
        """What follows a block's head, or its first `size` bytes."""
        size = block.size - BLOCK.size if size is None else size
        data = self.read(block.offset + BLOCK.size, size)
        if len(data) < size:
            self.damaged("it shrank while it was read")
        return data.ljust(size, b"\0")

    def damaged(self, reason: str) -> None:
        """Raises, unless the reader was asked to salvage."""
        fault = error("damaged-recording", f"the recording is damaged: {reason}", self.place)
        if not self._salvage:
            raise InputError(fault.with_help("`--salvage` reads the parts that are whole"))
        self.damage = self.damage or fault._replace(severity="warning")

    def _unreadable(self, failure: OSError) -> InputError:
        message = f"cannot read `{self.place.file}`: {failure.strerror}"
        return InputError(error("unreadable-file", message, self.place))

    def _read_header(self) -> Header:
        data = self.read(0, HEADER.size)
        if len(data) < HEADER.size or not data.startswith(layout.MAGIC):
            raise InputError(
                error("not-a-recording", "this is not a recording of `trace record`", self.place)
            )
        header = Header(*HEADER.unpack(data))
        if header.version > layout.VERSION:
            message = f"format version {header.version} is newer than this release reads"
            raise InputError(error("unknown-version", message, self.place).with_help("upgrade kernelwright"))
        return header

    def _read_description(self) -> Description:
        header = self.header
        try:
            end = header.description + header.description_size
            if header.description_size > MAX_DESCRIPTION_BYTES or end > self._size:
                raise ValueError("it is cut short")
            if header.blocks != layout.round_up(end, BLOCK_ALIGNMENT):
                raise ValueError("the header gives it the wrong size")
            return parse_description(self.read(header.description, header.description_size))
        except ValueError as failure:
            message = f"the recording's description of its functions is damaged: {failure}"
            raise InputError(error("damaged-recording", message, self.place)) from None

    def _blocks(self) -> Iterator[Block]:
        offset = self.header.blocks
        while len(head := self.read(offset, BLOCK.size)) == BLOCK.size and offset < self._size:
            magic, *fields = BLOCK.unpack(head)
            block = Block(offset, *fields)
            if magic == layout.BLOCK_MAGIC and _is_sound(block):
                if offset + block.size <= self._size:
                    yield block
                elif block.kind != BlockKind.IDLE and offset < self.header.written <= self._size:
                    self.damaged(f"the block at byte {offset:,} runs past its end")
                offset += layout.round_up(block.size, BLOCK_ALIGNMENT)
            elif any(head):
                self.damaged(f"there is no block at byte {offset:,}")
                offset += BLOCK_ALIGNMENT
            else:
                # Padding, or the place of a block whose process was killed before it could write.
                gap = self.read(offset, _GAP_BYTES)
                zeros = len(gap) - len(gap.lstrip(b"\0"))
                offset += max(zeros // BLOCK_ALIGNMENT, 1) * BLOCK_ALIGNMENT

    def _in_order(self, blocks: list[Block]) -> list[Block]:
        """By thread and then in time, with a copy left out if its mapped block is still there."""
        ordered: list[Block] = []
        blocks.sort(key=attrgetter("thread", "sequence", "kind"))
        for (thread, sequence), same in groupby(blocks, attrgetter("thread", "sequence")):
            block, *copies = same
            expected = ordered[-1].sequence + 1 if ordered and ordered[-1].thread == thread else 0
            if sequence != expected or len(copies) > (block.kind == BlockKind.MAPPED):
                self.damaged(f"blocks of thread {block.tid} are missing or repeated")
            ordered.append(block)
        return ordered


def _is_sound(block: Block) -> bool:
    least = BLOCK.size + block.calls * layout.CALL_BYTES
    return block.kind in _KINDS and least <= block.size <= layout.MAX_BLOCK_BYTES
