"""Compare `matrix expand` with the ROCm libraries' own generators, on random suites.

Each folder holds `LIB_gentest.py` and `LIB_common.yaml`, at any depth.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from kernelwright import matrix
from kernelwright.core.diagnostics import InputError

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from support.matrix_suites import random_test

SIZES = {key: [0, 1, 3, 17, -2, "2..4"] for key in ("M", "N", "K")}
GEMM = SIZES | {
    "transA": ["N", "T", "C", "n", "*"],
    "transB": ["N", "T", "t"],
    "lda": [5, 40],
    "ldb": [7],
    "ldc": [9, 0],
    "stride_a": [99],
    "stride_b": [98, 0],
    "batch_count": [0, 1, 3, -1],
    "alpha": [0, 1.5, float("nan"), -0.0],
    "a_type": ["f16_r", "half", "f32_r"],
    "category": ["quick", "known_bug", "disabled"],
}
BLAS = GEMM | {"incx": [-3, 1], "incy": [2], "side": ["L", "r"], "stride_scale": [1, 2.5], "stride_x": [11]}
BASES = "asum tpmv trmv trsv gemv gbmv ger hemv sbmv hpmv "
BASES += "spr her rot rotm rotg rotmg dgmm geam trmm trsm tbmv tbsv"
BLAS_FUNCTIONS = [base + ending for base in BASES.split() for ending in ("", "_strided_batched")]
TYPES = dict.fromkeys(["a_type", "b_type", "c_type", "d_type"], "f32_r")

# For each library: values to choose from, function names, and what its `Defaults` lacks.
LIBRARIES = {
    "hipblaslt": (GEMM | {"gsu_vector": [0, 4], "lde": [6]}, ["matmul", "aux"], TYPES | {"compute_type": 2}),
    "hipsparselt": (
        GEMM | {f"order{each}": ["R", "C", "r"] for each in "ABCD"},
        ["spmm", "prune"],
        TYPES | {"compute_type": 2},
    ),
    "rocblas": (BLAS, BLAS_FUNCTIONS, TYPES),
    "hipblas": (BLAS, BLAS_FUNCTIONS, TYPES | {"compute_type": "f32_r"}),
    "rocsparse": (
        SIZES | {"alphai": [0, 2.5], "boostvali": [1.0], "a_type": ["f32_r", "f64_c", "single complex"]},
        ["csrmv", "coomv"],
        {},
    ),
}


def random_document(rng: random.Random, library: str) -> str:
    values, functions, required = LIBRARIES[library]
    tests = [required | random_test(rng, values, ["arguments", "alpha_beta"], functions) for _ in range(25)]
    if library == "hipblaslt":
        sizes = [{key: rng.randint(0, 5) for key in SIZES} for _ in range(3)]
        shapes = [{"matrix_size": sizes}, {"M": [1, 2], "K": [0, 3]}, {"M": "1..2", "N": [4, 5]}]
        grouped = {"function": "matmul", "grouped_gemm": [0, 2, 5], "transA": ["N", "T"], "transB": "N"}
        tests += [
            required | grouped | each | {"gsu_vector": [0, 4], "batch_count": [0, 2]} for each in shapes
        ]
    bugs = [{"function": functions[0], "M": 3}, {"N": 17, "a_type": "f32_r"}, {"lda": 3, "K": 1}]
    if library != "rocsparse":
        bugs[1]["known_bug_platforms"] = "gfx90a"
    else:
        del bugs[2]  # Its fork computes `lda`, which reaches no field.
    body = yaml.safe_dump({"Known bugs": bugs, "Tests": tests}, default_flow_style=None, width=200)
    return f"---\ninclude: {library}_common.yaml\n{body}"


def differs(library: str, generator: Path, include: Path, suite: Path) -> str | None:
    theirs = suite.with_suffix(".data")
    command = [sys.executable, generator, "-I", include, suite, "-o", theirs]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    try:
        ours = b"".join(map(bytes, matrix.expand(suite, include=[include]).chunks()))
    except InputError as failure:
        return str(failure)
    return None if ours == theirs.read_bytes() else "other bytes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--suites", type=int, default=20, help="for each library")
    options = parser.parse_args()
    scratch, failures = Path(tempfile.mkdtemp(prefix="kernelwright-forks-")), 0
    for library in LIBRARIES:
        generators, commons = (
            sorted(path for folder in options.folders for path in folder.rglob(f"{library}_{name}"))
            for name in ("gentest.py", "common.yaml")
        )
        if not generators or not commons:
            print(f"{library}: not found")
            continue
        for seed in range(options.suites):
            suite = scratch / f"{library}-{seed}.yaml"
            suite.write_text(random_document(random.Random(seed), library))
            if reason := differs(library, generators[0], commons[0].parent, suite):
                print(f"{suite}: {reason}")
                failures += 1
            else:
                suite.unlink()
            suite.with_suffix(".data").unlink()
        print(f"{library}: {options.suites} suites compared")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
