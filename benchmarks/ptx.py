"""The `ptx` verbs: time, and with `--quality` what is left of the kernels' requests and instructions."""

import argparse
import shutil
import subprocess
import time
import timeit
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import geometric_mean, median
from types import SimpleNamespace

from harness import BARE_PYTHON, REPOSITORY, Bench, Command, Cost, main

from kernelwright import ptx
from kernelwright.ptx.launch import Launch, Pointer, Scalar, fields
from kernelwright.ptx.launch_file import read_launch
from kernelwright.ptx.toolchain import assemble

KERNELS = sorted(path.parent for path in (REPOSITORY / "tests/ptx/data/kernels").glob("*/launch.json"))
SMALL = REPOSITORY / "tests/ptx/data/kernels/mlir_bias_relu_x4_dyn"
LARGEST = REPOSITORY / "tests/ptx/data/kernels/cuda_softmax"
MODULE_BYTES = 3_000_000
FACTS = ["--grid", "64", "--align", "16", "--no-overlap"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--large", type=Path, help="a real module of some megabytes, such as CUB's kernels")
    parser.add_argument("--quality", action="store_true", help="also print the tables of docs/ptx.md")


def run(bench: Bench) -> None:
    reference = build_reference(bench)
    single_kernels(bench, reference)
    large_modules(bench, reference)
    long_entries(bench)
    at_run_time(bench)
    if bench.options.quality:
        quality()


def build_reference(bench: Bench) -> Path | None:
    if not bench.reference or not shutil.which("g++"):
        bench.skip("ptx_replace.cpp", "--reference and g++")
        return None
    program, source = bench.scratch / "ptx_replace", bench.reference / "ptx_replace.cpp"
    subprocess.run(["g++", "-w", "-O2", "-std=c++17", "-include", "deque", source, "-o", program], check=True)
    return program


def single_kernels(bench: Bench, reference: Path | None) -> None:
    output, python = bench.scratch / "out.ptx", ("a bare Python start", BARE_PYTHON)
    files = [SMALL / "kernel.ptx", SMALL / "shapes.json", output]
    peer = ("ptx_replace.cpp", [reference, *files]) if reference else python
    bench.command("ptx replace, a 4 KB kernel", ["ptx", "replace", *files], peer=peer, output=output)
    bench.call("ptx.replace(), a 4 KB kernel", lambda: ptx.replace(*files[:2]))
    for size, folder in (("a 4 KB", SMALL), ("an 11 KB", LARGEST)):
        source, launch = folder / "kernel.ptx", folder / "launch.json"
        arguments = ["ptx", "specialize", source, "--launch", launch, "-o", output]
        bench.command(f"ptx specialize, {size} kernel", arguments, peer=python, output=output, rounds=9)
        bench.call(f"ptx.specialize(), {size} kernel", lambda s=source, j=launch: ptx.specialize(s, j).text)
    bench.command("ptx specialize --verify, an 11 KB kernel", [*arguments, "--verify"], rounds=3)
    launches = [f"--launch={folder / 'launch.json'}" for folder in KERNELS]
    arguments = ["ptx", "specialize", *[folder / "kernel.ptx" for folder in KERNELS], *launches]
    made = bench.scratch / "made"
    bench.command(f"ptx specialize, {len(KERNELS)} kernels", [*arguments, "--output-dir", made], output=made)


def large_modules(bench: Bench, reference: Path | None) -> None:
    text = (LARGEST / "kernel.ptx").read_text()
    head, entry = text[: text.index(".visible")], text[text.index(".visible") :]
    jobs = []
    for times in (1, 10):
        copies = (entry.replace("softmax", f"softmax{n}") for n in range(times * MODULE_BYTES // len(entry)))
        (path := bench.scratch / f"copies{times}.ptx").write_text(head + "".join(copies))
        jobs.append((f"one entry of a {3 * times} MB module", path, "softmax7"))
    if path := bench.options.large:
        ranked = entries_by_time(path)
        jobs.append((f"the median entry of {path.name}", path, ranked[len(ranked) // 2]))
        jobs.append((f"the slowest entry of {path.name}", path, ranked[-1]))
    output = bench.scratch / "out.ptx"
    for job, path, name in jobs:
        theirs: Command = [reference, path, SMALL / "shapes.json", output, "none", "dynamic_shape"]
        arguments = ["ptx", "specialize", path, "--entry", name, *FACTS, "-o", output]
        peer = ("ptx_replace.cpp", theirs) if reference else None
        bench.command(f"ptx specialize, {job}", arguments, peer=peer, output=output, rounds=5)


def entries_by_time(path: Path) -> list[str]:
    """The slowest need not be the longest."""
    times = {}
    for name in ptx.read_module(path).entry_names:
        job = partial(ptx.specialize, path, entry=name, grid=64, align=16, no_overlap=True)
        times[name] = min(timeit.repeat(job, number=1, repeat=3))  # Wall time, which would include ptxas.
    return sorted(times, key=times.get)


def long_entries(bench: Bench) -> None:
    """Each element has a guard, a load and a store: time should grow only as the entry does."""
    for elements in (500, 5000):
        body = "".join(
            f"add.s32 %r2, %r1, {k}; setp.ge.s32 %p, %r2, %r0; @%p bra L{k}; mad.wide.s32 %d2, %r2, 4, %d0;\n"
            f"ld.global.u32 %r3, [%d2]; mad.wide.s32 %d2, %r2, 4, %d1; st.global.u32 [%d2], %r3; L{k}:\n"
            for k in range(elements)
        )
        text = f"""
            .version 8.0\n.target sm_80\n.address_size 64
            .entry k(.param .u64 .ptr a, .param .u64 .ptr b, .param .u32 n) {{
            .reg .pred %p; .reg .b32 %r<4>; .reg .b64 %d<3>;
            ld.param.u64 %d0, [a]; ld.param.u64 %d1, [b]; ld.param.u32 %r0, [n];
            mov.u32 %r1, %tid.x; mul.lo.s32 %r1, %r1, {elements};
            {body} ret; }}
        """
        bench.call(
            f"ptx.specialize(), an entry of {7 * elements:,} instructions",
            lambda text=text: ptx.specialize(ptx.parse_module(text), block=64, align=16, no_overlap=True),
            rounds=2,
        )


def at_run_time(bench: Bench) -> None:
    further, cached = [], []
    for folder in KERNELS:
        launch = read_launch(folder / "launch.json")
        kernel, arguments = ptx.Kernel(folder / "kernel.ptx", launch.entry), list(real_arguments(launch))
        kernel.variant((launch.grid[0] + 1, *launch.grid[1:]), launch.block, arguments)
        start = time.process_time()
        kernel.variant(launch.grid, launch.block, arguments)
        further.append(time.process_time() - start)
        again = timeit.Timer(lambda k=kernel, j=launch, a=arguments: k.variant(j.grid, j.block, a))
        cached.append(min(again.repeat(5, 100)) / 100)
    bench.row(f"Kernel.variant(), a further launch: median of {len(KERNELS)}", Cost(median(further), None))
    bench.row(f"Kernel.variant(), a cached launch: median of {len(KERNELS)}", Cost(median(cached), None))


def real_arguments(launch: Launch) -> Iterator[object]:
    """What a CuPy program would pass, with stand-ins for its arrays."""
    addresses = dict(zip(launch.buffers, count(1 << 32, 1 << 32), strict=False))
    for argument in launch.arguments:
        if isinstance(argument, Pointer):
            buffer = launch.buffers[argument.buffer]
            interface = {"data": (addresses[buffer.name], False), "shape": (buffer.size,), "typestr": "|u1"}
            yield SimpleNamespace(__cuda_array_interface__=interface)
        elif isinstance(argument, Scalar) and argument.type[0] != "f":
            yield argument.bits
        else:
            bits = sum(part.bits << 8 * start for start, part in fields(argument) if isinstance(part, Scalar))
            yield bits.to_bytes(argument.size, "little")


def quality() -> None:
    """Geometric means against the original. Loops make a static count of instructions meaningless."""
    ratios: dict[str, list[float]] = {}
    for folder in KERNELS:
        module, launch = ptx.read_module(folder / "kernel.ptx"), read_launch(folder / "launch.json")
        results = {
            "guarded": ptx.specialize(module, launch),
            "baked": ptx.specialize(module, launch, bake=True),
        }
        if (folder / "shapes.json").exists():
            results["replace"] = ptx.replace(module, folder / "shapes.json")
        for name, result in results.items():
            before, after, _ = ptx.verify(module, ptx.parse_module(result.text), launch, params=result.params)
            ratios.setdefault(f"{name}, requests", []).append(after.requests / before.requests)
        if not any(decision.name == "unroll" for decision in results["baked"].decisions):
            old, new = (
                assemble(each, [launch.entry]) for each in (module, ptx.parse_module(results["baked"].text))
            )
            if old and new and old[launch.entry].machine_instructions:
                ratio = new[launch.entry].machine_instructions / old[launch.entry].machine_instructions
                ratios.setdefault("baked, machine instructions", []).append(ratio)
    print("\n| Result | Kernels | Share of the original's |\n|---|--:|--:|")
    for name, found in sorted(ratios.items()):
        print(f"| {name} | {len(found)} | {geometric_mean(found):.3f} |")


if __name__ == "__main__":
    main(run, add_arguments)
