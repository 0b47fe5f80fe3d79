"""How many registers a rewritten entry may need, and the directives that hold ptxas to that."""

from __future__ import annotations

from functools import cached_property
from math import prod

from kernelwright.ptx.flow.opcodes import UNKNOWN
from kernelwright.ptx.specializer.assumptions import Settings, Sizes
from kernelwright.ptx.specializer.pressure import pressure_of_entry
from kernelwright.ptx.ssa.graph import Block, all_ops
from kernelwright.ptx.syntax import Function

MOST_PER_THREAD = 255
PER_MULTIPROCESSOR = 65536
# Beyond each of these, the largest block that can be launched shrinks. The first allows 1,024 threads.
LAUNCH_STEPS = (64, 72, 80, 96, 128, 168, MOST_PER_THREAD)
FOR_FULL_OCCUPANCY = 32
# ptxas needs more than is live: for its own use, for aligned pairs and quads, and inside `div` and the like.
MARGIN = 16
LEAST_MARGIN = 4


def launch_step(registers: int) -> int:
    """The most registers that allow every block that this many do."""
    return next((step for step in LAUNCH_STEPS if registers <= step), MOST_PER_THREAD)


class RegisterBudget:
    def __init__(self, entry: Function) -> None:
        self.entry = entry
        self.declared_block = entry.sizes("reqntid") or entry.sizes("maxntid")
        limits = ((name, entry.sizes(name)) for name in ("maxnreg", "minnctapersm"))
        self.numbers = {name: sizes[0] for name, sizes in limits if sizes}

    @cached_property
    def original(self) -> int:
        return pressure_of_entry(self.entry)

    @property
    def _step(self) -> int:
        """Without a margin: in doubt, a spill is better than a launch that fails."""
        return launch_step(self.original)

    def excess(self, needed: int, block: Sizes | None, settings: Settings) -> str | None:
        """Why a body in which this many registers are live might spill, or no longer launch."""
        limit = self._limit(needed + MARGIN, block, settings)
        if needed + MARGIN <= limit or needed < self.original:
            return None
        # An original that is itself close to a step shows that ptxas can do with the least margin there.
        is_like_original = limit == self._step and needed <= self.original + LEAST_MARGIN
        if is_like_original and needed + LEAST_MARGIN <= limit:
            return None
        return f"the result would need about {needed + MARGIN} registers, and may have {limit}"

    def directives(
        self, needed: int, blocks: list[Block], block: Sizes | None, settings: Settings
    ) -> tuple[str, ...]:
        directives = []
        if block and not settings.guarded and not self.declared_block:
            # A launch with another block then fails, and ptxas keeps to the registers that this one allows.
            directives.append(".reqntid {}, {}, {}".format(*block))
        if self.numbers or settings.max_registers:
            return tuple(directives)
        ops = list(all_ops(blocks))
        eager = needed + MARGIN + sum(atom.bits for op in ops if op.access for atom in op.results) // 32
        limit = self._limit(eager, block, settings)
        if directives or self.declared_block:
            # Knowing the block but no limit, ptxas may choose to spill a little for the sake of occupancy.
            needs_cap = needed + MARGIN > FOR_FULL_OCCUPANCY
        else:
            # Knowing neither, it may start so many loads early that a large block no longer launches.
            needs_cap = limit < min(eager, MOST_PER_THREAD)
        if needs_cap and any(op.effect == UNKNOWN for op in ops):
            directives.append(f".maxnreg {limit}")
        elif needs_cap:
            wanted = max(needed, self.original if settings.guarded else 0) + MARGIN
            directives.append(f".maxnreg {min(limit, max(FOR_FULL_OCCUPANCY, wanted + -wanted % 8))}")
        return tuple(directives)

    def _limit(self, wanted: int, block: Sizes | None, settings: Settings) -> int:
        """The limit that matters to a body that wants so many registers.

        A kernel must stay small enough for each block that it could be launched with before.
        """
        limit = min(self.numbers.get("maxnreg", MOST_PER_THREAD), settings.max_registers or MOST_PER_THREAD)
        if sizes := self.declared_block or block:
            # Registers are handed out by the warp, eight at a time, from four equal parts of the file.
            warps = -(-max(1, prod(sizes)) // 32) * max(1, self.numbers.get("minnctapersm", 1))
            limit = min(limit, PER_MULTIPROCESSOR // ((warps + -warps % 4) * 32) // 8 * 8)
        is_for_one_block = self.declared_block or (block and not settings.guarded)
        if wanted > LAUNCH_STEPS[0] and not is_for_one_block:
            return min(limit, self._step)
        return limit
