"""Time each matrix verb on miniblas's suite, on the ROCm libraries' suites, and on ten times rocBLAS's."""

import argparse
import os
import random
import re
import subprocess
import sys
from collections import deque
from functools import partial
from pathlib import Path

from harness import KERNELWRIGHT, REPOSITORY, Bench, main

from kernelwright import matrix

MINIBLAS = REPOSITORY / "examples/miniblas/tests/suite.yaml"
ENTRIES = {
    "hipblaslt": "gtest/hipblaslt_gtest.yaml",
    "hipblas": "gtest/hipblas_gtest.yaml",
    "hipsparselt": "gtest/hipsparselt_gtest.yaml",
    "rocsparse": "tests/rocsparse_test.yaml",
    "rocblas": "gtest/rocblas_gtest.yaml",
}
MODELS = {
    "3^4": [3] * 4,
    "3^13": [3] * 13,
    "4^15 3^17 2^29": [4] * 15 + [3] * 17 + [2] * 29,
    "4 3^39 2^35": [4] + [3] * 39 + [2] * 35,
    "2^100": [2] * 100,
    "10^20": [10] * 20,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--forks", type=Path, help="a folder with the other libraries' LIB_gentest.py (2 minutes)"
    )
    parser.add_argument("--pict", type=Path, help="the PICT program, as the peer of `reduce`")
    parser.add_argument("--all", action="store_true", help="every verb on ten times rocBLAS (5 minutes)")


def generator(bench: Bench, library: str) -> Path | None:
    folders = filter(None, [bench.reference, bench.options.forks])
    return next(
        (path for each in folders if (path := each.resolve() / f"{library}_gentest.py").exists()), None
    )


def expand(bench: Bench, job: str, library: str, arguments: list[object], rounds: int) -> None:
    output = bench.scratch / "out.data"
    arguments = [*arguments, "-o", output]
    (ours,) = bench.measure(
        [KERNELWRIGHT, "matrix", "expand", *arguments], rounds=max(rounds, 3), output=output
    )
    peer = None
    if program := generator(bench, library):
        peer = (
            program.name,
            bench.measure([sys.executable, program, *arguments], rounds=rounds, output=output)[0],
        )
    bench.row(f"matrix expand, {job}", ours, peer)


def logs(bench: Bench, include: Path) -> None:
    fixed = "function: matmul, transA: N, transB: T, compute_type: c_f32_r, alpha: 1.0, beta: 0.0, "
    fixed += ", ".join(f"{each}_type: f16_r" for each in "abcd")
    for calls, rounds in ((5, 15), (10_000, 1)):
        size = partial(random.Random(calls).randrange, 1, 9999)
        lines = [f"- {{ {fixed}, M: {size()}, N: {size()}, K: {size()} }}\n" for _ in range(calls)]
        (log := bench.scratch / "log.yaml").write_text("".join(lines))
        arguments = [log, "-I", include, "-t", include / "hipblaslt_template.yaml"]
        expand(bench, f"a log of {calls:,} calls", "hipblaslt", arguments, rounds)


def verbs(bench: Bench, name: str, suite: Path, edited: Path, include: list[Path], rounds: int) -> None:
    """Every verb but `expand`, through the command and through Python."""
    flags = [word for folder in include for word in ("-I", folder)]
    cost = "m*n" if suite == MINIBLAS else "M*N*K"
    for verb, *arguments in (
        ["check", suite],
        ["count", suite],
        ["show", suite, "--format", "jsonl"],
        ["diff", suite, edited],
        ["reduce", suite],
        ["shard", "1/8", suite, "--cost", cost],
        ["struct", suite],
    ):
        bench.command(f"matrix {verb}, {name}", ["matrix", verb, *arguments, *flags], rounds=rounds)
    load = partial(matrix.expand, suite, include=include)
    for job, call in {
        "expand().write": lambda: load().write(os.devnull),
        "check": lambda: matrix.check(suite, include=include),
        "count_by": lambda: matrix.count_by(load(), per_test=True),
        "show": lambda: deque(matrix.show(load(), "jsonl"), 0),
        "diff": lambda: matrix.diff(load(), matrix.expand(edited, include=include)),
        "reduce": lambda: matrix.reduce(suite, include=include),
        "expand().shard": lambda: load().shard(1, 8, cost).write(os.devnull),
        "struct_header": lambda: matrix.struct_header(suite, include=include),
    }.items():
        bench.call(f"matrix.{job}, {name}", call, rounds=rounds)


