"""The records that one suite has and another lacks, grouped by test."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kernelwright.core.source import Span
from kernelwright.matrix.blocks import Block, Packed
from kernelwright.matrix.columns import Column, entries_of
from kernelwright.matrix.duplicates import without_duplicates
from kernelwright.matrix.layout import Field, Layout
from kernelwright.matrix.records import Records, kept_rows

_NUMBER_BYTES = 4


class FieldChange(NamedTuple):
    name: str
    old: str | None  # Its type; None where there is no such field.
    new: str | None


class Group(NamedTuple):
    """The records of one name that only one of the suites has."""

    name: str
    records: int
    span: Span | None  # The first test that gives one of them.
    whole: bool  # The other suite has no record of this name.
    # Values that the other suite lacks under this name; if there are none, what sets these records apart.
    values: dict[str, list[Any]]
    values_are_unique: bool


class Difference(NamedTuple):
    gained: Records
    lost: Records
    gained_groups: tuple[Group, ...]
    lost_groups: tuple[Group, ...]
    fields: tuple[FieldChange, ...]  # Records are compared on the fields that both suites have.

    def __bool__(self) -> bool:
        return bool(self.gained.blocks or self.lost.blocks or self.fields)


def diff(old: Records, new: Records) -> Difference:
    """Compare two sets of records, whatever their order."""
    shared = [name for name in new.fields if name in old.layout.fields]
    changes = tuple(_field_changes(old.layout, new.layout))
    if old.layout.same_bytes_as(new.layout) and not changes:
        layout, old_blocks, new_blocks = new.layout, list(old.blocks), list(new.blocks)
    else:
        projection = _Projection(shared, old.layout, new.layout)
        layout, old_blocks, new_blocks = projection.layout, projection.blocks(old), projection.blocks(new)
    gained = _only_in(new, new_blocks, old_blocks, layout)
    lost = _only_in(old, old_blocks, new_blocks, layout)
    groups = tuple(_groups(gained, new, old, shared)), tuple(_groups(lost, old, new, shared))
    return Difference(gained, lost, *groups, changes)


def _field_changes(old: Layout, new: Layout) -> Iterator[FieldChange]:
    if old.fields and new.fields:
        for name in old.fields | new.fields:
            before, after = old.fields.get(name), new.fields.get(name)
            if not before or not after or not _comparable(before, after):
                renumbered = (
                    ", renumbered" if before and after and before.type_name == after.type_name else ""
                )
                yield FieldChange(name, before and before.type_name, after and after.type_name + renumbered)


def _comparable(old: Field, new: Field) -> bool:
    """Whether equal bytes mean equal values."""
    if (old.code, old.length) != (new.code, new.length):
        return False
    if not old.enum or not new.enum:
        return True
    return all(new.enum.values.get(name, value) == value for name, value in old.enum.values.items())


class _Projection:
    """A layout of the shared fields. One whose type changed holds a number for each distinct value."""

    def __init__(self, names: Sequence[str], old: Layout, new: Layout) -> None:
        self.numbers: dict[str, dict[Any, int]] = {}
        fields, offset = {}, 0
        for name in names:
            field = new.fields[name]
            if not _comparable(old.fields[name], field):
                self.numbers[name] = {}
            size = _NUMBER_BYTES if name in self.numbers else field.size
            fields[name] = field._replace(offset=offset, size=size)
            offset += size
        self.layout = Layout(fields, offset, {})

    def blocks(self, records: Records) -> list[Block]:
        return [self._block(records, block) for block in records.blocks]

    def _block(self, records: Records, block: Block) -> Block:
        base, columns = bytearray(), {}
        for name, target in self.layout.fields.items():
            field = records.layout.fields[name]
            if name not in self.numbers:
                base += block.base[field.offset : field.offset + field.size]
                if field.offset in block.columns:
                    columns[target.offset] = block.columns[field.offset]
                continue
            numbers, value = self.numbers[name], records.decoder(name).column(block)
            data = [
                numbers.setdefault(each, len(numbers)).to_bytes(_NUMBER_BYTES) for each in entries_of(value)
            ]
            base += data[0]
            if type(value) is Column:
                columns[target.offset] = value.axes, Packed(b"".join(data), len(data))
        return Block(block.grid, bytes(base), columns, None, block.keep)


def _identity(block: Block) -> tuple[Any, ...]:
    columns = sorted((offset, axes, packed.data) for offset, (axes, packed) in block.columns.items())
    return block.grid.shape, block.base, block.keep, *columns


def _only_in(records: Records, own: list[Block], other: list[Block], layout: Layout) -> Records:
    """`own` are the records' blocks in the layout that they share with `other`."""
    unchanged = set(map(_identity, other))
    changed = [number for number, block in enumerate(own) if _identity(block) not in unchanged]
    fresh = without_duplicates([*other, *(own[number] for number in changed)], layout, start=len(other))
    return records.with_blocks(
        records.blocks[number].keeping(block.keep) for number, block in zip(changed, fresh, strict=True)
    )


def _by_name(records: Records, label: str | None) -> dict[Any, list[Block]]:
    if label is None:
        return {"": list(records.blocks)} if records.blocks else {}
    parts = defaultdict(list)
    for piece in records.pieces():
        names = records.decoder(label).column(piece)
        if type(names) is not Column:
            parts[names].append(piece)
            continue
        for name in dict.fromkeys(names.values):
            flags = bytes(map(name.__eq__, names.values))
            part = piece.keeping(piece.grid.spread_bytes(flags, names.axes, piece.grid.every_axis))
            if part.count:
                parts[name].append(part)
    return parts


def _groups(changed: Records, own: Records, other: Records, shared: list[str]) -> Iterator[Group]:
    if not changed.blocks:
        return
    fields = own.layout.fields
    label = next((name for name in ("name", "function") if name in shared and fields[name].code == "c"), None)
    own_parts, other_parts = _by_name(own, label), _by_name(other, label)
    for name, blocks in _by_name(changed, label).items():
        part = own.with_blocks(blocks)
        first = blocks[0]
        span = first.provenance.test(next(iter(kept_rows(first)))).span if first.provenance else None
        if name not in other_parts:
            yield Group(name, len(part), span, True, {}, False)
            continue
        values = {field: part.values(field) for field in shared}
        unique = _beyond(values, other.with_blocks(other_parts[name]))
        yield Group(
            name,
            len(part),
            span,
            False,
            unique or _narrower(values, own.with_blocks(own_parts[name])),
            bool(unique),
        )


def _beyond(values: dict[str, list[Any]], other: Records) -> dict[str, list[Any]]:
    found = {}
    for field, own in values.items():
        known = set(other.values(field))
        if beyond := [value for value in own if value not in known]:
            found[field] = beyond
    return found


def _narrower(values: dict[str, list[Any]], whole: Records) -> dict[str, list[Any]]:
    """The fields in which the records have only some of their test's values, the most telling first."""
    shares = {field: len(own) / len(whole.values(field)) for field, own in values.items()}
    return {field: values[field] for field in sorted(shares, key=shares.__getitem__) if shares[field] < 1}
