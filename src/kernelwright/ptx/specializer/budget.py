"""Whether a rewritten entry fits its registers, and the directives that hold ptxas to them.

No estimate bounds what ptxas will take, so one is trusted only far below the limit. Nearer to it,
ptxas itself is asked. The margins come from `conformance/ptx_spills.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING

from kernelwright.ptx.specializer.assumptions import Settings, Sizes
from kernelwright.ptx.specializer.demand import Demand
from kernelwright.ptx.syntax import Function

if TYPE_CHECKING:
    from kernelwright.ptx.toolchain import Resources

MOST_PER_THREAD = 255
PER_MULTIPROCESSOR = 65536
FOR_ANY_BLOCK = 64
# Beyond each of these, the largest block that can be launched shrinks.
LAUNCH_STEPS = (FOR_ANY_BLOCK, 72, 80, 96, 128, 168, MOST_PER_THREAD)
FOR_FULL_OCCUPANCY = 32
# ptxas needs more than is live: for aligned quads, inside `div`, and for the loads that it starts early.
LEAST_MARGIN = 16
MARGIN = 32
MARGIN_OF_LARGE = 44
# From this limit on, nearly all that is live is the kernel's data, which no launch folds away.
LARGE_LIMIT = 128
NEARLY_FULL = 0.85


def launch_step(registers: int) -> int:
    """The most registers that allow every block that this many do."""
    return next((step for step in LAUNCH_STEPS if registers <= step), MOST_PER_THREAD)


def takes_any_block(entry: Function) -> bool:
    return not (entry.sizes("reqntid") or entry.sizes("maxntid"))


def misfit(before: Resources, after: Resources, for_any_block: bool) -> str | None:
    """What is wrong with a rewritten entry, by ptxas's own figures."""
    if after.spilled_bytes > before.spilled_bytes:
        return f"spills {after.spilled_bytes} bytes, and the original {before.spilled_bytes or 'none'}"
    if for_any_block and after.registers > launch_step(before.registers):
        return f"needs {after.registers} registers, too many for the original's largest block"
    return None


class Overdrawn(Exception):
    """Why a body might spill, or no longer launch."""


class RegisterBudget:
    def __init__(self, entry: Function, block: Sizes | None, settings: Settings) -> None:
        declared = entry.sizes("reqntid") or entry.sizes("maxntid")
        # With this, a launch with another block fails.
        self.required = None if settings.guarded or entry.sizes("reqntid") else block
        self.takes_any_block = not (declared or self.required)
        self.guarded = settings.guarded
        # ptxas ignores `-maxrregcount` for an entry that declares its block.
        stated = _number(entry, "maxnreg") or (None if declared else settings.max_registers)
        blocks = _number(entry, "minnctapersm")
        self.limit = min(stated or MOST_PER_THREAD, _limit_of_block(self.required or declared, blocks or 1))
        # Told the block alone, ptxas may choose to spill for the sake of occupancy.
        self.may_choose_to_spill = not (self.takes_any_block or blocks or _number(entry, "maxnreg"))

    def require_room(self, original: int) -> None:
        """Before any work is done, given how many words are live in the original."""
        if self.limit >= LARGE_LIMIT and original > NEARLY_FULL * self.limit:
            raise Overdrawn(f"it nearly fills its {self.limit} registers, so any change might make it spill")

    def directives(
        self, demand: Demand, assemble: Callable[[tuple[str, ...] | None], Resources | None]
    ) -> tuple[str, ...]:
        """What to add to the entry's own. `assemble` takes those, or None for the original entry."""
        limit = min(self.limit, FOR_ANY_BLOCK) if self.takes_any_block else self.limit
        wanted = self._wanted(demand)
        if wanted <= limit:
            return self._held_to(limit, demand)
        doubt = f"the result may need {wanted} registers, and may have {limit}"
        if demand.live > max(self.limit, demand.original):
            raise Overdrawn(doubt)
        if (before := assemble(None)) is None:
            raise Overdrawn(f"{doubt}; where ptxas is installed, it is asked")
        limit = min(self.limit, launch_step(before.registers)) if self.takes_any_block else limit
        directives = self._held_to(limit, demand)
        after = assemble(directives)
        if fault := misfit(before, after, self.takes_any_block) if after else "does not assemble":
            raise Overdrawn(f"with at most {limit} registers the result {fault}")
        return directives

    def _wanted(self, demand: Demand) -> int:
        """A limit of this many registers is trusted to be enough."""
        # A guarded result holds the original body too. If that may take any block, its limit is new to it.
        beside = demand.original if self.guarded else 0
        estimate = max(demand.live, beside if self.takes_any_block else 0) + demand.hidden
        margin = min(max(estimate, MARGIN), MARGIN_OF_LARGE)
        if not demand.has_loops:
            margin = min(margin, demand.loaded + LEAST_MARGIN)
        return max(estimate + margin, beside + LEAST_MARGIN)

    def _held_to(self, limit: int, demand: Demand) -> tuple[str, ...]:
        directives = (".reqntid {}, {}, {}".format(*self.required),) if self.required else ()
        estimate = max(demand.live, demand.original if self.guarded else 0) + demand.hidden
        if self.takes_any_block:
            # Left to itself, ptxas may start so many loads early that a large block no longer launches.
            is_small = not demand.has_loops and estimate + demand.loaded + LEAST_MARGIN <= limit
            needs_cap = limit < self.limit and not is_small
        else:
            is_small = demand.live + demand.hidden + LEAST_MARGIN <= FOR_FULL_OCCUPANCY <= limit
            needs_cap = self.may_choose_to_spill and not is_small
            # ptxas takes what it is given, at the cost of occupancy. This is beyond all that it has needed.
            limit = min(limit, max(FOR_ANY_BLOCK, 4 * estimate + -4 * estimate % 8))
        return (*directives, f".maxnreg {limit}") if needs_cap else directives


def _number(entry: Function, directive: str) -> int | None:
    sizes = entry.sizes(directive)
    return sizes[0] if sizes else None


def _limit_of_block(block: Sizes | None, blocks: int) -> int:
    """Registers are handed out by the warp, eight at a time, from four equal parts of the file."""
    warps = -(-max(1, prod(block)) // 32) * blocks if block else 1
    return PER_MULTIPROCESSOR // ((warps + -warps % 4) * 32) // 8 * 8
