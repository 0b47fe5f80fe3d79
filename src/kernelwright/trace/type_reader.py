"""Turns libclang's types into the model's."""

from typing import Any

from kernelwright.cxx import libclang
from kernelwright.trace.model import CType, Enumerator, Field, Kind, declare

_SCALARS = {
    "VOID": Kind.VOID,
    "BOOL": Kind.BOOL,
    **dict.fromkeys(("CHAR_S", "SCHAR", "WCHAR", "SHORT", "INT", "LONG"), Kind.SIGNED),
    **dict.fromkeys(("LONGLONG", "INT128"), Kind.SIGNED),
    **dict.fromkeys(("CHAR_U", "UCHAR", "CHAR16", "CHAR32", "USHORT", "UINT"), Kind.UNSIGNED),
    **dict.fromkeys(("ULONG", "ULONGLONG", "UINT128"), Kind.UNSIGNED),
    **dict.fromkeys(("HALF", "FLOAT", "DOUBLE", "LONGDOUBLE", "FLOAT128"), Kind.FLOAT),
}
_ARRAYS = ("CONSTANTARRAY", "INCOMPLETEARRAY", "VARIABLEARRAY")
_FUNCTIONS = ("FUNCTIONPROTO", "FUNCTIONNOPROTO")
_REFERENCES = ("LVALUEREFERENCE", "RVALUEREFERENCE")

MAX_TYPE_DEPTH = 64  # Of pointers, arrays and records.
MAX_FIELDS = 10_000  # In a record, with those of the records inside it.


class TypeTooLargeError(Exception):
    """A type is past a limit above. The caller knows which function has it."""


class TypeReader:
    """Reads each distinct type of one translation unit once; an API has few of them."""

    def __init__(self, pointer_size: int, *, pointee_fields: bool = False) -> None:
        """With `pointee_fields`, a record that a parameter points straight at has its fields too."""
        self._reach = 2 if pointee_fields else 1
        self._pointer_size = pointer_size
        self._types: dict[tuple[int, int], CType] = {}
        self._values: dict[int, tuple[CType, str]] = {}
        self._enumerators: dict[int, tuple[Enumerator, ...]] = {}
        self._field_counts: dict[int, int] = {}
        self._depth = 0

    def value(self, node: Any) -> tuple[CType, str]:
        """The type that a parameter or a result declared as `node` has, and how it was written."""
        key = libclang.type_identity(node)
        known = self._values.get(key)
        if known is None:
            known = self._values[key] = self._decayed(node), libclang.spelling_of(node)
        return known

    def _decayed(self, node: Any) -> CType:
        shape = libclang.type_kind(node.get_canonical())
        if shape in _FUNCTIONS:
            spelling = _pointer_to(libclang.spelling_of(node))
            canonical = _pointer_to(libclang.spelling_of(node.get_canonical()))
            return CType(spelling, canonical, Kind.FUNCTION_POINTER, self._pointer_size)
        if shape in _ARRAYS:
            result = self._pointer_to_element(node)
        else:
            result = self._read(libclang.unqualified(node), self._reach)
        if "(unnamed" in result.spelling:
            result = self._read(node, self._reach)  # `typedef const struct {...} T` has no name but `T`.
        if "[" in result.spelling and _has_variable_length(node):
            # `float (*)[n]` means nothing outside the prototype that declares `n`.
            void = CType("void", "void", Kind.VOID, 0)
            return CType("void *", "void *", Kind.POINTER, self._pointer_size, pointee=void)
        return result

    def _pointer_to_element(self, node: Any) -> CType:
        array = self._read(node, self._reach - 1)
        element = array.pointee
        assert element is not None
        if array.const and not element.const:
            # The qualifier of `const uuid_t` is on the array, and applies to its elements.
            element = element._replace(const=True, canonical=f"const {element.canonical}")
        if libclang.type_kind(node) in _ARRAYS:
            spelling = _pointer_to(element.spelling)
        else:
            # The element of a typedef such as `va_list` may have no name that a program can use.
            spelling = f"__typeof__(&(*({array.spelling} *)0)[0])"
        canonical = _pointer_to(element.canonical)
        # `const char id[16]` is a block of that size, and need not end in a zero.
        kind = Kind.STRING if canonical == "const char *" and not array.length else Kind.POINTER
        size = self._pointer_size
        return CType(spelling, canonical, kind, size, pointee=element, length=array.length)

    def _read(self, node: Any, reach: int) -> CType:
        """A record has its fields if fewer than `reach` pointers lead to it, which ends every cycle."""
        key = libclang.type_identity(node), reach
        known = self._types.get(key)
        if known is None:
            if self._depth >= MAX_TYPE_DEPTH:
                raise TypeTooLargeError(f"nests more than {MAX_TYPE_DEPTH} deep")
            self._depth += 1
            try:
                known = self._types[key] = self._build(node, reach)
            finally:
                self._depth -= 1
        return known

    def _build(self, node: Any, reach: int) -> CType:
        canonical = node.get_canonical()
        shape = libclang.type_kind(canonical)
        kind = _SCALARS.get(shape, Kind.OTHER)
        size = 0 if shape == "VOID" or shape in _FUNCTIONS else max(canonical.get_size(), 0)
        const = bool(canonical.is_const_qualified())
        signed = kind is Kind.SIGNED
        base = CType(
            libclang.spelling_of(node), libclang.spelling_of(canonical), kind, size, const, signed=signed
        )
        if shape == "POINTER" or shape in _REFERENCES:
            written = node if libclang.type_kind(node) == shape else canonical
            return self._pointer(base, written.get_pointee(), reach, reference=shape != "POINTER")
        if shape in _ARRAYS:
            written = node if libclang.type_kind(node) == shape else canonical
            element = self._read(written.get_array_element_type(), reach)
            length = max(canonical.get_array_size(), 0)
            return base._replace(kind=Kind.ARRAY, pointee=element, length=length)
        if shape == "ENUM":
            return self._enum(base, canonical.get_declaration())
        if shape == "RECORD":
            union = libclang.cursor_kind(canonical.get_declaration()) == "UNION_DECL"
            fields = self._fields(canonical) if reach else ()
            alignment = max(canonical.get_align(), 0)
            record = base._replace(kind=Kind.RECORD, fields=fields, union=union, alignment=alignment)
            return record._replace(own_copying=bool(reach) and _may_have_own_copying(canonical))
        return base

    def _pointer(self, base: CType, target: Any, reach: int, reference: bool) -> CType:
        base = base._replace(size=self._pointer_size, reference=reference)
        if libclang.type_kind(target.get_canonical()) in _FUNCTIONS:
            return base._replace(kind=Kind.FUNCTION_POINTER)
        pointee = self._read(target, max(reach - 1, 0))
        is_string = pointee.canonical == "const char" and not reference
        return base._replace(kind=Kind.STRING if is_string else Kind.POINTER, pointee=pointee)

    def _enum(self, base: CType, declaration: Any) -> CType:
        underlying = libclang.type_kind(declaration.enum_type.get_canonical())
        signed = _SCALARS.get(underlying) is Kind.SIGNED
        identity = libclang.type_identity(declaration.type)
        if identity not in self._enumerators:
            values = libclang.enumerators(declaration, signed)
            self._enumerators[identity] = tuple(Enumerator(*each) for each in values)
        return base._replace(kind=Kind.ENUM, signed=signed, enumerators=self._enumerators[identity])

    def _fields(self, record: Any) -> tuple[Field, ...]:
        cursors = list(record.get_fields())
        types = [self._read(cursor.type, 1) for cursor in cursors]
        # For each offset, libclang walks every field of every record inside this one.
        inner = [libclang.type_identity(cursor.type.get_canonical()) for cursor in cursors]
        count = sum(1 + self._field_counts.get(identity, 0) for identity in inner)
        if count > MAX_FIELDS:
            raise TypeTooLargeError(f"holds more than {MAX_FIELDS:,} fields")
        self._field_counts[libclang.type_identity(record)] = count
        return tuple(map(_field, cursors, types))


