import csv
import io
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from kernelwright.cxx.expressions import parse_condition
from kernelwright.scan import read_inventory, read_signatures

CASES = Path(__file__).parent / "cases"
FIELDS = ("scope", "name", "backend", "layout", "function")
HEADER = "namespace phi {\ntemplate <typename T, typename Context>\nvoid K(const Context& ctx, int a);\n}\n"


@pytest.mark.parametrize("case", sorted(path.parent.name for path in CASES.glob("*/expected.json")))
def test_small_trees(case):
    right = json.loads((CASES / case / "expected.json").read_text())
    inventory = read_inventory(CASES / case)
    found = Counter(
        (
            *(getattr(kernel, field) for field in FIELDS),
            tuple(sorted(kernel.dtypes)),
            kernel.params and tuple(param.name for param in kernel.params),
            kernel.condition,
        )
        for kernel in inventory.kernels
    )
    assert found == Counter(
        (
            *map(k.get, FIELDS),
            tuple(k["dtypes"]),
            k["params"] and tuple(k["params"]),
            parse_condition(k["when"]),
        )
        for k in right["kernels"]
    )
    places = [f"{Path(fault.span.file).name}:{fault.span.line}" for fault in inventory.diagnostics]
    assert places == re.findall(r"\w+\.\w+:\d+", " ".join(right["diagnostics"]))


@pytest.fixture
def scan(write):
    def scan_text(text, **options):
        write("k_kernel.h", HEADER)
        write("k.cc", text)
        return read_inventory(".", **options)

    return scan_text


@pytest.mark.parametrize(
    ("call", "backend", "function", "dtypes"),
    [
        ("PD_REGISTER_PLUGIN_KERNEL(k, npu, L, phi::K, phi::float16, int)", "npu", "phi::K", "float16 int32"),
        (
            "PD_BUILD_PHI_KERNEL(k, custom_cpu, L, ::phi::K, float, float)",
            "custom_cpu",
            "::phi::K",
            "float32",
        ),
        ("PD_CUSTOM_KERNEL_REGISTER(k, musa, L, phi::K, int64_t)", "musa", "phi::K", "int64"),
        ("PD_REGISTER_BUILTIN_KERNEL (k, CPU, L, phi :: K, std::int8_t)", "CPU", "phi::K", "int8"),
        ("PD_REGISTER_KERNEL_FOR_ALL_DTYPE(k, GPU, L, phi::K<A, B>)", "GPU", "phi::K<A,B>", "ALL_DTYPE"),
        ("PD_REGISTER_GENERAL_KERNEL(k, CPU, L, phi::K<C>, ALL_DTYPE)", "CPU", "phi::K<C>", "ALL_DTYPE"),
        (
            "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE_EXCEPT_CUSTOM(k, L, phi::K)",
            *("ALL_BACKEND_EXCEPT_CUSTOM", "phi::K", "ALL_DTYPE"),
        ),
    ],
)
def test_each_macro(scan, call, backend, function, dtypes):
    inventory = scan(call + " {}")
    (kernel,) = inventory.kernels
    assert (kernel.backend, kernel.layout, kernel.function) == (backend, "L", function)
    assert kernel.dtypes == tuple(dtypes.split())
    assert kernel.signature[3:6] == ("k_kernel.h", 3, 6)
    assert not inventory.diagnostics


def test_an_operator_class_needs_no_declaration(scan):
    inventory = scan("PD_REGISTER_STRUCT_KERNEL(k, CPU, L, ops::KernelClass, float) {}")
    assert ([kernel.params for kernel in inventory.kernels], inventory.diagnostics) == ([None], ())


def test_aliases_are_followed_in_each_build_and_unknown_types_kept(scan):
    inventory = scan(
        "typedef float real;\n#ifdef WIDE\nusing value = double;\n#else\nusing value = real;\n#endif\n"
        "// using posit = int;\nPD_REGISTER_KERNEL(k, CPU, L, phi::K, value, my::posit) {}"
    )
    assert {kernel.when: kernel.dtypes for kernel in inventory.kernels} == {
        "defined(WIDE)": ("float64", "my::posit"),
        "!defined(WIDE)": ("float32", "my::posit"),
    }
    assert [(fault.code, fault.span.line) for fault in inventory.diagnostics] == [("unknown-dtype", 8)]


