"""Time each ops verb, through the command and through Python, on small, real and tenfold inputs.

The peers are Paddle's own scripts. `--generator` names paddle/fluid/operators/generator of a checkout.
"""

import re
import shlex
import sys
from pathlib import Path

from harness import KERNELWRIGHT, REPOSITORY, Bench, Cost, main

from kernelwright import ops
from kernelwright.check.bindings import check_bindings
from kernelwright.check.operator_kernels import check_kernels

MINIBLAS = REPOSITORY / "examples/miniblas"
PADDLE = "paddle-2025-01-16"

# The files that Paddle's build validates together, forward and backward.
GROUPS = [
    (["ops", "inconsistent/dygraph_ops"], ["backward", "inconsistent/dygraph_backward"]),
    (["legacy/static_ops"], ["legacy/static_backward"]),
    (["fused_ops"], ["fused_backward"]),
    (["sparse_ops"], ["sparse_backward"]),
]
# It parses these and validates nothing.
UNVALIDATED = (["inconsistent/static_ops", "inconsistent/update_ops"], ["inconsistent/static_backward"])


def paddles_validation(generator: Path, folder: Path, scratch: Path) -> list[str]:
    def parsed(name: str) -> Path:
        return scratch / f"{name.replace('/', '_')}.parsed.yaml"

    steps: list[list[object]] = [
        ["parse_op.py", "--op_yaml_path", folder / f"{name}.yaml", "--output_path", parsed(name), *flag]
        for group in (*GROUPS, UNVALIDATED)
        for names, flag in zip(group, ([], ["--backward"]), strict=True)
        for name in names
    ]
    for forward, backward in GROUPS:
        files = [
            "--forward_yaml_paths",
            *map(parsed, forward),
            "--backward_yaml_paths",
            *map(parsed, backward),
        ]
        steps.append(["cross_validate.py", *files])
    lines = [shlex.join([sys.executable, "-B", *map(str, step)]) for step in steps]
    return ["sh", "-c", " && ".join([f"cd {shlex.quote(str(generator))}", *lines])]


def tenfold_yaml(folder: Path, target: Path) -> Path:
    """Ten copies of each entry, each copy with its own operator names."""
    keys = re.compile(r"^(- *(?:backward_)?op *:| +backward *:| +forward *:(?= *\w+))(.*)", re.MULTILINE)

    def renamed(match: re.Match[str], prefix: str) -> str:
        return match[1] + re.sub(r"\b(?=[a-z])", prefix, match[2], count="forward" in match[1])

    for path in folder.rglob("*.yaml"):
        copy = target / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text("utf-8") + "\n"
        copies = [keys.sub(lambda match, n=n: renamed(match, f"c{n}_" * bool(n)), text) for n in range(10)]
        copy.write_text("".join(copies), "utf-8")
    return target


