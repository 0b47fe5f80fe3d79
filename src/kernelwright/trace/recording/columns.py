"""A function's values, read for many calls at once.

A column first gives raw values, which are cheap to get and to compare. Only the distinct ones are decoded.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from kernelwright.trace.recording import layout
from kernelwright.trace.recording.description import Capture, Signature, Value
from kernelwright.trace.recording.reader import Array, Recording
from kernelwright.trace.recording.timeline import OFFSET, Batch, batches
from kernelwright.trace.recording.values import MISSING, Address, CutString, Decoders, text_of

Item = TypeVar("Item")
Role = Literal["integer", "address", "value", "output"]
Slot = tuple[bytes, bool] | None  # What was read and whether it was cut; None if nothing was.


class Column(NamedTuple):
    label: str  # A parameter's name, or for what it points to, `*name`.
    role: Role  # The raw value of an `integer` is the value itself.
    decode: Callable[[Any], Any]

    def converted(self, raws: list[Any], convert: Callable[[Any], Any]) -> list[Any]:
        """`convert` of each decoded value."""
        known = {raw: convert(self.decode(raw)) for raw in set(raws)}
        return list(map(known.__getitem__, raws))


class FunctionColumns:
    """The arguments' columns, and after them the result's."""

    def __init__(self, recording: Recording, signature: Signature, decoders: Decoders) -> None:
        self.signature = signature
        self._recording, self._decoders = recording, decoders
        self.arguments = [column for value in signature.arguments for column in self._columns(value)]
        self.results = self._columns(signature.result) if signature.result else []

    def _columns(self, value: Value) -> list[Column]:
        ctype, decode = self._decoders.types[value.type], self._decoders[value.type]
        if not _is_word(ctype.size):
            plain = Column(value.name, "value", decode)
        elif ctype.kind in ("signed", "unsigned") and not ctype.enumerators:
            plain = Column(value.name, "integer", int)
        elif ctype.kind == "address":
            plain = Column(value.name, "address", Address)
        else:
            mask = 256**ctype.size - 1
            plain = Column(
                value.name, "value", lambda raw: decode((raw & mask).to_bytes(ctype.size, "little"))
            )
        if (capture := value.capture) is None:
            return [plain]
        role: Role = "output" if capture.output else "value"
        if capture.shape in ("string", "value"):
            # If it could not be read, the address stands for it.
            whole = self._slot_decoder(capture)
            return [
                Column(value.name, role, lambda raw: whole(raw) if isinstance(raw, tuple) else Address(raw))
            ]
        holds_addresses = self._decoders.types[capture.type].kind == "address"
        return [
            plain,
            Column(f"*{value.name}", "output" if holds_addresses else role, self._slot_decoder(capture)),
        ]

    def _slot_decoder(self, capture: Capture) -> Callable[[Slot], Any]:
        def decode(slot: Slot) -> Any:
            if slot is None:
                return MISSING
            data, is_cut = slot
            if capture.shape == "string":
                return CutString(text_of(data)) if is_cut else text_of(data)
            element = self._decoders.types[capture.type]
            if capture.shape != "array":
                return self._decoders[capture.type](data) if len(data) == element.size else MISSING
            if (element.kind, element.size, is_cut) == ("unsigned", 1, False):
                return data
            return self._decoders.array(capture.type)(data) + [MISSING] * is_cut

        return decode

    def raw(self, calls: Batch) -> list[list[Any]]:
        """A list for each column. An unfinished call's result is whatever its place held."""
        slots = self._slots(calls) if self.signature.slots else []
        columns: list[list[Any]] = []
        for value in (*self.signature.arguments, *filter(None, [self.signature.result])):
            plain = self._gather(calls, value)
            if value.capture is None:
                columns.append(plain)
            elif value.capture.shape in ("string", "value"):
                pairs = zip(slots[value.capture.slot], plain, strict=True)
                columns.append([slot or address for slot, address in pairs])
            else:
                columns += [plain, slots[value.capture.slot]]
        return columns

    def _gather(self, calls: Batch, value: Value) -> list[Hashable]:
        ctype = self._decoders.types[value.type]
        places = calls.table[OFFSET] + value.offset
        if not _is_word(ctype.size):
            return [calls.values[place : place + ctype.size] for place in places.tolist()]
        form = f"<{'i' if ctype.kind == 'signed' else 'u'}{ctype.size}"
        at_any_byte: Array = np.ndarray(len(calls.values) - ctype.size + 1, form, calls.values, strides=(1,))
        raws: list[Hashable] = at_any_byte[places].tolist()
        return raws

    def _slots(self, calls: Batch) -> list[list[Slot]]:
        values, places = calls.values, calls.table[OFFSET] + self.signature.size
        words = np.frombuffer(values + bytes(layout.SLOT.size), "<u2", len(values) // 2 + 2)
        slots = []
        for _ in range(self.signature.slots):
            heads = np.minimum(places, len(values)) // 2
            capacity, length = words[heads].astype(np.int64), words[heads + 1].astype(np.int64)
            starts, size = places + layout.SLOT.size, length & ~layout.SLOT_CUT
            is_read = length != layout.SLOT_UNREAD
            places = starts + capacity
            if (astray := (places > len(values)) | (is_read & (size > capacity))).any():
                self._recording.file.damaged(f"a value of `{self.signature.name}` is longer than its place")
            parts = (is_read & ~astray, starts, starts + size, length >= layout.SLOT_CUT)
            rows = zip(*(part.tolist() for part in parts), strict=True)
            slots.append([(values[start:end], cut) if read else None for read, start, end, cut in rows])
        return slots


def _is_word(size: int) -> bool:
    return size in (1, 2, 4, 8)


class Group(NamedTuple):
    """Calls of one function that ended in one way."""

    function: FunctionColumns
    state: int
    table: Array  # As in `Batch`.
    arguments: list[tuple[Column, list[Any]]]  # With their raw values.
    results: list[tuple[Column, list[Any]]]  # Empty if the calls are unfinished.


def grouped(recording: Recording) -> Iterator[list[tuple[Array, Group]]]:
    """For each batch of calls, its groups, with the positions that their calls have in time."""
    decoders = Decoders(recording.file.description.types)
    known: dict[int, FunctionColumns] = {}
    for batch in batches(recording):
        groups = []
        for number, state, positions in batch.alike():
            if number not in known:
                known[number] = FunctionColumns(recording, recording.functions[number], decoders)
            function, table = known[number], batch.table[:, positions]
            raws = function.raw(Batch(table, batch.values))
            columns = list(zip((*function.arguments, *function.results), raws, strict=True))
            count = len(function.arguments)
            results = [] if state == layout.UNFINISHED else columns[count:]
            groups.append((positions, Group(function, state, table, columns[:count], results)))
        yield groups


def in_time_order(recording: Recording, convert: Callable[[Group], list[Item]]) -> Iterator[list[Item]]:
    """What `convert` makes of each call, in batches."""
    for groups in grouped(recording):
        items: list[Item] = []
        for _, group in groups:
            items += convert(group)
        if groups[1:]:
            order = np.argsort(np.concatenate([positions for positions, _ in groups]))
            items = list(map(items.__getitem__, order.tolist()))
        yield items