@pytest.mark.parametrize(
    "arguments", ["k, CPU, L, phi::K", "k, , L, phi::K, float", '"k", CPU, L, phi::K, int', ""]
)
def test_a_malformed_call_is_an_error_and_the_next_is_read(scan, arguments):
    inventory = scan(
        f"\nPD_REGISTER_KERNEL({arguments}) {{}}\nPD_REGISTER_KERNEL(ok, CPU, L, phi::K, int) {{}}"
    )
    assert [kernel.name for kernel in inventory.kernels] == ["ok"]
    assert [(fault.severity, fault.span.line) for fault in inventory.diagnostics] == [("error", 2)]


def test_each_plugin_gets_its_own_declaration(write):
    for device in ("gcu", "npu"):
        write(
            f"{device}/abs.cc",
            f'#include "impl.h"\nPD_REGISTER_PLUGIN_KERNEL(abs, {device}, L, c::Abs, int) {{}}',
        )
    write("gcu/abs_kernel.h", "namespace c { void Abs(int gcu); }")
    write("npu/impl.h", "namespace c { void Abs(int npu) {} }")
    assert [(k.backend, k.params[0].name) for k in read_inventory(".").kernels] == [
        ("gcu", "gcu"),
        ("npu", "npu"),
    ]


def test_parameters_that_differ_between_builds_split_the_kernel(write):
    write("k.cc", "void K(int a\n#ifdef B\n, int b\n#endif\n) {}\nPD_REGISTER_KERNEL(k, CPU, L, K, int) {}")
    assert {k.when: len(k.params) for k in read_inventory(".").kernels} == {"defined(B)": 2, "!defined(B)": 1}


def test_the_table_of_signatures(write, cli):
    folder = "tree/paddle/phi/kernels"
    write(f"{folder}/k_kernel.h", HEADER.replace("\n", "\r\n"))
    for scope, names in {"": "b a skip", "sparse/": "a", "fusion/": "z", "legacy/": "old"}.items():
        calls = [f"PD_REGISTER_KERNEL({name}, CPU, L, phi::K, int) {{}}\n" for name in names.split()]
        write(f"{folder}/{scope}cpu/k.cc", "".join(calls))
    write(f"{folder}/a.cu", "void G(int g) {}\nPD_REGISTER_KERNEL(a, GPU, L, G, int) {}")
    write(f"{folder}/lost.cc", "PD_REGISTER_KERNEL(lost, CPU, L, phi::Lost, int) {}")
    result = cli("scan", "signatures", "tree", "--exclude", "skip", "--exclude", "skipp")
    text = "template <typename T, typename Context>\nvoid K(const Context& ctx, int a)"
    assert list(csv.reader(io.StringIO(result.out))) == [
        ["kernel_name", "kernel_signature"],
        *(["a", text], ["b", text], ["lost", ""], ["z", text], ["a", text]),
    ]
    assert result.status == 0
    assert "lost.cc:1:1: warning: no declaration of `phi::Lost`" in result.err
    assert "did you mean `skip`?" in result.err
    assert read_signatures(folder, exclude=["skip"]).csv() == result.out


@pytest.mark.parametrize(
    "broken", ["", "PD_REGISTER_KERNEL(a, CPU, L, phi::K, int) {}\nPD_REGISTER_KERNEL(b,"]
)
def test_a_table_that_would_lack_kernels_leaves_the_earlier_one(write, cli, broken):
    write("tree/k.cc", broken)
    earlier = write("out.csv", "earlier")
    assert cli("scan", "signatures", "tree", "-o", earlier).status == 1
    assert earlier.read_text() == "earlier"


DECLARATIONS = """#pragma once
namespace phi {
void Plain(int a);
// void Commented(int a);
#define DECLARE(name) \\
  void Logical##name##Kernel(int a);
DECLARE(And)
  void Indented(int a);
namespace sparse {
void Inner(int a);
}  // namespace sparse
}  // namespace phi
"""


DECLARED = ["Plain", "LogicalAndKernel", "Indented", "sparse::Inner", "Own", "Included"]


@pytest.mark.parametrize(
    "function", [*DECLARED, "Plane", "LogicalOrKernel", "Commented", "Inner", "sparse::Plain"]
)
def test_a_missing_declaration_is_reported_without_signatures_too(write, function):
    write("a_kernel.h", DECLARATIONS)
    write("impl.h", "\nnamespace phi {\nvoid Included(int a) {}\n}")
    own = '#include "impl.h"\nnamespace phi { void Own(int a) {} }\n'
    write("cpu/a.cc", own + f"PD_REGISTER_KERNEL(a, CPU, L, phi::{function}, int) {{}}")
    quick, full = read_inventory(".", signatures=False), read_inventory(".")
    assert [fault.code for fault in full.diagnostics] == ([] if function in DECLARED else ["no-declaration"])
    assert quick == full._replace(kernels=tuple(kernel._replace(signature=None) for kernel in full.kernels))
