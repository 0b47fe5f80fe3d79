import csv
import io
import json

import pytest
from support.scan_views import declaration, onnx, paddle, provider

from kernelwright import scan

TREE = (
    declaration()
    + paddle("add", "CPU", "float", "phi::dtype::bfloat16")
    + paddle("add", "GPU", "float")
    + f"#ifdef PADDLE_WITH_HIP\n{paddle('conv', 'GPU', 'float')}#else\n"
    + f"{paddle('conv', 'GPU', 'float', 'phi::bfloat16')}#endif\n"
    + f"#ifndef PADDLE_WITH_XPU_KP\n{paddle('sum', 'KPS', 'double')}#endif\n"
    + "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(shape, ALL_LAYOUT, K) {}\n"
    + "__global__ void launch() {}\n"
)


@pytest.fixture
def listed(write, cli):
    write("src/k.cu", TREE)

    def run(*arguments):
        result = cli("scan", "list", "src", *arguments)
        assert result.status == 0, result.err
        return result.out

    return run


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("--backend gpu --without bfloat16", "add:GPU sum:KPS"),
        ("--backend gpu --without bf16 --profile rocm", "add:GPU conv:GPU sum:KPS"),
        ("--dtype bfloat16", "add:CPU conv:GPU shape:ALL_BACKEND"),
        ("--dtype float,bfloat16 --without int32", "add:CPU conv:GPU conv:GPU"),
        ("--backend KPS", "sum:KPS"),
        ("--backend CPU", "add:CPU shape:ALL_BACKEND"),
        ("--name s* --name launch", "sum:KPS shape:ALL_BACKEND launch:GPU"),
        ("--dialect cuda", "launch:GPU"),
    ],
)
def test_filters(listed, filters, expected):
    kernels = json.loads(listed("--format", "json", *filters.split()))["kernels"]
    assert [f"{kernel['name']}:{kernel['backend']}" for kernel in kernels] == expected.split()


@pytest.mark.parametrize(
    ("filters", "hint"),
    [("--without bfloat6", "`bfloat16`"), ("--backend GPUU", "`GPU`"), ("--dialect torch", "`pytorch`")],
)
def test_a_misspelt_filter_is_refused(listed, cli, filters, hint):
    result = cli("scan", "list", "src", *filters.split())
    assert (result.status, result.out) == (2, "")
    assert f"did you mean {hint}" in result.err


def test_a_kernel_that_no_table_lists_does_not_count_as_support(write):
    write("op.cc", provider([onnx("Op", 1, None, "float")], [onnx("Op", 1, None, "double")]))
    inventory = scan.read_inventory(".")
    assert scan.select_kernels(inventory, without="float64").kernels
    assert not scan.select_kernels(inventory, dtype="float64").kernels
    assert "opset 1+, not listed" in scan.inventory_table(inventory)


def test_json_and_csv_have_every_fact(listed):
    assert json.loads(listed("--format", "json"))["kernels"][2] == {
        "dialect": "paddle",
        "scope": "main",
        "name": "conv",
        "backend": "GPU",
        "layout": "ALL_LAYOUT",
        "function": "K",
        "dtypes": ["float32"],
        "params": [{"name": "ctx", "type": "const Context&"}, {"name": "a", "type": "int"}],
        "when": "defined(PADDLE_WITH_HIP)",
        "file": "k.cu",
        "line": 6,
        "macro": "PD_REGISTER_KERNEL",
    }
    row = list(csv.DictReader(io.StringIO(listed("--format", "csv"))))[3]
    assert (row["name"], row["dtypes"], row["when"], row["line"]) == (
        "conv",
        "float32 bfloat16",
        "!defined(PADDLE_WITH_HIP)",
        "8",
    )


def test_the_table_leaves_out_empty_columns(listed):
    assert listed("--name", "conv").splitlines() == [
        "kernel  backend  place   dtypes and condition",
        "conv    GPU      k.cu:6  float32  #if defined(PADDLE_WITH_HIP)",
        "conv    GPU      k.cu:8  bfloat16 float32  #if !defined(PADDLE_WITH_HIP)",
    ]


def test_markdown_marks_what_only_some_builds_have(listed):
    assert listed("--format", "markdown", "--name", "add,conv,sum").splitlines() == [
        "| Kernel | CPU | GPU |",
        "| --- | --- | --- |",
        "| add | bfloat16, float32 | float32 |",
        "| conv |  | bfloat16†, float32 |",
        "| sum |  | float64 |",
        "",
        "† Only in some builds.",
    ]


def test_a_filter_leaves_each_cell_of_the_matrix_whole(listed):
    assert "| conv |  | bfloat16†, float32 |" in listed("--format", "markdown", "--dtype", "bfloat16")
    assert listed("--format", "markdown", "--name", "shape").startswith("| Kernel | CPU | GPU |\n")
    assert listed("--format", "markdown", "--name", "shape", "--backend", "gpu").startswith(
        "| Kernel | GPU |\n"
    )


def test_committed_markdown_goes_stale_only_when_support_changes(listed, write, cli):
    command = ["scan", "list", "src", "--format", "markdown", "-o", "KERNELS.md"]
    cli(*command)
    write("src/k.cu", "// A new first line.\n" + TREE)
    assert cli(*command, "--check").status == 0
    write("src/k.cu", TREE.replace("double", "int"))
    assert cli(*command, "--check").status == 1


@pytest.mark.parametrize(
    ("text", "code"), [("", "no-kernels"), (TREE + "PD_REGISTER_KERNEL(", "syntax-error")]
)
def test_a_faulty_or_empty_tree_does_not_replace_an_output(write, cli, text, code):
    write("src/k.cu", text)
    output = write("KERNELS.md", "earlier")
    result = cli("scan", "list", "src", "--format", "markdown", "-o", output)
    assert (result.status, output.read_text()) == (1, "earlier")
    assert code in result.err


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "html"])
def test_output_does_not_depend_on_hash_seed_or_folder(write, run, work, monkeypatch, form):
    results = []
    for seed in ("1", "2"):
        write(
            f"{seed}/src/k.cu",
            TREE + provider([onnx("Op", 1, None, "float")]) + paddle("odd", "XPU", "b", "a"),
        )
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        results.append(run("kernelwright", "scan", "list", "src", "--format", form, cwd=work / seed))
    assert results[0] == results[1]
