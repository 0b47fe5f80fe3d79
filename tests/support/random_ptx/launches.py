"""The signature that all random kernels share, and launches for it.

A kernel takes four rank-1 MLIR descriptors, so that `ptx replace` applies too, then some scalars.
`table` is only read, at any index. `a` and `b` may be one buffer; each thread has its own row of them
and of `out`, so no kernel has a race.
"""

import copy
from math import prod
from typing import NamedTuple

TENSORS = ("table", "a", "b", "out")
TABLE_BYTES = 8192
OUT_ROW_BYTES = 128
EDGES = [
    *(0, 1, 2, 3, 4, 5, 7, 8, 12, 15, 16, 24, 31, 32, 33, 48, 63, 64, 100, 127, 128, 255, 256, 1000),
    *(2**bits + step for bits in (15, 16, 24, 31, 32, 63) for step in (-16, -4, -1, 0, 1)),
    *(-1, -2, -3, -4, -7, -8, -16, -32, -100, -(2**31), 1 - 2**31, -(2**32)),
]
SIGNATURE = [
    *(
        f".param .u64 {name}_{field}"
        for name in TENSORS
        for field in ("base", "data", "offset", "size", "stride")
    ),
    *(f".param .u32 {name}" for name in ("count", "small", "edge")),
    ".param .f32 scale",
    ".param .u64 wide",
    ".param .align 8 .b8 record[16]",
]
POINTERS = {name: 5 * index + 1 for index, name in enumerate(TENSORS)}


class Layout(NamedTuple):
    """What a kernel and its launches agree on."""

    unit: int  # Every pointer, offset and pitch is a multiple of it, and no access is wider.
    row: int  # The bytes of a row that a thread may touch.
    slack: int  # What is left of the pitch, for the offsets of two views of one buffer.

    @property
    def pitch(self):
        return self.row + self.slack


def random_layout(rng):
    unit = rng.choice([4, 4, 4, 8, 8, 16, 2, 1])
    return Layout(unit, rng.choice([16, 32, 64]), unit * rng.choice([0, 0, 0, 1, 2, 4]))


def random_launch(rng, layout, block=None):
    block = block or rng.choice([[32], [64], [8], [1], [33], [48], [4, 4], [16, 2], [3, 2, 2]])
    grid = rng.choice([[1], [2], [3], [4], [2, 2]])
    threads = prod(block) * prod(grid)
    sizes = {"table": TABLE_BYTES, "out": threads * OUT_ROW_BYTES}
    buffers, arguments, is_aliased = {}, [], rng.random() < 0.35
    for name in TENSORS:
        least = 8 if name == "out" else layout.unit
        size = sizes.get(name, max(threads * layout.pitch, TABLE_BYTES)) + 64
        alignment = max(least, rng.choice([256, 256, 256, 256, 16, 16, 8, 1]))
        buffers[name] = {"dtype": "uint8", "shape": [size], "range": [0, 256], "align": alignment}
        room = rng.randint(0, (layout.slack if name in "ab" else 32) // least) * least * (rng.random() < 0.4)
        offset = rng.choice([0, room])
        pointer = {"ptr": "a" if name == "b" and is_aliased else name, "offset": room - offset}
        stride = layout.pitch if name in "ab" else rng.choice([1, 1, 2, 3, 4])
        described = (offset, rng.choice([1, 2, 3, 4, 6, 8, 12, 48, 64]), stride)
        arguments += [dict(pointer), pointer, *({"u64": value} for value in described)]
    arguments += [
        {"u32": rng.choice([threads, threads * 4, threads * 4 - 4, threads + 1, 3 * threads - 1, 100, 5])},
        {"u32": rng.choice([1, 2, 3, 4, 4, 5, 8, 9, 16, 40])},
        {"u32": rng.choice(EDGES) % 2**32},
        {"f32": rng.choice([0.0, -0.0, 1.0, 2.5, -1e-40])},
        {"u64": rng.choice(EDGES) % 2**64},
        {
            "struct": [
                {"u32": rng.choice(EDGES) % 2**32},
                {"s32": rng.randint(-9, 9)},
                {"s64": rng.randint(-9, 9)},
            ]
        },
    ]
    for argument in arguments:
        argument["runtime"] = rng.random() < 0.06
    runtime = [name for name in ("grid", "block") if rng.random() < 0.1]
    return {
        "entry": "k",
        "grid": grid,
        "block": block,
        "buffers": buffers,
        "args": arguments,
        "runtime": runtime,
    }


def nearby_launch(rng, layout, launch, keeps_block=False):
    """The launch with one thing changed, as a guard must notice."""
    other = copy.deepcopy(launch)
    arguments, change = other["args"], rng.randrange(7)
    if change == 0:
        sizes = other["grid" if keeps_block else rng.choice(["grid", "block"])]
        at = rng.randrange(len(sizes))
        sizes[at] = max(1, sizes[at] // 2)
    elif change == 1:
        name = rng.choice(TENSORS)
        other["buffers"][name]["align"] = 8 if name == "out" else layout.unit
    elif change in (2, 3):
        pointer = arguments[POINTERS["b"]]
        pointer["ptr"] = "a" if pointer["ptr"] == "b" else "b"
    elif change == 4:
        at = POINTERS[rng.choice("ab")]
        arguments[at]["offset"], arguments[at + 1]["u64"] = rng.choice([0, layout.slack]), 0
    else:
        fresh = random_launch(rng, layout, launch["block"])["args"]
        at = rng.choice([3, 4, 8, 13, *range(20, len(SIGNATURE))])
        arguments[at] = fresh[at]
    return other


def in_one_buffer(rng, layout, launch):
    """The launch with its tensors anywhere in one buffer, which is free of races for a single thread."""
    other = copy.deepcopy(launch)
    other["buffers"] = {"a": launch["buffers"]["a"] | {"shape": [3 * TABLE_BYTES], "align": 256}}
    for name, at in POINTERS.items():
        unit = max(8 if name == "out" else layout.unit, rng.choice([1, 16, 16, 16]))
        offset = rng.choice([0, 0, 0, TABLE_BYTES]) + unit * rng.choice(
            [0, 0, 1, 2, 3, 4, 8, rng.randrange(300)]
        )
        for argument in other["args"][at - 1 : at + 1]:
            argument |= {"ptr": "a", "offset": offset}
    return other


def shape_rows(launch):
    return [[argument["u64"] for argument in launch["args"][at + 1 : at + 4]] for at in POINTERS.values()]
