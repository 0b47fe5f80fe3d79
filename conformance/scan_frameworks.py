"""Compare `scan` with tables made by other means, for every dialect but Paddle's.

    python conformance/scan_frameworks.py TABLES TREES

TABLES holds the tables, in `torch/`, `onnxruntime-1.21/`, `tensorflow/` and `cuda/`. TREES holds the
sources that they were made from. Each column is compared, in both directions. A row that a table
lacks by its own method is counted apart, under the reason; any other difference fails the run.
"""

import argparse
import csv
import re
import sys
from collections import Counter
from pathlib import Path

from kernelwright.dialects.scan.onnxruntime import DOMAINS
from kernelwright.dialects.scan.tensorflow import TYPE_CALLS
from kernelwright.scan import Profile, read_inventory
from kernelwright.scan.dtypes import canonical_dtype

ONNX_BUILD = ("CUDA_VERSION=12000", "CUDNN_MAJOR=9", "MLAS_TARGET_AMD64", "MLAS_TARGET_AMD64_IX86")
ONNX_FOLDERS = re.compile(r"onnxruntime/(core/providers|contrib_ops)/(cpu|cuda)/.*\.c[cu]")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def compare(title, ours, theirs, apart=None):
    """Prints one line, and the first differences. True if there are none."""
    ours, theirs = Counter(ours), Counter(theirs)
    missing, extra = theirs - ours, ours - theirs
    reasons = "".join(f"; {count} apart ({reason})" for reason, count in (apart or {}).items() if count)
    print(f"{title}: {(ours & theirs).total()} of {theirs.total()} rows, {extra.total()} false{reasons}")
    for label, found in (("missing", missing), ("false", extra)):
        for row in sorted(found, key=str)[:10]:
            print(f"  {label}: {row}")
    return not missing and not extra


def pytorch(table, tree, folders):
    """The tables hold the calls in `TORCH_LIBRARY` blocks, with no macro defined."""
    inventory = read_inventory(tree, profile=Profile(), dialects=["pytorch"])
    found = [k for k in (*inventory.kernels, *inventory.records) if k.file.startswith(folders)]
    calls = [k for k in found if k.role == "schema" or k.facts.get("call") == "impl"]
    blocks = [k for k in calls if k.facts["macro"] != "RegisterOperators"]
    # An implementation that names no key and one that names `CatchAll` are the same to PyTorch.
    theirs = [(r["op"], r["call"], r["dispatch_key"].replace("CatchAll", ""), r["file"]) for r in rows(table)]
    ours = [(k.name, k.facts["call"], k.backend.replace("CatchAll", ""), k.file) for k in blocks]
    literal = [row for row in ours if row in theirs or is_written_out(row[0], tree / row[3])]
    apart = {"RegisterOperators": len(calls) - len(blocks), "name made by a macro": len(ours) - len(literal)}
    return compare(table.name, literal, theirs, apart)


def is_written_out(operator, path):
    name = re.escape(operator.rpartition("::")[2])
    return re.search(rf'"(\w+::)?{name}\b', path.read_text(errors="replace"))


def onnx_runtime(tables, tree):
    found = read_inventory(tree, define=ONNX_BUILD, dialects=["onnxruntime"]).kernels
    kernels = [k for k in found if ONNX_FOLDERS.fullmatch(k.file)]

    def opsets(kernel):
        return str(kernel.facts["since"]), str(kernel.facts["until"] or "")

    ours = [
        (
            k.name,
            k.scope,
            k.facts["provider"],
            *opsets(k),
            " ".join(k.facts["type_tags"]),
            k.file,
            str(int(k.facts["listed"])),
        )
        for k in kernels
    ]
    theirs = [
        (
            r["op"],
            DOMAINS[r["domain"]],
            r["provider"],
            r["since"],
            r["until"],
            r["type_tag"],
            r["file"],
            r["listed"],
        )
        for r in rows(tables / "source.csv")
    ]
    source_agrees = compare("onnxruntime source.csv", ours, theirs)
    ours = [
        (k.name, k.scope, f"{k.backend}ExecutionProvider", *opsets(k), frozen(k.facts["constraints"].items()))
        for k in kernels
        if k.backend == "CPU" and k.facts["listed"]
    ]
    theirs = [
        (
            r["op"],
            r["domain"],
            r["provider"],
            r["since"],
            r["until"],
            runtime_constraints(r["type_constraints"]),
        )
        for r in rows(tables / "runtime.csv")
    ]
    return compare("onnxruntime runtime.csv", ours, theirs) and source_agrees


def frozen(constraints):
    return tuple(sorted((name, tuple(sorted(types))) for name, types in constraints))


def runtime_constraints(text):
    """`T=tensor(float) seq(tensor(int8))` in our spelling."""
    text = (
        re.sub(r"\btensor\((\w+)\)", r"\1", text)
        .replace("sparse_tensor", "sparse")
        .replace("float8e", "float8_e")
    )
    text = re.sub(r"\b(float|double)\b", lambda word: canonical_dtype(word[0]), text)
    parts = re.split(r"(\w+)=", text)[1:]
    return frozen(zip(parts[::2], (re.findall(r"[\w(),]+", types) for types in parts[1::2]), strict=True))


def tensorflow(table, tree):
    kernels = read_inventory(tree, define=["GOOGLE_CUDA=1"], dialects=["tensorflow"]).kernels
    ours = [(k.name, f"DEVICE_{k.backend}", frozen(k.facts["constraints"].items()), k.file) for k in kernels]
    theirs = []
    for row in rows(table):
        # The table keeps a list of types as its name; a kernel is registered for each type.
        lists = re.findall(r"TF_CALL_(\w+)", row["type_constraints"])
        for each in TYPE_CALLS[lists[0]].split() if lists else [""]:
            pairs = [
                pair.split("=") for pair in re.sub(r"TF_CALL_\w+", each, row["type_constraints"]).split()
            ]
            constraints = frozen((name, [canonical_dtype(spelling)]) for name, spelling in pairs)
            theirs.append((row["op"], row["device"], constraints, row["file"]))
    return compare(table.name, ours, theirs)


def cuda(table, tree):
    """The table holds distinct names of `.cu`, `.cuh` and `.h` files, and none that a macro makes."""
    kernels = read_inventory(tree, dialects=["cuda"]).kernels
    theirs = {(row["kernel"], row["file"]) for row in rows(table)}
    ours = {(k.name, k.file) for k in kernels}
    made = {(k.name, k.file) for k in kernels if k.signature.from_macro} - theirs
    elsewhere = {row for row in ours - made if not row[1].endswith((".cu", ".cuh", ".h"))}
    apart = {"made by a macro": len(made), "in another kind of file": len(elsewhere)}
    return compare(table.name, ours - made - elsewhere, theirs, apart)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", type=Path)
    parser.add_argument("trees", type=Path)
    options = parser.parse_args()
    tables, trees = options.tables, options.trees
    results = [
        pytorch(tables / "torch/torchvision.csv", trees / "torchvision", "torchvision/csrc/"),
        pytorch(tables / "torch/fbgemm.csv", trees / "fbgemm", ("fbgemm_gpu/src/", "fbgemm_gpu/include/")),
        onnx_runtime(tables / "onnxruntime-1.21", trees / "onnxruntime-1.21"),
        tensorflow(tables / "tensorflow/addons.csv", trees / "tf-addons"),
        cuda(tables / "cuda/cuda-samples.csv", trees / "cuda-samples"),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
