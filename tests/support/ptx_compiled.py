"""Launches for the CUDA sources in `ptx/data/cuda`, and a check of each way to specialise a kernel."""

from pathlib import Path

import numpy as np

from kernelwright import ptx
from kernelwright.ptx import toolchain

SOURCES = Path(__file__).parent.parent / "ptx/data/cuda"
THREADS = 90
ELEMENTWISE = {
    "long_division": ("int64", "int64"),
    "wide_products": ("uint64", "uint64"),
    "bytes": ("int8", "uint8"),
    "hashes": ("uint32", "uint32"),
    "insertion_sort": ("int16", "int16"),
    "calls": ("int16", "int32"),
    "exact_floats": ("float32", "float32"),
    "library_floats": ("float32", "float32"),
    "library_doubles": ("float64", "float64"),
}


def elementwise_launch(name):
    source, result = ELEMENTWISE[name]
    values = [-1, 1] if "float" in source else [int(np.iinfo(source).min), int(np.iinfo(source).max) + 1]
    described = {"dtype": source, "shape": [THREADS, 8], "range": values}
    buffers = {"a": described, "b": described, "out": {"dtype": result, "shape": [THREADS, 8], "role": "out"}}
    arguments = [*({"ptr": buffer} for buffer in buffers), {"s32": THREADS}, {"s32": 5}]
    return {"entry": name, "grid": 2, "block": 64, "buffers": buffers, "args": arguments}


def rows_launch(name):
    described = {"dtype": "int32", "shape": [3, 256]}
    buffers = {"in": described | {"range": [0, 1000]}, "out": described | {"role": "out"}}
    arguments = [{"ptr": "in"}, {"ptr": "out"}, {"s32": 256}]
    return {"entry": name, "grid": 3, "block": 64, "shared_bytes": 8, "buffers": buffers, "args": arguments}


def check_specialisations(module, launch, data=None):
    """Guarded and baked, the kernel gives the same results, assembles, and does not start to spill.

    Returns the baked kernel's comparison.
    """
    entry = module.entry(launch.get("entry")).name
    before = toolchain.assemble(module, [entry], disassemble=False)
    for bake in (False, True):
        result = ptx.specialize(module, launch, bake=bake)
        specialised = ptx.parse_module(result.text, "baked.ptx" if bake else "guarded.ptx")
        comparison = ptx.verify(module, specialised, launch, manifest=result.manifest, data=data)
        after = toolchain.assemble(specialised, [entry], disassemble=False)
        assert not before or before[entry].spilled_bytes or not after[entry].spilled_bytes, (before, after)
    return comparison
