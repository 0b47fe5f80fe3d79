"""Generates a tracer: the tables that tell the run time what to copy, and the readers what it means.

`runtime/format.h` explains the tables.
"""

from collections.abc import Mapping, Sequence
from struct import Struct
from typing import NamedTuple

from kernelwright.core.diagnostics import UsageError
from kernelwright.trace.model import CType, Function, Kind, Parameter
from kernelwright.trace.recording.description import Capture, Shape, Signature, Value
from kernelwright.trace.recording.layout import MAX_CAPTURE_BYTES, MAX_CAPTURES, VALUES_UNIT, round_up
from kernelwright.trace.tracer.abi import WORD, Convention, Location, UnsupportedTypeError
from kernelwright.trace.tracer.hints import RESULT, Direction
from kernelwright.trace.tracer.meanings import Meaning
from kernelwright.trace.tracer.type_table import TypeTable

MAX_ARGUMENT_BYTES = 16 << 10  # With the most padding, a place still fits in 16 bits.

_PLAN = Struct("<II")
_FUNCTION = Struct("<QQIIIHHHHHHHHI")
_MOVE = Struct("<HH")
_CAPTURE = Struct("<IHHHBB")
_MATCH = Struct("<Q")
_STRING, _AFTER, _DOUBTFUL, _SIGNED = 1, 2, 4, 8
_EXCLUDED, _RESOLVER, _RESOLVES_BY_POINTER, _MATCH_IS_FAILURE, _X87_RESULT = 1, 2, 4, 8, 16
_ADDRESS_TYPE = 0
_UNBOUNDED = 0xFFFFFFFF


class Traced(NamedTuple):
    function: Function
    meaning: Meaning
    is_resolver: bool
    is_excluded: bool


