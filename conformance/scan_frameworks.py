"""Compare `scan` with tables made by other means: in every dialect but Paddle's, and its views of Paddle.

    python conformance/scan_frameworks.py TABLES TREES

TABLES holds the tables, in a folder for each framework or version of one. TREES holds the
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
from kernelwright.scan import Profile, check_kernels, diff_inventories, read_inventory
from kernelwright.scan.dtypes import canonical_dtype

PADDLE_VERSIONS = ("paddle-2023-12", "paddle-2024-05")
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


def paddle_changes(*sides):
    inventories = (read_inventory(root, profile=profile, dialects=["paddle"]) for root, profile in sides)
    return diff_inventories(*inventories).changes


def paddle_dtypes(tables, root):
    on_cuda, on_rocm = (dtypes_by_key(tables / f"{build}.csv") for build in ("cuda", "rocm"))
    lost = {key: on_cuda[key] - on_rocm[key] for key in on_cuda if key in on_rocm}
    changes = paddle_changes((root, "cuda"), (root, "rocm"))
    ours = [(each.name, each.backend, *sorted(each.dtypes)) for each in changes if each.kind == "lost"]
    return compare("Paddle, dtypes lost under ROCm", ours, [(*k, *sorted(v)) for k, v in lost.items() if v])


def paddle_signatures(tables, roots):
    before, after = (
        {row["function"]: row["n_params"] for row in rows(each / "functions.csv")} for each in tables
    )
    theirs = [
        (name, before[name], count) for name, count in after.items() if before.get(name, count) != count
    ]
    changes = paddle_changes(*((root, None) for root in roots))
    ours = [(c.name, str(len(c.old)), str(len(c.new))) for c in changes if len(c.old) != len(c.new)]
    return compare("Paddle, parameter counts changed", ours, theirs)


def paddle_backends(tables, root):
    """`3|5` says that declarations of one name differ. With no header, each backend has its own."""
    counts = {
        row["function"]: [row["n_params"]]
        if row["declared_in"].endswith(".h")
        else row["n_params"].split("|")
        for row in rows(tables / "functions.csv")
    }
    by_kernel = {}
    for build in ("cpu", "cuda", "rocm", "xpu"):
        for row in rows(tables / f"{build}.csv"):
            by_kernel.setdefault(row["name"], set()).update(counts.get(row["function"].partition("<")[0], ()))
    theirs = [name for name, found in by_kernel.items() if len(found) > 1]
    ours = [
        each.message.split("`")[1] for each in check_kernels(root).findings if each.code == "backends-differ"
    ]
    return compare(f"Paddle, backends that differ ({', '.join(ours)})", ours, theirs)


def dtypes_by_key(table):
    found = {}
    for row in rows(table):
        key = row["name"], row["backend"].replace("KPS", "GPU")
        found.setdefault(key, set()).update(row["dtypes"].split())
    return found


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", type=Path)
    parser.add_argument("trees", type=Path)
    options = parser.parse_args()
    tables, trees = options.tables, options.trees
    paddle_tables = [tables / name for name in PADDLE_VERSIONS]
    paddle_roots = [trees / name / "paddle/phi/kernels" for name in PADDLE_VERSIONS]
    results = [
        pytorch(tables / "torch/torchvision.csv", trees / "torchvision", "torchvision/csrc/"),
        pytorch(tables / "torch/fbgemm.csv", trees / "fbgemm", ("fbgemm_gpu/src/", "fbgemm_gpu/include/")),
        onnx_runtime(tables / "onnxruntime-1.21", trees / "onnxruntime-1.21"),
        tensorflow(tables / "tensorflow/addons.csv", trees / "tf-addons"),
        cuda(tables / "cuda/cuda-samples.csv", trees / "cuda-samples"),
        paddle_dtypes(paddle_tables[1], paddle_roots[1]),
        paddle_signatures(paddle_tables, paddle_roots),
        paddle_backends(paddle_tables[1], paddle_roots[1]),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
