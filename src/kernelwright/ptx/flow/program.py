"""The model of a lowered entry. Registers are numbered, and are assigned any number of times."""

from typing import Any, NamedTuple

from kernelwright.ptx.syntax import Register


class Unsupported(Exception):
    """The entry is valid, but has something that the passes do not rebuild."""

    def __init__(self, reason: str, offset: int) -> None:
        super().__init__(reason)
        self.reason = reason
        self.offset = offset


class Access(NamedTuple):
    """How an instruction touches memory."""

    space: str | None  # None for a generic address.
    type: str
    lane_size: int  # In bytes.
    lanes: int
    qualifiers: tuple[str, ...]  # Every modifier but the vector size and the type.
    writes: bool
    mergeable: bool

    @property
    def size(self) -> int:
        return self.lane_size * self.lanes


class Step:
    """One action on numbered registers. A literal is a register that is never written."""

    __slots__ = (
        "access",
        "action",
        "bits",
        "detail",
        "effect",
        "guard",
        "location",
        "offset",
        "rounding",
        "signed",
        "sources",
        "targets",
        "template",
        "widths",
    )

    def __init__(
        self,
        action: str,
        offset: int,
        targets: tuple[int, ...] = (),
        sources: tuple[int, ...] = (),
        bits: int = 0,
        detail: Any = None,
    ) -> None:
        self.action = action
        self.offset = offset  # In the module's text.
        self.targets = targets
        self.sources = sources
        self.bits = bits
        self.detail = detail  # What else the action needs; see its handler.
        self.signed = False
        self.guard: int | None = None
        self.location = ""  # The arguments of the `.loc` in force.
        # For an instruction that is kept, as in `ssa.graph.Op`:
        self.template = ""
        self.widths: tuple[int, ...] = ()
        self.effect = ""
        self.access: Access | None = None
        self.rounding: str | None = None  # See `opcodes.rounding_of`.


class Node:
    """Steps that run one after another. With a `condition`, the first successor is for true."""

    __slots__ = (
        "condition",
        "follows_call",
        "live",
        "number",
        "offset",
        "only_tests",
        "pragmas",
        "steps",
        "successors",
    )

    def __init__(self, offset: int) -> None:
        self.offset = offset
        self.number = -1  # Its place in the source, once it has one.
        self.steps: list[Step] = []
        self.condition: int | None = None
        self.successors: tuple[Node, ...] = ()
        self.pragmas: tuple[str, ...] = ()
        self.live: tuple[int, ...] = ()  # Registers that may be read before they are written.
        self.only_tests = False  # It only does integer arithmetic, and then branches or returns.
        self.follows_call = False  # An inlined callee returns to it.


class Loop(NamedTuple):
    head: Node
    body: list["Node | Loop"]  # In an order in which every edge but those to the head leads forward.
    carried: tuple[int, ...]  # Registers that one iteration leaves to the next.
    size: int  # In steps.


class Program(NamedTuple):
    body: list[Node | Loop]
    widths: list[int]  # Of each register, in bits.
    literals: dict[int, int]  # The value of each register that stands for a literal.
    pinned: dict[int, Register]  # Those that an unknown instruction names, which keep their names.
    pointers: frozenset[int]  # The positions of the parameters that are used as pointers.
    floats: frozenset[int]  # Likewise, as floating-point numbers.
    inlined: tuple[tuple[int, str], ...]  # The offset and the callee of each call that was inlined.
    callees: frozenset[str]  # Of the other calls.
    size: int  # In steps.
    pressure: int  # The most 32-bit words that are live at once.
