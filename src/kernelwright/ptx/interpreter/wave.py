"""The blocks that run together, and their special registers."""

from math import prod

import numpy as np

from kernelwright.ptx.interpreter.values import WARP_SIZE, Array, Unsupported
from kernelwright.ptx.launch import Launch

WAVE_THREADS = 16384
"""Enough to hide the cost of a NumPy call, and few enough for a register to stay in the cache."""

_AXES = {"x": 0, "y": 1, "z": 2}
# Without a cluster launch, each block is a cluster of its own.
_CLUSTER_ALIASES = {"%clusterid": "%ctaid", "%nclusterid": "%nctaid"}
_CLUSTER_CONSTANTS = {
    "%cluster_ctaid": 0,
    "%cluster_nctaid": 1,
    "%cluster_ctarank": 0,
    "%cluster_nctarank": 1,
}


class Wave:
    """Threads are numbered block after block, and each block is padded to whole warps."""

    def __init__(self, launch: Launch, block_by_block: bool) -> None:
        self.launch = launch
        self.stride = prod(launch.block) + -prod(launch.block) % WARP_SIZE
        self.blocks = 1 if block_by_block else min(prod(launch.grid), WAVE_THREADS // self.stride)
        self.size = self.blocks * self.stride
        self.numbers = np.arange(self.size)
        self.block_of, self.rank = np.divmod(self.numbers, self.stride)
        self.live = np.zeros(self.size, bool)
        self.first_block = 0
        self._specials: dict[str, Array] = {}

    def start(self, first_block: int) -> None:
        self.first_block = first_block
        in_grid = self.block_of + first_block < prod(self.launch.grid)
        self.live[:] = in_grid & (self.rank < prod(self.launch.block))
        for name, values in self._specials.items():
            values[:] = self._compute(name)

    def special(self, name: str) -> Array:
        """The register's array, which stays the same object from wave to wave."""
        if name not in self._specials:
            self._specials[name] = np.broadcast_to(self._compute(name), self.size).astype(np.uint32)
        return self._specials[name]

    def describe(self, number: int) -> str:
        thread = tuple(int(self._compute(f"%tid.{axis}")[number]) for axis in _AXES)
        block = tuple(int(self._compute(f"%ctaid.{axis}")[number]) for axis in _AXES)
        return f"thread {thread} of block {block}"

    def _compute(self, name: str) -> Array:
        stem, _, axis = name.partition(".")
        stem = _CLUSTER_ALIASES.get(stem, stem)
        if stem in ("%tid", "%ntid", "%ctaid", "%nctaid") and axis in _AXES:
            sizes = self.launch.block if stem.endswith("tid") else self.launch.grid
            if stem.startswith("%n"):
                return np.array([sizes[_AXES[axis]]])
            linear = self.rank if stem == "%tid" else self.block_of + self.first_block
            return np.asarray(linear // prod(sizes[: _AXES[axis]]) % sizes[_AXES[axis]])
        lane = self.rank % WARP_SIZE
        below = (1 << lane) - 1
        known: dict[str, Array | int] = {
            "%laneid": lane,
            "%warpid": self.rank // WARP_SIZE,
            "%lanemask_eq": below + 1,
            "%lanemask_lt": below,
            "%lanemask_le": 2 * below + 1,
            "%lanemask_ge": ~below,
            "%lanemask_gt": ~(2 * below + 1),
            "%dynamic_smem_size": self.launch.shared_bytes,
            **_CLUSTER_CONSTANTS,
        }
        if stem not in known:
            raise Unsupported(f"the value of `{name}` depends on the GPU")
        return np.atleast_1d(known[stem])
