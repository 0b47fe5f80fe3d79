"""The types of an API, reduced to what a reader of the recording needs."""

from collections.abc import Collection

from kernelwright.trace.model import CType, Kind
from kernelwright.trace.recording.description import ADDRESS, Member, Type, TypeKind
from kernelwright.trace.tracer.abi import Convention, complex_part

_KINDS: dict[Kind, TypeKind] = {
    Kind.BOOL: "bool",
    Kind.SIGNED: "signed",
    Kind.UNSIGNED: "unsigned",
    Kind.FLOAT: "float",
    Kind.POINTER: "address",
    Kind.STRING: "address",
    Kind.FUNCTION_POINTER: "address",
}


class TypeTable:
    """Numbers each distinct type, its parts first."""

    def __init__(self, convention: type[Convention]) -> None:
        self._convention = convention
        self._numbers: dict[Type, int] = {ADDRESS: 0}
        self._known: dict[tuple[str, str], int] = {}
        self.addresses: Collection[str] = ()

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(self._numbers)

    def number(self, ctype: CType) -> int:
        if ctype.kind is not Kind.ENUM or "(" in ctype.canonical:
            return self._numbers.setdefault(self._reduce(ctype), len(self._numbers))
        # A status type may have hundreds of enumerators, and is met in every function.
        key = ctype.canonical, ctype.enumerators[0].name if ctype.enumerators else ""
        if key not in self._known:
            self._known[key] = self._numbers.setdefault(self._reduce(ctype), len(self._numbers))
        return self._known[key]

    def _reduce(self, ctype: CType) -> Type:
        if ctype.spelling.removeprefix("const ") in ("uintptr_t", *self.addresses) and ctype.size == 8:
            return ADDRESS
        if ctype.kind is Kind.ENUM:
            return Type("signed" if ctype.signed else "unsigned", ctype.size, tuple(ctype.enumerators))
        if ctype.kind is Kind.RECORD and ctype.fields and not ctype.union:
            return Type("record", ctype.size, members=self._members(ctype))
        if part := complex_part(ctype):
            halves = Member("real", self.number(part), 0), Member("imag", self.number(part), part.size)
            return Type("record", ctype.size, members=halves)
        if ctype.kind is Kind.ARRAY and ctype.pointee and ctype.pointee.size:
            if ctype.pointee.is_character:
                return Type("text", ctype.size)
            return Type("array", ctype.size, element=self.number(ctype.pointee))
        is_x87 = ctype.kind is Kind.FLOAT and self._convention.is_x87(ctype)
        return Type("x87" if is_x87 else _KINDS.get(ctype.kind, "bytes"), ctype.size)

    def _members(self, record: CType) -> tuple[Member, ...]:
        return tuple(
            Member(
                field.name or f"field{index}",
                self.number(field.type),
                field.offset,
                field.bits,
                field.first_bit,
            )
            for index, field in enumerate(record.fields)
            if field.name or field.type.kind is Kind.RECORD
        )