class FunctionPlan:
    """Lays out one function's values: its arguments, then its result, then the slots."""

    def __init__(
        self, traced: Traced, convention: Convention, types: TypeTable, records: Mapping[str, CType]
    ) -> None:
        """`records` has the fields of those structs that are read through a pointer, by spelling."""
        self.symbol = traced.function.symbol.encode(errors="surrogateescape")
        self.unsupported = ""  # The type from which on values are not recorded.
        self._traced, self._types, self._records = traced, types, records
        self._argument_moves: list[bytes] = []
        self._result_moves: list[bytes] = []
        self._captures: list[bytes] = []
        self._places: dict[str, int] = {}
        self._end = self._size = 0
        self._flags = _EXCLUDED * traced.is_excluded | _MATCH_IS_FAILURE * traced.meaning.success.inverted
        self._resolver = (0, 0)
        self.signature = self._lay_out(traced.function, convention)
        if traced.is_resolver:
            self._plan_resolver(traced.function)

    def _lay_out(self, function: Function, convention: Convention) -> Signature:
        returned = None
        located: list[tuple[Parameter, Location]] = []
        argument_bytes = 0
        try:
            returned = convention.result(function.result) if function.result.size else None
            for parameter in function.parameters:
                location = convention.argument(parameter.type)
                argument_bytes += round_up(parameter.type.size, WORD)
                if argument_bytes > MAX_ARGUMENT_BYTES:
                    raise UnsupportedTypeError(parameter.type.spelling)
                located.append((parameter, location))
                self._places[parameter.name] = location.pieces[0].place if location.pieces else 0
        except UnsupportedTypeError as failure:
            self.unsupported = str(failure)
        arguments = tuple(self._value(each.name, each.type, location) for each, location in located)
        result = returned and self._value(RESULT, function.result, returned)
        open_ended = function.variadic or len(located) < len(function.parameters)
        size = round_up(self._size, VALUES_UNIT)
        return Signature(function.name, size, arguments, result, len(self._captures), open_ended)

    def _value(self, name: str, ctype: CType, location: Location) -> Value:
        offset = self._end
        self._end += round_up(WORD if location.by_reference else ctype.size, VALUES_UNIT)
        self._size = max(self._size, self._end)
        self._flags |= _X87_RESULT * location.x87
        # A move may run past its value. A later one covers what it spoils, or the size allows for it.
        is_after = name == RESULT and not location.by_reference
        moves, step = (self._result_moves, VALUES_UNIT) if is_after else (self._argument_moves, WORD)
        for piece in location.pieces:
            for done in range(0, piece.size, step):
                moves.append(_MOVE.pack(piece.place + done, offset + piece.offset + done))
                self._size = max(self._size, offset + piece.offset + done + step)
        pointer = location.pieces[0].place if location.pieces else 0, offset
        if location.by_reference:
            whole = self._capture(pointer, ctype, Direction(output=name == RESULT), "value")
            return Value(name, _ADDRESS_TYPE, offset, whole)
        capture = None
        if (direction := self._traced.meaning.directions.get(name)) and ctype.pointee:
            direction = direction._replace(output=direction.output or name == RESULT)
            shape: Shape = "string" if direction.string else "array" if direction.length else "one"
            pointee = self._records.get(ctype.pointee.spelling, ctype.pointee)
            capture = self._capture(pointer, pointee, direction, shape)
        return Value(name, self._types.number(ctype), offset, capture)

    def _capture(
        self, pointer: tuple[int, int], element: CType, direction: Direction, shape: Shape
    ) -> Capture | None:
        counter = next((p for p in self._traced.function.parameters if p.name == direction.length), None)
        if counter and counter.name not in self._places:
            return None
        if len(self._captures) == MAX_CAPTURES or element.size > MAX_CAPTURE_BYTES:
            return None
        if not element.size:
            element = CType("unsigned char", "unsigned char", Kind.UNSIGNED, 1)
        if counter:
            size, count = element.size, (self._places[counter.name], counter.type.size)
        else:
            length = int(direction.length or (_UNBOUNDED if direction.string else 1))
            size, count = min(element.size * length, _UNBOUNDED), (0, 0)
        flags = _STRING * direction.string | _AFTER * direction.output | _DOUBTFUL * direction.doubtful
        # A negative length says that a string ends at its zero; a negative count is the caller's mistake.
        flags |= _SIGNED * bool(counter and counter.type.signed and not direction.string)
        self._captures.append(_CAPTURE.pack(size, *pointer, *count, flags))
        number = 0 if direction.string else self._types.number(element)
        return Capture(len(self._captures) - 1, shape, number, direction.output)

    def _plan_resolver(self, function: Function) -> None:
        placed = [each for each in function.parameters if each.name in self._places]
        names = [each.name for each in placed if each.type.kind is Kind.STRING]
        outputs = [each.name for each in placed if each.type.pointee and _is_pointer(each.type.pointee)]
        if not names or not (outputs or _is_pointer(function.result)):
            raise UsageError(
                f"`{function.name}` is not a resolver, which takes a name as `const char *` and returns "
                "an address or stores one through a pointer"
            )
        by_pointer = not _is_pointer(function.result)
        self._flags |= _RESOLVER | _RESOLVES_BY_POINTER * by_pointer
        self._resolver = self._places[names[0]], self._places[outputs[0]] if by_pointer else 0

    def pack(self, start: int) -> tuple[bytes, bytes]:
        """The entry in the table of functions, and what it refers to if that stands at `start`."""
        symbol = _padded(self.symbol + b"\0")
        moves = b"".join(self._argument_moves + self._result_moves)
        success = self._traced.meaning.success
        offsets = start, start + len(symbol), start + len(symbol) + len(moves)
        counts = len(self._argument_moves), len(self._result_moves), len(self._captures), self.signature.size
        details = b"".join([symbol, moves, *self._captures])
        others = len(success.others), start + len(details)
        entry = _FUNCTION.pack(
            success.mask, success.match, *offsets, *counts, *self._resolver, self._flags, *others
        )
        return entry, details + b"".join(map(_MATCH.pack, success.others))


def _is_pointer(ctype: CType) -> bool:
    return ctype.kind in (Kind.POINTER, Kind.FUNCTION_POINTER)


def _padded(data: bytes) -> bytes:
    return data.ljust(round_up(len(data), VALUES_UNIT), b"\0")


def pack_plan(functions: Sequence[FunctionPlan], libraries: Sequence[bytes]) -> bytes:
    """`functions` are in the order of their symbols."""
    entries, rest = [], bytearray()
    start = _PLAN.size + _FUNCTION.size * len(functions)
    for function in functions:
        entry, details = function.pack(start + len(rest))
        entries.append(entry)
        rest += details
    patterns = b"".join(pattern + b"\0" for pattern in (*libraries, b""))
    return b"".join([_PLAN.pack(start + len(rest), len(functions)), *entries, rest, patterns])