def with_one_size_changed(bench: Bench, name: str, text: str) -> Path:
    (path := bench.scratch / f"{name}-edited.yaml").write_text(re.sub(r"\b([Mm]: +)(3|5)\b", r"\g<1>6", text))
    return path


def rocblas(bench: Bench, folder: Path) -> None:
    include, entry = [folder / "include", folder / "gtest"], folder / ENTRIES["rocblas"]
    text = "".join(
        (entry.parent / name).read_text() for name in re.findall(r"include: (\S+)", entry.read_text())
    )
    verbs(bench, "rocBLAS", entry, with_one_size_changed(bench, "rocblas", text), include, 1)
    text = "".join(re.sub(r"\bname: *", f"name: x{copy}", text) for copy in range(10))
    (tenfold := bench.scratch / "tenfold.yaml").write_text(text)
    arguments = ["matrix", "expand", tenfold, "-I", include[0], "-I", include[1]]
    bench.command("matrix expand, rocBLAS x 10, to /dev/null", arguments, rounds=1)
    if bench.options.all:
        verbs(bench, "rocBLAS x 10", tenfold, with_one_size_changed(bench, "tenfold", text), include, 1)


def models(bench: Bench) -> None:
    for name, levels in MODELS.items():
        fields = ", ".join(f"{{p{number}: c_int}}" for number in range(len(levels)))
        test = ", ".join(f"p{number}: 1..{level}" for number, level in enumerate(levels))
        suite, model = bench.scratch / "model.yaml", bench.scratch / "model.txt"
        suite.write_text(f"Dialect: plain\nArguments: [{fields}]\nTests: [{{{test}}}]\n")
        model.write_text(
            "".join(f"p{number}: {','.join(map(str, range(level)))}\n" for number, level in enumerate(levels))
        )
        peer = None
        if pict := bench.options.pict:
            rows = subprocess.check_output([pict, model]).count(b"\n") - 1
            peer = f"PICT, {rows} rows", [pict, model]
        job = f"matrix reduce, {name}, {len(matrix.reduce(suite).records)} rows"
        bench.command(job, ["matrix", "reduce", suite], peer=peer, rounds=1)


def run(bench: Bench) -> None:
    bench.command("matrix expand, miniblas", ["matrix", "expand", MINIBLAS])
    edited = with_one_size_changed(bench, "miniblas", MINIBLAS.read_text())
    verbs(bench, "miniblas", MINIBLAS, edited, [MINIBLAS.parent], 5)
    models(bench)
    if bench.corpus is None:
        bench.skip("the ROCm suites", "--corpus")
        return
    corpus = bench.corpus / "matrix"
    (matrices := bench.scratch / "matrices").mkdir()
    for name in (corpus / "rocsparse/matrices.txt").read_text().split():
        (matrices / f"{name}.csr").touch()
    for library, entry in ENTRIES.items():
        arguments: list[object] = [corpus / library / entry, "-I", corpus / library / "include"]
        expand(bench, library, library, arguments + ["-m", matrices] * (library == "rocsparse"), 1)
    logs(bench, corpus / "hipblaslt/include")
    load = partial(
        matrix.expand, corpus / "hipblaslt" / ENTRIES["hipblaslt"], include=[corpus / "hipblaslt/include"]
    )
    bench.call("matrix.expand().to_numpy, hipblaslt", lambda: load().to_numpy(), rounds=3)
    bench.call("matrix.expand() as cases, hipblaslt", lambda: deque(load(), 0), rounds=3)
    rocblas(bench, corpus / "rocblas")


if __name__ == "__main__":
    main(run, add_arguments)