def tenfold_extension(folder: Path, target: Path) -> Path:
    """Ten copies of the sources, each in a namespace of its own."""
    for path in folder.rglob("*"):
        if path.suffix in (".cpp", ".cu", ".h", ".cuh", ".py") and path.is_file():
            data = path.read_bytes()
            for n in range(10):
                copy = target / str(n) / path.relative_to(folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(re.sub(rb"\b(fb|fbgemm|fbgemm_gpu)\b(?![/.])", rb"\1_%d" % n, data))
    return target


def time_yaml(bench: Bench, size: str, folder: Path, name: str, rounds: int, has_peer: bool = False) -> None:
    compat, output = folder / "op_compat.yaml", bench.scratch / "table.cc"
    script = bench.reference and bench.reference / "ops_extra_info_gen.py"
    options = ["--op_compat_yaml_path", compat, "--ops_extra_info_path", output]
    peer = ("ops_extra_info_gen.py", [sys.executable, script, *options]) if script else None
    bench.command(
        f"ops extra-info, {size}", ["ops", "extra-info", *options], peer=peer, output=output, rounds=rounds
    )
    bench.call(f"ops.extra_info, {size}", lambda: ops.extra_info(compat), rounds=rounds)
    validation = None
    if has_peer and bench.options.generator:
        command = paddles_validation(bench.options.generator, folder, bench.scratch)
        validation = ("parse_op.py and cross_validate.py", bench.measure(command, rounds=2)[0])
    bench.row(f"ops check, {size}", measured(bench, ["check", folder], rounds), validation)
    bench.call(f"ops.check, {size}", lambda: ops.check(folder), rounds=rounds)
    bench.command(f"ops show, {size}", ["ops", "show", name, folder], rounds=rounds)
    bench.call(f"ops.describe, {size}", lambda: ops.describe(name, folder), rounds=rounds)
    kernels = MINIBLAS / "kernels" if size == "miniblas" else bench.trees and bench.trees / PADDLE
    if not kernels:
        bench.skip(f"ops check --kernels, {size}", "--trees")
        return
    command = ["check", folder, "--kernels", kernels]
    bench.row(f"ops check --kernels, {size}", measured(bench, command, rounds), validation)
    bench.command(f"ops check --kernels, {size}, cached", ["ops", *command], rounds=rounds + 1, warm=True)
    bench.call(f"check_kernels, {size}", lambda: check_kernels(folder, kernels, jobs=1), rounds=rounds)


def time_compilation(bench: Bench, compat: Path, script: Path) -> None:
    ours, theirs = bench.scratch / "ours.cc", bench.scratch / "theirs.cc"
    for program, table in (([KERNELWRIGHT, "ops", "extra-info"], ours), ([sys.executable, script], theirs)):
        bench.measure([*program, "--op_compat_yaml_path", compat, "--ops_extra_info_path", table], rounds=1)
    compiler = ["g++", "-std=c++17", "-O2", "-c", "-I", MINIBLAS / "include", "-o", bench.scratch / "table.o"]
    costs = bench.measure([*compiler, ours], [*compiler, theirs], rounds=1)
    bench.row("g++ -O2 on the table, Paddle", costs[0], (f"the table of {script.name}", costs[1]))


def measured(bench: Bench, arguments: list[object], rounds: int) -> Cost:
    return bench.measure([KERNELWRIGHT, "ops", *arguments], rounds=rounds)[0]


def time_bindings(bench: Bench, size: str, root: Path, rounds: int) -> None:
    bench.command(f"ops check-bindings, {size}", ["ops", "check-bindings", root], rounds=rounds)
    bench.call(f"check_bindings, {size}", lambda: check_bindings(root, jobs=1), rounds=rounds)


def run(bench: Bench) -> None:
    time_yaml(bench, "miniblas", MINIBLAS / "ops", "gemv", 5)
    bench.command("ops schema", ["ops", "schema", "ops"])
    time_bindings(bench, "7 operators", REPOSITORY / "tests/ops/data/bindings", 5)
    if bench.corpus:
        folder = bench.corpus / "ops" / PADDLE
        time_yaml(bench, "Paddle", folder, "conv2d", 4, has_peer=True)
        if bench.reference:
            time_compilation(bench, folder / "op_compat.yaml", bench.reference / "ops_extra_info_gen.py")
        time_yaml(bench, "Paddle's YAML x 10", tenfold_yaml(folder, bench.scratch / "yaml"), "conv2d", 1)
    else:
        bench.skip("Paddle's YAML", "--corpus")
    if bench.trees:
        fbgemm = bench.trees / "fbgemm/fbgemm_gpu"
        time_bindings(bench, "FBGEMM", fbgemm, 3)
        time_bindings(bench, "FBGEMM x 10", tenfold_extension(fbgemm, bench.scratch / "extension"), 1)
    else:
        bench.skip("FBGEMM", "--trees")


if __name__ == "__main__":
    text = "the folder of Paddle's parse_op.py and cross_validate.py"
    main(
        run,
        lambda parser: parser.add_argument("--generator", type=lambda path: Path(path).resolve(), help=text),
    )
