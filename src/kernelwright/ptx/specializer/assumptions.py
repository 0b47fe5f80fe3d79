"""What may be assumed of a launch, and the record of what was."""

from typing import NamedTuple

Place = tuple[int, int]  # A parameter's position, and an offset in bytes within it.
Sizes = tuple[int, int, int]
Extent = tuple[int, int]  # Bytes from a pointer: the first, and one past the last.

DEFAULT_UNROLL_BUDGET = 512


class Known(NamedTuple):
    """The bytes of a parameter that are known, as a little-endian mask and value."""

    mask: int
    bits: int

    def read(self, start: int, size: int) -> int | None:
        wanted = (1 << 8 * size) - 1
        if start < 0 or self.mask >> 8 * start & wanted != wanted:
            return None
        return self.bits >> 8 * start & wanted

    def including(self, start: int, size: int, bits: int) -> "Known":
        mask = (1 << 8 * size) - 1 << 8 * start
        return Known(self.mask | mask, self.bits & ~mask | bits << 8 * start & mask)


NOTHING_KNOWN = Known(0, 0)


class PointerFact(NamedTuple):
    alignment: int = 1
    buffer: object = None  # Pointers into different buffers do not overlap. None: it may overlap any.
    extent: Extent | None = None  # Where its buffer lies.
    same_as: Place | None = None  # An earlier pointer with the same value.


class Assumptions(NamedTuple):
    values: dict[int, Known]  # By position.
    pointers: dict[Place, PointerFact]
    grid: Sizes | None = None
    block: Sizes | None = None
    droppable: frozenset[int] = frozenset()  # Parameters that a baked kernel takes only if it reads them.


class Reliance:
    """The assumptions that a rewritten body depends on, which a guard must test."""

    def __init__(self) -> None:
        self.values: dict[tuple[int, int, int], int] = {}  # By position, offset and size.
        self.sizes: dict[str, int] = {}  # By register, such as `%ntid.x`.
        self.alignments: dict[Place, int] = {}
        self.equal: dict[Place, Place] = {}
        self.apart: dict[tuple[Place, Place], tuple[Extent | None, Extent | None]] = {}

    def __bool__(self) -> bool:
        return bool(self.values or self.sizes or self.alignments or self.equal or self.apart)


class Settings(NamedTuple):
    """How far one attempt may go."""

    disabled: frozenset[str] = frozenset()
    unroll_budget: int = DEFAULT_UNROLL_BUDGET  # Steps that one loop may grow to.
    guarded: bool = False  # Whatever is assumed must be something that a guard can test.
    max_registers: int | None = None  # What ptxas will be told on its command line.
    widest: int = 16  # The bytes in the widest access of the target.