def _field(cursor: Any, ctype: CType) -> Field:
    name = libclang.name_of(cursor)
    offset, first_bit = divmod(max(cursor.get_field_offsetof(), 0), 8)
    return Field(
        name if name.isidentifier() else "",
        ctype,
        offset,
        cursor.get_bitfield_width() if cursor.is_bitfield() else 0,
        cursor.access_specifier.name not in ("PRIVATE", "PROTECTED"),
        first_bit,
    )


def _may_have_own_copying(record: Any) -> bool:
    if "<" in libclang.spelling_of(record):
        return True  # libclang does not list the members of a template's instance.
    for member in libclang.children(record.get_declaration()):
        kind = libclang.cursor_kind(member)
        if kind == "CONSTRUCTOR" and (member.is_copy_constructor() or member.is_move_constructor()):
            return True
        if kind == "CXX_METHOD" and libclang.name_of(member) == "operator=":
            return True
        if kind in ("DESTRUCTOR", "CXX_BASE_SPECIFIER"):
            return True
    return False


def _pointer_to(spelling: str) -> str:
    marked = declare(spelling, "@")
    return marked.replace("@", "(*)" if "@[" in marked or "@(" in marked else "*")


def _has_variable_length(node: Any) -> bool:
    """Whether the size of an array below the outermost level depends on another parameter."""
    node = node.get_canonical()
    outermost = True
    while True:
        shape = libclang.type_kind(node)
        if shape == "VARIABLEARRAY" and not outermost:
            return True
        if shape != "POINTER" and shape not in _ARRAYS:
            return False
        node = node.get_pointee() if shape == "POINTER" else node.get_array_element_type()
        outermost = False
