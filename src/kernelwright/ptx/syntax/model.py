"""Statements, functions and the items of a module.

`start` and `end` are offsets into the module's text, for `source.span(start, end)`. A statement
that was made, not read, has 0 for both. They take part in equality: to compare what two
instructions do, compare `instruction[:4]`.
"""

from functools import lru_cache
from typing import NamedTuple

from kernelwright.core.source import Source
from kernelwright.ptx.syntax.operands import Not, Operand, Register, Symbol

TYPE_BITS: dict[str, int] = {
    "pred": 1,
    **{f"{kind}{bits}": bits for kind in "bus" for bits in (8, 16, 32, 64)},
    "b128": 128,
    "f16": 16,
    "bf16": 16,
    "f32": 32,
    "tf32": 32,
    "f64": 64,
    **dict.fromkeys(("f16x2", "bf16x2", "u16x2", "s16x2"), 32),
    **dict.fromkeys(("e4m3x2", "e5m2x2"), 16),
    "f32x2": 64,
    **dict.fromkeys(("texref", "samplerref", "surfref"), 64),
}
"""The width of each type that a register, variable or ordinary instruction can have."""

SUFFIX = "$scope"
"""Followed by a number and `_`, it makes unique a name that a nested scope declares again."""

_SPACES = frozenset(("global", "shared", "local", "const", "param"))
_LANES = {"v2": 2, "v4": 4, "v8": 8}


@lru_cache(maxsize=1024)
def _space(modifiers: tuple[str, ...]) -> str | None:
    spaces = (modifier.partition("::")[0] for modifier in modifiers)
    return next((space for space in spaces if space in _SPACES), None)


class Instruction(NamedTuple):
    """`@guard opcode.modifiers operands;`. Modifiers have no dot: `("global", "v4", "f32")`."""

    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Register | Not | None = None
    start: int = 0
    end: int = 0

    @property
    def mnemonic(self) -> str:
        """The opcode with its modifiers, such as `ld.global.f32`."""
        return ".".join((self.opcode, *self.modifiers))

    @property
    def types(self) -> tuple[str, ...]:
        """The modifiers that are types. `cvt` has two, the destination's first."""
        return tuple([modifier for modifier in self.modifiers if modifier in TYPE_BITS])

    @property
    def space(self) -> str | None:
        """The first state space named (`shared::cta` is `shared`), or None for a generic access."""
        return _space(self.modifiers)

    @property
    def lanes(self) -> int:
        """2, 4 or 8 with a vector modifier, else 1."""
        for modifier in self.modifiers:
            if modifier in _LANES:
                return _LANES[modifier]
        return 1

    def __str__(self) -> str:
        guard = f"@{self.guard} " if self.guard else ""
        if not self.operands:
            return f"{guard}{self.mnemonic};"
        return f"{guard}{self.mnemonic} \t{', '.join(map(str, self.operands))};"


def instruction(mnemonic: str, *operands: Operand, guard: Register | Not | None = None) -> Instruction:
    """A new instruction: `instruction("add.s32", total, index, Immediate(1))`."""
    opcode, *modifiers = mnemonic.split(".")
    return Instruction(opcode, tuple(modifiers), operands, guard)


class Label(NamedTuple):
    """`name:`. A branch names it with a `Symbol`."""

    name: str
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        return f"{self.name}:"


