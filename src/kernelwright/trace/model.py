"""A C library's API, as the compiler sees it.

Everything here is a plain immutable value that holds no reference into libclang, so a model can be
compared, cached and used where libclang is not installed. Sizes and offsets are in bytes, for the
target of the C compiler.
"""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic
from kernelwright.core.source import Span
from kernelwright.cxx.lexer import spell, spellings


class Kind(StrEnum):
    """What a type is once its typedefs are resolved."""

    VOID = "void"
    BOOL = "bool"
    SIGNED = "signed"  # An integer; plain `char` is whichever of the two the target makes it.
    UNSIGNED = "unsigned"
    FLOAT = "float"  # Size 4 is `float` and 8 is `double`; there are others.
    ENUM = "enum"
    POINTER = "pointer"  # To data, `char *` included. Also a C++ reference.
    STRING = "string"  # A pointer to `const char`.
    FUNCTION_POINTER = "function-pointer"
    RECORD = "record"  # A struct, union or class.
    ARRAY = "array"  # Only as a field or a pointee: an array parameter is a pointer.
    OTHER = "other"  # Complex numbers, vectors, pointers to members: only the size is known.


class Enumerator(NamedTuple):
    name: str
    value: int


class Field(NamedTuple):
    """A member of a record. An anonymous struct or union is a field whose name is empty."""

    name: str
    type: "CType"
    offset: int  # For a bit field, the byte that holds its first bit.
    bits: int = 0  # The width of a bit field, else 0.
    public: bool = True
    first_bit: int = 0  # Of a bit field, in the byte at `offset`.


class CType(NamedTuple):
    """A type.

    `spelling` keeps typedef names, and is valid wherever the header is included: a variable of any
    parameter's or result's type is `__typeof__(<spelling>) x`, and can be assigned to, because such
    a type has no top-level qualifier and is never an array. The exception is a typedef that makes an
    unnamed struct `const`. A field's or a pointee's spelling keeps
    its qualifiers, and is not valid C if the type has no name.
    """

    spelling: str
    canonical: str  # With every typedef resolved: equal for equal types. For comparing only.
    kind: Kind
    size: int  # 0 for `void` and for a type that is not complete, such as a handle's pointee.
    const: bool = False  # Of this type itself: for `const float *x`, ask `type.pointee.const`.
    pointee: "CType | None" = None  # Of a POINTER or a STRING; an ARRAY's element.
    length: int = 0  # Of an ARRAY, or of the array that a parameter was declared as; 0 if unknown.
    signed: bool = False  # Whether an integer, or an ENUM's underlying type, has a sign.
    enumerators: tuple[Enumerator, ...] = ()  # In source order. Values may repeat.
    fields: tuple[Field, ...] = ()  # Of a RECORD held by value. Empty behind a pointer.
    union: bool = False
    reference: bool = False  # A C++ reference: a POINTER whose spelling ends in `&`.
    alignment: int = 0  # Of a RECORD.
    own_copying: bool = False  # Of a C++ class held by value: it may define how it is copied or destroyed.

    @property
    def is_character(self) -> bool:
        """Whether this is plain `char`, the only type whose arrays are taken for text."""
        return self.canonical in ("char", "const char")


class Parameter(NamedTuple):
    name: str  # Never empty, and unique in its function: an unnamed one is `arg<position>`.
    type: CType
    written: str  # The type as the header has it, such as `const int` or `int[3]`. For display.


class Function(NamedTuple):
    """A function of the API. A name occurs once: of overloads, the one with C linkage is kept."""

    name: str  # After macro expansion: `f_v2` under `#define f f_v2`.
    symbol: str  # For the linker: differs from `name` under an `asm` label or C++ mangling.
    result: CType
    parameters: tuple[Parameter, ...]
    variadic: bool
    location: Span  # Of its name; for one that a macro makes, where the macro is used.
    prototyped: bool = True  # False for `f()` in C, which is read as having no parameters.

    @property
    def prototype(self) -> str:
        """The declaration on one line, without its semicolon."""
        parameters = [declare(each.written, each.name) for each in self.parameters]
        if self.variadic:
            parameters.append("...")
        return declare(self.result.spelling, f"{self.name}({', '.join(parameters) or 'void'})")


class Api(NamedTuple):
    """What `read_api` finds."""

    functions: tuple[Function, ...]  # In the order of their first declarations.
    headers: tuple[str, ...]  # Those that were named.
    language: str  # `c` or `c++`.
    warnings: tuple[Diagnostic, ...] = ()


def declare(spelling: str, declarator: str) -> str:
    """Put a name where C wants it in a type: `void (*)(int)` and `f` give `void (*f)(int)`."""
    place = _place_of_name(spelling)
    before, after = spelling[:place].rstrip(), spelling[place:]
    gap = "" if before.endswith(("*", "&")) else " "
    return f"{before}{gap}{declarator}{after}"


@lru_cache(maxsize=4096)
def comparable_type(text: str) -> str:
    """A parameter's type in a form that is the same for C's spelling of it and C++'s."""
    aliases = {"_Bool": "bool", "uint32_t": "unsigned"}
    ignored = ("struct", "enum", "union", "restrict", "__restrict", "__restrict__")
    words = [aliases.get(word, word) for word in spellings(text) if word not in ignored]
    if words[1:2] == ["const"]:
        words[:2] = "const", words[0]
    # A qualifier of the parameter itself is no part of the function's type.
    if {"*", "&", "["}.isdisjoint(words):
        words = [word for word in words if word != "const"]
    elif words[-1] == "const":
        words.pop()
    return spell(words).replace("unsigned int", "unsigned")


def _place_of_name(spelling: str) -> int:
    """The offset in an abstract declarator at which its name was left out."""
    skipped = 0  # The depth of brackets that belong to a specifier: `vector<...>`, `typeof (...)`.
    for offset, character in enumerate(spelling):
        if skipped:
            skipped += (character in "(<") - (character in ")>")
        elif character == "<":
            skipped = 1
        elif character in ")[":
            return offset
        elif character == "(":
            if spelling[:offset].rstrip().endswith(_BRACKETED_SPECIFIERS):
                skipped = 1
            elif spelling[offset + 1 : offset + 2] not in ("*", "&"):
                return offset
    return len(spelling)


_BRACKETED_SPECIFIERS = ("typeof", "__typeof__", "decltype", "__attribute__", "_Atomic", "_BitInt")
