"""Time the verbs of `scan`: cold, after one edit, and on ten copies of a tree.

The peers are Paddle's script, which needs pandas and clang-format, and universal-ctags.
"""

import argparse
import itertools
import os
import shutil
import sys
import time
from pathlib import Path

from harness import KERNELWRIGHT, REPOSITORY, Bench, Cost, main

from kernelwright import scan
from kernelwright.dialects.scan.paddle import KERNELS_FOLDER

TREE = "paddle-2024-05"
OTHER_TREES = ("paddle-2025-01-16", "paddle-custom-device", "onnxruntime-1.21", "fbgemm", "cuda-samples")
# What is done, to which file, and the line that is added.
EDITS = (
    ("one source file edited", "cpu/abs_kernel.cc", "// Edit {}."),
    ("one header edited", "funcs/math_function.h", "// Edit {}."),
    ("one file added", "cpu/new{}_kernel.cc", '#include "paddle/phi/kernels/abs_kernel.h"'),
    ("a `#define` added to a header", "abs_kernel.h", "#define EDIT_{}"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--python", default=sys.executable, help="a Python with pandas, for Paddle's script")


def ctags(bench: Bench, root: Path) -> tuple[str, list[object]] | None:
    command = ["ctags", "-R", "--langmap=c++:+.cu+.cuh", "-f", bench.scratch / "tags", root]
    return ("universal-ctags", command) if shutil.which("ctags") else None


def paddle_script(bench: Bench, checkout: Path) -> tuple[str, list[object]] | None:
    os.environ["PATH"] += os.pathsep + os.path.dirname(bench.options.python)
    if not bench.reference or not shutil.which("clang-format"):
        bench.skip("Paddle's script", "--reference and clang-format")
        return None
    (tools := checkout / "paddle/phi/tools").mkdir()
    script = shutil.copy(bench.reference / "get_kernel_signatures.py", tools)
    return "get_kernel_signatures.py", [bench.options.python, script]


def edit(path: Path, line: str) -> None:
    with path.open("a") as file:
        file.write(line + "\n")
    time.sleep(0.05)  # A newer file is not trusted to the cache.


def after_edits(bench: Bench, root: Path) -> None:
    numbers = itertools.count()
    command = [KERNELWRIGHT, "scan", "list", root]
    (cold,) = bench.measure(command)
    for what, file, line in EDITS:
        costs = []
        for number in itertools.islice(numbers, 5):
            edit(root / file.format(number), line.format(number))
            costs += bench.measure(command, rounds=1, warm=True)
        bench.row(f"`scan list`, Paddle, {what}", min(costs), ("a cold scan", cold))
    cold = bench.call("`read_inventory`, Paddle", lambda: scan.read_inventory(root))
    times = []
    for _ in range(5):
        edit(root / "cpu/abs_kernel.cc", "// An edit.")
        start = time.process_time()
        scan.read_inventory(root)
        times.append(time.process_time() - start)
    bench.row(
        "`read_inventory`, Paddle, one source file edited", Cost(min(times), None), ("a cold scan", cold)
    )


def views(bench: Bench, name: str, root: Path, kernel: str, rounds: int) -> None:
    """Each beside a plain `scan list`, which is the cost of reading the tree."""
    builds = ("cuda", "rocm")
    jobs = {
        "list --format html": ["list", root, "--format", "html"],
        "diff": ["diff", root, "--old-profile", builds[0], "--new-profile", builds[1]],
        "why": ["why", root, kernel, "bfloat16"],
        "check": ["check", root],
    }
    commands = ([KERNELWRIGHT, "scan", *arguments] for arguments in (["list", root], *jobs.values()))
    listing, *costs = bench.measure(*commands, rounds=rounds)
    for job, cost in zip(jobs, costs, strict=True):
        bench.row(f"`scan {job}`, {name}", cost, ("`scan list`", listing))
    old, new = (scan.read_inventory(root, profile=build) for build in builds)
    calls = {
        "inventory_html": lambda: scan.inventory_html(old),
        "diff_inventories": lambda: scan.diff_inventories(old, new).text(),
        "explain_kernel": lambda: scan.explain_kernel(root, scan.Question(kernel, "bfloat16")).text(),
        "check_kernels": lambda: scan.check_kernels(root),
    }
    for job, call in calls.items():
        bench.call(f"`{job}`, {name}", call, rounds=rounds)


def run(bench: Bench) -> None:
    small = REPOSITORY / "examples/miniblas/kernels"
    bench.command("`scan signatures`, miniblas", ["scan", "signatures", small])
    bench.command("`scan list`, miniblas", ["scan", "list", small], peer=ctags(bench, small))
    bench.call("`read_inventory`, miniblas", lambda: scan.read_inventory(small))
    views(bench, "miniblas", small, "axpy", rounds=3)
    if not bench.trees or not (bench.trees / TREE).is_dir():
        bench.skip("Paddle", f"--trees with {TREE}")
        return
    checkout = bench.scratch / "checkout"
    root = shutil.copytree(bench.trees / TREE / KERNELS_FOLDER, checkout / KERNELS_FOLDER)
    peer = paddle_script(bench, checkout)
    bench.command("`scan signatures`, Paddle", ["scan", "signatures", checkout], peer=peer, rounds=3)
    bench.call("`read_signatures`, Paddle", lambda: scan.read_signatures(checkout).csv())
    bench.command("`scan list`, Paddle", ["scan", "list", root], peer=ctags(bench, root))
    as_json = ["scan", "list", root, "--format", "json"]
    bench.command("`scan list --format json`, Paddle", as_json, peer=ctags(bench, root))
    views(bench, "Paddle", root, "conv2d", rounds=2)
    after_edits(bench, root)
    copies = bench.scratch / "copies"
    for number in range(10):
        shutil.copytree(root, copies / str(number) / KERNELS_FOLDER)
    bench.command(
        "`scan list`, ten copies of Paddle", ["scan", "list", copies], peer=ctags(bench, copies), rounds=2
    )
    bench.command("`scan signatures`, ten copies of Paddle", ["scan", "signatures", copies], rounds=1)
    views(bench, "ten copies of Paddle", copies, "conv2d", rounds=1)
    for tree in filter(Path.is_dir, (bench.trees / name for name in OTHER_TREES)):
        bench.command(f"`scan list`, {tree.name}", ["scan", "list", tree], peer=ctags(bench, tree), rounds=2)


if __name__ == "__main__":
    main(run, add_arguments)
