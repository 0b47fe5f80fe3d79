"""Runs a few lines of PTX in the interpreter."""

import numpy as np

from kernelwright import ptx

HEADER = ".version 8.8\n.target sm_100\n.address_size 64\n"
_PROLOGUE = """
    .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t, %id; .reg .f32 %f<8>;
    .reg .b64 %d<8>, %out, %mine;
    ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mov.u32 %r0, %ntid.x; mov.u32 %id, %ctaid.x;
    mad.lo.u32 %id, %id, %r0, %t; mad.wide.u32 %mine, %id, 4, %out;"""


def kernel(body, before=""):
    """`%t` is the thread, `%id` its number in the grid, and `%mine` its word of `%out`."""
    return ptx.parse_module(
        f"{HEADER}{before}\n.entry k(.param .u64 out)\n{{{_PROLOGUE}\n{body}\n}}\n", "k.ptx"
    )


def launch(block=32, grid=1, words=None, **buffer):
    described = {"dtype": "uint32", "shape": [words or block * grid], "role": "out", **buffer}
    return {"grid": grid, "block": block, "buffers": {"out": described}, "args": [{"ptr": "out"}]}


def results(body, block=32, grid=1, before="", **options):
    """Each thread's `%r1` at the end."""
    module = kernel(body + "\nst.global.u32 [%mine], %r1;", before)
    return ptx.run(module, launch(block, grid) | options).buffers["out"].tolist()


def apply(statement, result, *operands):
    """`statement` computes `d` from `a`, `b`, `c` and `e`, for each element of the arrays."""
    count, names = len(operands[0]), ["d", *"abce"[: len(operands)]]
    arrays = dict(zip(names, [np.zeros(count, result), *operands], strict=True))
    lines = [".reg .b32 %i; .reg .b64 %at; mov.u32 %i, %ctaid.x;"]
    for name, array in arrays.items():
        bits = 8 * array.itemsize
        lines.append(f".reg .b{max(bits, 16)} {name}; .reg .b64 %{name}; ld.param.u64 %at, [{name}_in];")
        lines.append(f"mad.wide.u32 %{name}, %i, {array.itemsize}, %at; ld.global.b{bits} {name}, [%{name}];")
    lines += [statement, f"st.global.b{8 * arrays['d'].itemsize} [%d], d;"]
    signature = ", ".join(f".param .u64 {name}_in" for name in names)
    module = ptx.parse_module(f"{HEADER}.entry k({signature})\n{{\n" + "\n".join(lines) + "\n}\n")
    buffers = {name: {"dtype": array.dtype.name, "shape": [count]} for name, array in arrays.items()}
    described = {"grid": count, "block": 1, "buffers": buffers, "args": [{"ptr": name} for name in names]}
    return ptx.run(module, described, data=arrays).buffers["d"]
