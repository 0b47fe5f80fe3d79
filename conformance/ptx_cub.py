"""Runs CUB's kernels in the interpreter against NumPy, then checks their specialisations against them.

The launches of the device-wide kernels follow CUB's tuning for sm_80 in CUDA 13.0.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.ptx_compiled import check_specialisations

from kernelwright import ptx

COUNT = 19_000
SCAN_TILES = 5
SORT_TILES = 3
FUNCTOR = {"struct": []}


class Kernels:
    def __init__(self, module):
        self.module = module
        print("| Kernel | Instructions | Requests left when baked |\n|---|--:|--:|")

    def run(self, name, grid, block, data, *arguments):
        """A string among the arguments names a buffer of `data`, and a number is an `int`."""
        entry = next(entry for entry in self.module.entry_names if name in entry)
        kinds = {str: "ptr", int: "s32"}
        launch = {
            "entry": entry,
            "grid": grid,
            "block": block,
            "buffers": {
                key: {"dtype": array.dtype.name, "shape": array.shape} for key, array in data.items()
            },
            "args": [{kinds[type(item)]: item} if type(item) in kinds else item for item in arguments],
        }
        result = check_specialisations(self.module, launch, data)
        size, left = (
            len(self.module.entry(entry).instructions),
            result.second.requests / result.first.requests,
        )
        print(f"| {name} | {size:,} | {left:.2f} |", flush=True)
        return result.first.buffers


def zeros(*shape):
    return np.zeros(shape, np.int32)


def block_algorithms(kernels, rng):
    for dtype in ("int16", "int32", "float32", "float64"):
        rows = rng.integers(-50, 50, (3, 512)).astype(dtype)
        for name in ("radix_sort", "merge_sort", "raking_scan", "warp_scan"):
            valid = 512 if dtype in ("int32", "float64") else 500
            data = {"in": rows, "out": np.zeros_like(rows)}
            found = kernels.run(f"{name}_{dtype}", 3, 128, data, "in", "out", valid)["out"]
            expected = np.sort(rows[:, :valid]) if name.endswith("sort") else rows[:, :valid].cumsum(1)
            np.testing.assert_array_equal(found[:, :valid], expected)


def reduce_and_scan(kernels, rng):
    values = rng.integers(-1000, 1000, COUNT, np.int32)
    data = {"in": values, "out": zeros(COUNT), "tiles": zeros(32 + SCAN_TILES, 2)}
    found = kernels.run("DeviceReduceSingleTileKernel", 1, 256, data, "in", "out", COUNT, FUNCTOR, 7, FUNCTOR)
    np.testing.assert_equal(found["out"][0], values.sum() + 7)
    tiles = {"struct": [{"ptr": "tiles"}]}
    data = kernels.run("DeviceScanInitKernel", 1, 128, data, tiles, SCAN_TILES)
    found = kernels.run(
        "DeviceScanKernel", SCAN_TILES, 320, data, "in", "out", tiles, 0, FUNCTOR, FUNCTOR, COUNT
    )
    np.testing.assert_array_equal(found["out"], values.cumsum())


def radix_sort(kernels, rng):
    keys = rng.integers(-(2**31), 2**31, COUNT, np.int32)
    data = {
        "keys": keys,
        "values": np.arange(COUNT, dtype=np.int32),
        "sorted": zeros(COUNT),
        "order": zeros(COUNT),
    }
    arrays = "keys", "sorted", "values", "order"
    found = kernels.run("DeviceRadixSortSingleTileKernel", 1, 256, data, *arrays, 1000, 0, 32, FUNCTOR)
    np.testing.assert_array_equal(found["order"][:1000], np.argsort(keys[:1000], kind="stable"))
    # The first pass of the sort of many tiles, by the lowest byte.
    data |= {"bins": zeros(256), "lookback": zeros(SORT_TILES, 256), "counter": zeros(1)}
    data = kernels.run("DeviceRadixSortHistogramKernel", 4, 128, data, "bins", "keys", COUNT, 0, 8, FUNCTOR)
    data = kernels.run("DeviceRadixSortExclusiveSumKernel", 1, 256, data, "bins")
    arguments = (
        "lookback",
        "counter",
        {"u64": 0},
        "bins",
        "sorted",
        "keys",
        "order",
        "values",
        COUNT,
        0,
        8,
        FUNCTOR,
    )
    found = kernels.run("DeviceRadixSortOnesweepKernel", SORT_TILES, 384, data, *arguments)
    np.testing.assert_array_equal(found["order"], np.argsort(keys & 255, kind="stable"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ptx", help="`ptx_cub.cu`, already compiled (default: compile it with nvcc)")
    path = parser.parse_args().ptx
    command = ["nvcc", "-ptx", "-arch=sm_80", Path(__file__).with_suffix(".cu"), "-o", "-"]
    module = ptx.read_module(path) if path else ptx.parse_module(subprocess.check_output(command, text=True))
    kernels, rng = Kernels(module), np.random.default_rng(0)
    for check in (reduce_and_scan, radix_sort, block_algorithms):
        check(kernels, rng)


if __name__ == "__main__":
    main()
