"""Start-up, and the example project through `generate`, `check`, `init` and CMake."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import BARE_PYTHON, KERNELWRIGHT, REPOSITORY, Bench, main

BARE = ("a bare Python start", BARE_PYTHON)


def project(bench: Bench, name: str, folder: Path) -> None:
    generated = folder / "generated"
    bench.command(f"`init`, {name}", ["init", "--print", folder], rounds=3)
    bench.command(f"`generate`, {name}", ["generate", folder], rounds=3, output=generated)
    time.sleep(0.1)
    subprocess.run([KERNELWRIGHT, "generate", folder], capture_output=True, check=True)
    bench.command(f"`generate`, {name}, nothing stale", ["generate", folder], peer=BARE, rounds=15, warm=True)
    shutil.rmtree(generated)
    bench.command(f"`check`, {name}", ["check", folder], rounds=3)


def cmake(bench: Bench, source: Path) -> None:
    build = bench.scratch / "build"
    configure = ["cmake", "-S", source, "-B", build, "-G", "Ninja", f"-DKERNELWRIGHT={KERNELWRIGHT}"]
    subprocess.run(configure, stdout=subprocess.DEVNULL, check=True)
    rule = ["cmake", "--build", build, "--target", "shard_1"]
    bench.row("CMake and Ninja, one rule", *bench.measure(rule, output=build / "generated/shard_1.data"))
    bench.row("CMake and Ninja, nothing stale", *bench.measure(rule))


def run(bench: Bench) -> None:
    bench.command("`--help`", ["--help"], peer=BARE, rounds=25)
    leftovers = shutil.ignore_patterns("generated", "build")
    miniblas = shutil.copytree(REPOSITORY / "examples/miniblas", bench.scratch / "miniblas", ignore=leftovers)
    project(bench, "miniblas", miniblas)
    if shutil.which("cmake") and shutil.which("ninja"):
        cmake(bench, miniblas)
    else:
        bench.skip("CMake", "cmake and ninja")
    if bench.trees and os.path.isdir(tree := bench.trees / "paddle-2025-01-16"):
        paddle = shutil.copytree(tree, bench.scratch / "paddle")
        subprocess.run([KERNELWRIGHT, "init", paddle], capture_output=True, check=True)
        project(bench, "Paddle", paddle)
    else:
        bench.skip("Paddle", "--trees")


main(run)
