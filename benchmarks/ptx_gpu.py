"""Times kernels on a GPU: as compiled, specialised, and recompiled from source with the same knowledge."""

import argparse
import subprocess
import sys
from math import ceil
from statistics import geometric_mean

from harness import REPOSITORY, duration

sys.path.insert(0, str(REPOSITORY / "tests"))

from support.gpu import Device, NoDeviceError

from kernelwright import ptx
from kernelwright.ptx.interpreter.data import initial_contents
from kernelwright.ptx.launch import Launch, scalar
from kernelwright.ptx.launch_file import parse_launch
from kernelwright.ptx.toolchain import find_program

SOURCE = REPOSITORY / "benchmarks/ptx_gpu.cu"
THREADS = 256
COLUMNS = 48
# With the type of the elements, and how many of them a thread takes.
KERNELS = {
    "scale": ("float32", 4),
    "add_row": ("float32", 4),
    "add_row_bytes": ("uint8", 16),
    "reverse_rows": ("float32", 1),
    "dot_rows": ("float32", COLUMNS),
}
FORMS = ["Original", "Guarded", "Guard fails", "Baked", "Recompiled"]


def compile_source(device: Device, known: dict[str, int]) -> ptx.Module:
    macros = ["-DKNOWN", *(f"-DKNOWN_{name}={value}" for name, value in known.items())] if known else []
    command = [find_program("nvcc") or "nvcc", "-ptx", f"-arch=sm_{device.architecture}", *macros, SOURCE]
    return ptx.parse_module(subprocess.check_output([*command, "-o", "-"], text=True))


def launch_of(name: str, rows: int) -> Launch:
    dtype, per_thread = KERNELS[name]
    shapes = {"a": [rows, COLUMNS], "b": [COLUMNS], "out": [rows, COLUMNS]}
    return parse_launch(
        {
            "entry": name,
            "grid": ceil(rows * COLUMNS / per_thread / THREADS),
            "block": THREADS,
            "buffers": {buffer: {"dtype": dtype, "shape": shape} for buffer, shape in shapes.items()},
            "args": [*({"ptr": buffer} for buffer in shapes), {"s64": rows}, {"s64": COLUMNS}, {"s64": 1}],
        }
    )


def time_forms(device: Device, original: ptx.Module, recompiled: ptx.Module, launch: Launch) -> list[float]:
    """In the order of FORMS. Each must first give the original's bits."""
    baked = ptx.specialize(original, launch, bake=True)
    other_stride = launch._replace(arguments=(*launch.arguments[:-1], scalar("s64", 0)))
    forms = [
        (original.source.text, launch),
        (ptx.specialize(original, launch).text, launch),
        (ptx.specialize(original, other_stride).text, launch),
        (baked.text, launch.keeping(baked.params)),
        (recompiled.source.text, launch),
    ]
    contents = initial_contents(launch)
    expected = device.run(*forms[0], contents)["out"].tobytes()
    for name, form in zip(FORMS[1:], forms[1:], strict=True):
        if device.run(*form, contents)["out"].tobytes() != expected:
            sys.exit(f"{launch.entry}: the form `{name}` gives other results")
    return [device.time(*form, contents) for form in forms]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    text = f"of {COLUMNS} elements; the default's buffers are larger than any card's cache"
    parser.add_argument("--rows", type=int, default=1 << 21, help=text)
    rows = parser.parse_args().rows
    try:
        device = Device()
    except NoDeviceError as reason:
        print(f"skipped: {reason}", file=sys.stderr)
        return
    original = compile_source(device, {})
    recompiled = compile_source(device, {"rows": rows, "columns": COLUMNS, "stride": 1, "threads": THREADS})
    print(f"{device.name}, {device.multiprocessors} multiprocessors, {rows:,} rows of {COLUMNS}\n")
    print(f"| Kernel | {' | '.join(FORMS)} |\n|---|{'--:|' * len(FORMS)}")
    ratios = []
    for name in KERNELS:
        times = time_forms(device, original, recompiled, launch_of(name, rows))
        ratios.append([time / times[0] for time in times])
        print(f"| {name} | {' | '.join(map(duration, times))} |", flush=True)
    means = [f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
    print(f"| Geometric mean, against the original | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
