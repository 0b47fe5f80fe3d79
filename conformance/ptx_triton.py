"""Compiles Triton kernels ahead of time, runs them in the interpreter against NumPy, and specialises them.

It needs the `triton` package, and no GPU.
"""

import sys
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.ptx_compiled import check_specialisations

from kernelwright import ptx

ROWS, COLUMNS = 64, 96
POINTER_TYPES = {"float16": "*fp16", "float32": "*fp32", "int8": "*i8", "int32": "*i32"}


@triton.jit
def softmax(a, b, out, rows, columns):
    at = tl.program_id(0) * columns + tl.arange(0, 128)
    inside = tl.arange(0, 128) < columns
    x = tl.load(a + at, inside, -float("inf")).to(tl.float32)
    powers = tl.exp(x - tl.max(x))
    tl.store(out + at, powers / tl.sum(powers), inside)


@triton.jit
def running_sum(a, b, out, rows, columns):
    at = tl.program_id(0) * columns + tl.arange(0, 512)
    inside = tl.arange(0, 512) < columns
    tl.store(out + at, tl.cumsum(tl.load(a + at, inside, 0).to(tl.int32)), inside)


@triton.jit
def sort(a, b, out, rows, columns):
    at = tl.program_id(0) * columns + tl.arange(0, 128)
    inside = tl.arange(0, 128) < columns
    tl.store(out + at, tl.sort(tl.load(a + at, inside, 100)), inside)


@triton.jit
def gate(a, b, out, rows, columns):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    inside = at < rows * columns
    x = tl.load(a + at, inside).to(tl.bfloat16).to(tl.float32)
    tl.store(out + at, tl.sigmoid(x) * tl.load(b + at % columns, inside), inside)


@triton.jit
def product(a, b, out, rows, columns):
    """`a` times the transpose of `b`, in the first `rows` columns of `out`."""
    row, column, depth = tl.program_id(0) * 32 + tl.arange(0, 32), tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((32, 64), out.dtype.element_ty)
    for start in range(0, columns, 32):
        left = tl.load(a + row[:, None] * columns + start + depth[None, :])
        right = tl.load(b + column[None, :] * columns + start + depth[:, None])
        total = tl.dot(left, right, total, out_dtype=out.dtype.element_ty)
    tl.store(out + row[:, None] * columns + column[None, :], total)


def padded_product(a, b):
    return np.pad(a @ b.T, ((0, 0), (0, COLUMNS - ROWS)))


CASES = [
    (softmax, "float16", "float32", ROWS, lambda a, b: np.exp(a) / np.exp(a).sum(1, keepdims=True)),
    (running_sum, "int8", "int32", ROWS, lambda a, b: a.cumsum(1)),
    (sort, "float32", "float32", ROWS, lambda a, b: np.sort(a)),
    (gate, "float16", "float32", 6, lambda a, b: b[0] / (1 + np.exp(-a))),
    (product, "float16", "float32", 2, padded_product),
    (product, "float32", "float32", 2, padded_product),
    (product, "int8", "int32", 2, padded_product),
]


def check(function, source, result, grid, expected, has_hints):
    types = [POINTER_TYPES[dtype] for dtype in (source, source, result)] + ["i32", "i32"]
    hints = {(position,): [["tt.divisibility", 16]] for position in range(5) if has_hints}
    described = triton.compiler.ASTSource(
        function, dict(zip(function.arg_names, types, strict=True)), {}, hints
    )
    compiled = triton.compile(described, target=GPUTarget("cuda", 80, 32))
    module = ptx.parse_module(compiled.asm["ptx"], f"{function.__name__}.ptx")
    a, b = np.random.default_rng(0).integers(-8, 8, (2, ROWS, COLUMNS)).astype(source)
    data = {"a": a, "b": b, "out": np.zeros(a.shape, result)}
    scratch = [{"u64": 0}] * (len(module.entry().parameters) - len(types))
    launch = {
        "grid": grid,
        "block": 32 * compiled.metadata.num_warps,
        "shared_bytes": compiled.metadata.shared,
        "buffers": {name: {"dtype": array.dtype.name, "shape": array.shape} for name, array in data.items()},
        "args": [*({"ptr": name} for name in data), {"s32": ROWS}, {"s32": COLUMNS}, *scratch],
    }
    comparison = check_specialisations(module, launch, data)
    np.testing.assert_allclose(
        comparison.first.buffers["out"], expected(a.astype(float), b.astype(float)), 1e-5
    )
    left = comparison.second.requests / comparison.first.requests
    print(f"| {function.__name__} | {source} | {'yes' if has_hints else 'no'} | {left:.2f} |", flush=True)


if __name__ == "__main__":
    print("| Kernel | Input | Hints | Requests left when baked |\n|---|---|---|--:|")
    for case in CASES:
        for has_hints in (False, True):
            check(*case, has_hints)
