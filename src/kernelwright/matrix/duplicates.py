"""Dropping every record whose bytes equal an earlier one's.

Nearly all records are proved distinct without being looked at: two blocks that share no value in some
field share no record, and a product of axes whose rows each differ repeats none. The rest are compared
by all the bytes in which they can differ, never by a hash alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count
from operator import eq

from kernelwright.matrix.blocks import PIECE_ROWS, Block, split_rows
from kernelwright.matrix.layout import Field, Layout

# Up to this many records are compared in one dictionary; more are first dealt into buckets.
_MOST_AT_ONCE = 1 << 19
_BUCKETS = 256
# Each round may part only one block from its group, which would take quadratic time to finish.
_MOST_ROUNDS = 12


def without_duplicates(blocks: Sequence[Block], layout: Layout, start: int = 0) -> list[Block]:
    """The blocks from `start` on, without the records that come earlier in any block."""
    if start == len(blocks):
        return []
    result = list(blocks)
    for group in overlapping_groups(blocks, layout):
        if group[-1] < start:
            continue
        if len(group) == 1:
            result[group[0]] = blocks[group[0]].keeping(_first_within(blocks[group[0]]))
            continue
        members = [blocks[number] for number in group]
        for number, flags in zip(group, first_occurrences(members), strict=True):
            result[number] = blocks[number].keeping(flags)
    return result[start:]


def overlapping_groups(blocks: Sequence[Block], layout: Layout) -> list[list[int]]:
    """The numbers of the blocks, in groups such that no record is in two groups."""
    # Names, functions and categories part the most blocks.
    fields = sorted(layout.fields.values(), key=lambda field: field.code != "c" or not field.length)
    groups: list[list[int]] = []
    waiting = [list(range(len(blocks)))] if blocks else []
    for _ in range(_MOST_ROUNDS):
        parted = [_parted(blocks, group, fields) if len(group) > 1 else [group] for group in waiting]
        groups += [parts[0] for parts in parted if len(parts) == 1]
        waiting = [part for parts in parted if len(parts) > 1 for part in parts]
    return groups + waiting


def _parted(blocks: Sequence[Block], group: list[int], fields: list[Field]) -> list[list[int]]:
    varying = {offset for number in group for offset in blocks[number].columns}
    by_constants: dict[bytes, list[int]] = {}
    gaps = [(field.offset, bytes(field.size)) for field in fields if field.offset in varying]
    for number in group:
        constants = bytearray(blocks[number].base)
        for offset, zeros in gaps:
            constants[offset : offset + len(zeros)] = zeros
        by_constants.setdefault(bytes(constants), []).append(number)
    if len(by_constants) > 1:
        return list(by_constants.values())
    for field in fields:
        if field.offset in varying and len(parts := _parted_by(blocks, group, field)) > 1:
            return parts
    return [group]


def _parted_by(blocks: Sequence[Block], group: list[int], field: Field) -> list[list[int]]:
    """Blocks stay together if a chain of shared values links them."""
    leaders = {number: number for number in group}

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    holders: dict[bytes, int] = {}
    for number in group:
        block = blocks[number]
        column = block.columns.get(field.offset)
        if column is None:
            values: Iterable[bytes] = (block.base[field.offset : field.offset + field.size].rstrip(b"\0"),)
        elif column[1].count > PIECE_ROWS // 8:
            return [group]  # Holding its values would cost more than comparing the records.
        else:
            values = column[1].distinct()
        for holder in {holders.setdefault(value, number) for value in values}:
            leaders[leader(holder)] = leader(number)
    parts: dict[int, list[int]] = {}
    for number in group:
        parts.setdefault(leader(number), []).append(number)
    return list(parts.values())


def _first_within(block: Block) -> bytes | None:
    """Which rows of a lone block are the first of their kind; None if all are."""
    grid = block.grid
    doubtful = sum(1 << axis for axis in range(len(grid.shape)) if not _tells_rows_apart(block, axis))
    if not doubtful:
        return None
    # Equal records agree on every other axis, so only the columns that touch these can matter.
    over = doubtful
    for axes, _ in block.columns.values():
        if axes & doubtful:
            over |= axes
    if block.keep is not None or grid.count(over) > _MOST_AT_ONCE:
        return first_occurrences([block])[0]
    flags = _first_flags(block.keys(varying_offsets([block]), over), {})
    return grid.spread_bytes(flags, over, grid.every_axis) if 0 in flags else None


def _tells_rows_apart(block: Block, axis: int) -> bool:
    length = block.grid.shape[axis]
    planes = [plane for _, plane in block.planes(1 << axis)]
    return length == 1 or len(set(zip(*planes, strict=True))) == length


def varying_offsets(blocks: Sequence[Block]) -> list[int]:
    """The offsets at which any two records of the blocks can differ."""
    first = int.from_bytes(blocks[0].base)
    differences = 0
    offsets: set[int] = set()
    for block in blocks:
        differences |= first ^ int.from_bytes(block.base)
        for offset, (_, packed) in block.columns.items():
            offsets.update([offset + place for place, _ in packed.planes()])
    size = len(blocks[0].base)
    return sorted(offsets.union(compress(range(size), differences.to_bytes(size))))


def kept_keys(block: Block, offsets: Sequence[int]) -> Iterator[list[bytes]]:
    """The bytes at `offsets` of the block's kept records, some thousands at a time."""
    for piece in block.pieces():
        keys = piece.keys(offsets, piece.grid.every_axis)
        yield keys if piece.keep is None else list(compress(keys, piece.keep))


def first_occurrences(blocks: Sequence[Block]) -> list[bytes]:
    """For each row of each block, whether it is kept and equals no earlier kept row."""
    offsets = varying_offsets(blocks)
    batches = (keys for block in blocks for keys in kept_keys(block, offsets))
    if sum(block.count for block in blocks) <= _MOST_AT_ONCE or not offsets:
        seen: dict[bytes, int] = {}
        flags = b"".join([_first_flags(keys, seen, batch << 32) for batch, keys in enumerate(batches)])
    else:
        flags = _first_flags_by_bucket(batches, len(offsets))
    result, start = [], 0
    for block in blocks:
        result.append(to_rows(block, flags[start : start + block.count]))
        start += block.count
    return result


def to_rows(block: Block, flags: bytes) -> bytes:
    """Flags for the block's kept rows, as flags for all its rows."""
    if block.keep is None:
        return flags
    following = iter(flags).__next__
    return bytes([kept and following() for kept in block.keep])


def _first_flags(keys: list[bytes], seen: dict[bytes, int], start: int = 0) -> bytes:
    """Each key is entered with a number of its own, from `start` on, unless it is there already."""
    return bytes(map(eq, map(seen.setdefault, keys, count(start)), count(start)))


def _first_flags_by_bucket(batches: Iterable[list[bytes]], width: int) -> bytes:
    """Packed keys take a fraction of the memory of a dictionary, and equal keys share a bucket."""
    buckets = [bytearray() for _ in range(_BUCKETS)]
    homes = bytearray()
    for keys in batches:
        for key in keys:
            homes.append(home := hash(key) % _BUCKETS)
            buckets[home] += key
    flags = [iter(_first_flags(split_rows(bytes(bucket), width), {})) for bucket in buckets]
    return bytes(map(next, map(flags.__getitem__, homes)))