class Variable(NamedTuple):
    """One declared name: a register, a range of registers, a parameter, or a variable in memory.

    `.reg .b32 a, b;` gives two, with the same offsets.
    """

    name: str
    space: str  # reg, param, local, shared, global, const or tex
    type: str  # Of one element, such as `b8`.
    qualifiers: str  # All that precedes the name, such as `.param .align 8 .b8`.
    alignment: int  # Of the variable itself. The `.align` that follows `.ptr` is not this.
    lanes: int = 1
    shape: tuple[int | None, ...] = ()  # None for `[]`.
    register_count: int | None = None  # 5 for `%r<5>`, whose name is `%r`.
    initializer: str | None = None  # Not decoded; see `Module.initial_values`.
    start: int = 0
    end: int = 0

    @property
    def size(self) -> int:
        """In bytes; 0 if a dimension is left open."""
        size = max(TYPE_BITS[self.type] // 8, 1) * self.lanes
        for extent in self.shape:
            size *= extent or 0
        return size

    def operand(self, name: str = "") -> Register | Symbol:
        """What an instruction names it by. `name` is that of one of a range, or another name for it."""
        if self.space != "reg":
            return Symbol(name or self.name)
        return Register(name or self.name, f"v{self.lanes}.{self.type}" if self.lanes > 1 else self.type)

    @property
    def declarator(self) -> str:
        """The declaration without its semicolon, as a parameter list holds it."""
        count = "" if self.register_count is None else f"<{self.register_count}>"
        shape = "".join("[]" if extent is None else f"[{extent}]" for extent in self.shape)
        value = "" if self.initializer is None else f" = {self.initializer}"
        return f"{self.qualifiers} {self.name}{count}{shape}{value}"

    def __str__(self) -> str:
        return f"{self.declarator};"


class Directive(NamedTuple):
    """`.loc`, `.pragma`, `.reqntid` and the like: `Directive("pragma", '"nounroll"')`."""

    name: str
    arguments: str
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        return f".{self.name} {self.arguments}{';' if self.name == 'pragma' else ''}"


class Table(NamedTuple):
    """`name: .branchtargets a, b;`, and likewise `.calltargets` and `.callprototype`."""

    name: str
    kind: str
    entries: tuple[str, ...]  # Labels, or functions. A prototype is one entry: its text.
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        return f"{self.name}: .{self.kind} {', '.join(self.entries)};"


class Brace(NamedTuple):
    """The start or the end of a nested scope."""

    opens: bool
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        return "{" if self.opens else "}"


Statement = Instruction | Label | Variable | Directive | Table | Brace


class Item(NamedTuple):
    """A top-level piece of a module, not decoded. Between items are only spaces and comments."""

    kind: str  # entry, func, variable, or a directive: version, target, file, section...
    name: str  # Of an entry or a func; a directive's arguments; empty for a variable.
    start: int
    end: int
    body_start: int | None = None  # The offset of a function's `{`; None for a prototype.


class Function(NamedTuple):
    """A decoded `.entry` or `.func`."""

    source: Source
    item: Item
    results: tuple[Variable, ...]
    parameters: tuple[Variable, ...]
    directives: tuple[Directive, ...]  # Between the parameters and the body, such as `.reqntid`.
    body: tuple[Statement, ...]  # Without the outermost braces.
    parameter_list: tuple[int, int]  # The offsets of `(...)`; equal if there is no list.

    @property
    def name(self) -> str:
        return self.item.name

    @property
    def instructions(self) -> list[Instruction]:
        return [statement for statement in self.body if isinstance(statement, Instruction)]

    @property
    def renamed(self) -> set[int]:
        """The `start` of each statement in which a name got a suffix."""
        depth, starts = 0, set()
        for statement in self.body:
            if isinstance(statement, Brace):
                depth += 1 if statement.opens else -1
            elif depth and SUFFIX in str(statement):
                starts.add(statement.start)
        return starts

    def sizes(self, directive: str) -> tuple[int, int, int] | None:
        """The three sizes of `reqntid`, `maxntid` or `reqnctapercluster`, if the function has it."""
        for current in self.directives:
            if current.name == directive:
                x, y, z, *_ = *map(integer_literal, current.arguments.split(",")), 1, 1
                return x, y, z
        return None


def integer_literal(text: str) -> int:
    """The value of a decimal, hexadecimal, octal or binary literal. Raises ValueError."""
    digits = text.strip().removesuffix("U")
    return int(digits, 8 if digits[:1] == "0" and digits.isdigit() else 0)
