"""`ptx run`, `ptx verify` and `ptx stats`, and the parser beneath them."""

import argparse
import json
import sys
from pathlib import Path

from harness import BARE_PYTHON, REPOSITORY, Bench, main

from kernelwright import ptx
from kernelwright.ptx.toolchain import find_program

KERNELS = REPOSITORY / "tests/ptx/data/kernels"
WITH_NUMPY = ("Python importing NumPy", [sys.executable, "-c", "import numpy"])
MODULE_BYTES = 3_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--large", type=Path, help="a real module of some megabytes, such as CUB's kernels")


def run(bench: Bench) -> None:
    small_launches(bench)
    large_launches(bench)
    counting(bench)


def small_launches(bench: Bench) -> None:
    source, launch = KERNELS / "cuda_softmax/kernel.ptx", KERNELS / "cuda_softmax/launch.json"
    other = bench.scratch / "specialised.ptx"
    other.write_text(ptx.specialize(source, launch).text)
    bench.command("ptx run, 512 threads", ["ptx", "run", source, "--launch", launch], peer=WITH_NUMPY)
    bench.call("ptx.run(), 512 threads", lambda: ptx.run(source, launch))
    arguments = ["ptx", "verify", source, other, "--launch", launch]
    bench.command("ptx verify, 512 threads", arguments, peer=WITH_NUMPY)
    bench.call("ptx.verify(), 512 threads", lambda: ptx.verify(source, other, launch))


def large_launches(bench: Bench) -> None:
    """One row of the input for each block of 32 threads."""
    source, path = KERNELS / "cuda_softmax/kernel.ptx", bench.scratch / "launch.json"
    launch = json.loads(source.with_name("launch.json").read_text())
    for rows in (3_125, 31_250):
        launch["grid"] = [rows]
        for buffer in launch["buffers"].values():
            buffer["shape"][0] = rows
        path.write_text(json.dumps(launch))
        outcome = ptx.run(source, path)
        size = f"{outcome.threads:,} threads, {outcome.instructions / 1e6:.0f} million instructions"
        bench.command(f"ptx run, {size}", ["ptx", "run", source, "--launch", path], rounds=1)
        bench.call(f"ptx.verify(), {size} each", lambda: ptx.verify(source, source, path), rounds=1)


def counting(bench: Bench) -> None:
    small, ptxas = KERNELS / "cuda_softmax/kernel.ptx", find_program("ptxas")
    python = ("a bare Python start", BARE_PYTHON)
    bench.command("ptx stats --no-assemble, 11 KB", ["ptx", "stats", small, "--no-assemble"], peer=python)
    bench.call("ptx.stats(assemble=False), 11 KB", lambda: ptx.stats(small, assemble=False))
    if ptxas:
        peer = ("ptxas alone", [ptxas, "-arch=sm_80", small, "-o", bench.scratch / "out.cubin"])
        bench.command("ptx stats, 11 KB", ["ptx", "stats", small], peer=peer)
    large = bench.options.large or repeated(small, bench.scratch / "large.ptx", MODULE_BYTES)
    for path, rounds in ((large, 3), (repeated(small, bench.scratch / "larger.ptx", 10 * MODULE_BYTES), 1)):
        size, entry = f"{path.stat().st_size / 1e6:.1f} MB", ptx.read_module(path).entry_names[-1]
        bench.command(
            f"ptx stats --no-assemble, {size}", ["ptx", "stats", path, "--no-assemble"], rounds=rounds
        )
        bench.call(f"one entry of {size}, decoded", lambda p=path, e=entry: ptx.read_module(p).entry(e))


def repeated(source: Path, target: Path, size: int) -> Path:
    """A module of about this size, made of renamed copies of one entry."""
    head, marker, entry = source.read_text().partition(".visible .entry")
    copies = (marker + entry.replace("softmax", f"softmax{copy}") for copy in range(size // len(entry)))
    target.write_text(head + "".join(copies))
    return target


if __name__ == "__main__":
    main(run, add_arguments)
