import json

import pytest
from support.scan_views import declaration, onnx, paddle, provider

from kernelwright.scan import check_kernels

A = paddle("a", "GPU", "float")
TF = 'REGISTER_KERNEL_BUILDER(Name("Op").Device(DEVICE_CPU).TypeConstraint<float>("T"){}, Op);\n'.format
IMPL = 'TORCH_LIBRARY_IMPL(lib, {}, m) {{ m.impl("{}", f); }}\n'.format
SCHEMA = 'TORCH_LIBRARY_FRAGMENT(lib, m) { m.def("scale(Tensor x) -> Tensor"); }\n'
OTHER = declaration("int a, bool b", "L")

FAULTS = {
    "`a` is registered twice on GPU for `float32`": A + paddle("a", "KPS", "int", "float"),
    "`a` is registered twice on GPU for `float32` when `X`": f"{A}#if X\n{A}#endif\n",
    "`a` is registered twice on CPU for `int32`": paddle("a", "CPU", "int")
    + "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(a, ALL_LAYOUT, K) {}\n",
    "`Op` is registered twice on CPU for `float32`": TF("") + TF('.HostMemory("x")'),
    "`In` is registered twice on CPU for `float32`": provider(
        [onnx("In", 1, 9, "float"), onnx("In", 9, None, "float")]
    ),
    "`lib::scale` is registered twice on CUDA": SCHEMA + IMPL("CUDA", "scale") * 2,
    "the schema of `lib::scale` is defined twice": SCHEMA * 2,
    "`a` takes 3 parameters on XPU, but 2 on GPU": OTHER + A + paddle("a", "XPU", "float", function="L"),
    "`a` takes `float a` on XPU, but `int a` on GPU": declaration("float a", "L")
    + A
    + paddle("a", "XPU", "float", function="L"),
    "`a_grad` lacks `float16` on GPU": paddle("a", "GPU", "float", "half", "int")
    + paddle("a_grad", "GPU", "float"),
    "`a_grad` lacks `float32` on GPU when `V < 8`": f"{A}{paddle('a_grad', 'GPU', 'half')}#if V >= 8\n"
    f"{paddle('a_grad', 'GPU', 'float')}#endif\n",
    "`lib::scael` is implemented on CPU, but has no schema": SCHEMA + IMPL("CPU", "scael"),
    "`Op` (opset 1+, double) is defined for CPU, but not listed": provider(
        [onnx("Op", 1, None, "float")], [onnx("Op", 1, None, "double")]
    ),
}
SOUND = {
    "other dtypes or layouts": A + paddle("a", "GPU", "int") + paddle("a", "GPU", "float", layout="STRIDED"),
    "other branches": f"#if X\n{A}#endif\n#if !X\n{A}#endif\n",
    "CUDA and ROCm": f"#ifdef PADDLE_WITH_CUDA\n{A}#endif\n#ifdef PADDLE_WITH_HIP\n{A}#endif\n",
    "labels and further constraints": TF('.Label("x")')
    + "".join(TF(f'.TypeConstraint<{t}>("I")') for t in ("int", "int64")),
    "a later version of an operator": provider([onnx("Op", 1, None, "float"), onnx("Op", 9, None, "float")]),
    "other spellings of a type": declaration("const ::phi::Tensor& x")
    + declaration("Tensor const & y", "L")
    + paddle("b", "CPU", "float", function="L"),
    "a complex gradient": A + paddle("a_grad", "GPU", "phi::complex<float>"),
    "no backward kernel on this backend": A + paddle("a_grad", "CPU", "double"),
    "a schema of PyTorch's, or of another tree": SCHEMA + IMPL("CPU", "aten::add") + IMPL("CPU", "other::f"),
    "a tree without the provider's table": onnx("Op", 1, None, "float")[0],
    "overloaded __global__ functions": "__global__ void k(int) {}\n__global__ void k(float) {}\n",
}


@pytest.mark.parametrize("message", FAULTS)
def test_each_fault_is_found_once_and_can_be_waived(write, cli, message):
    text = declaration() + FAULTS[message]
    write("src/k.cc", text)
    (finding,) = check_kernels("src").findings
    assert finding.message == message
    assert cli("scan", "check", "src", "--strict").status == 1
    lines = text.splitlines(keepends=True)
    lines.insert(finding.span.line - 1, f"// kernelwright: ignore[{finding.code}]\n")
    write("src/k.cc", "".join(lines))
    assert cli("scan", "check", "src", "--strict").status == 0


@pytest.mark.parametrize("case", SOUND)
def test_no_false_alarm(write, case):
    write("k.cc", declaration() + SOUND[case])
    assert check_kernels(".").findings == ()


def test_kernels_for_views_do_not_hide_a_gap(write):
    views = "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(a_grad, STRIDED, K) {}\n"
    write("k.cc", declaration() + A + paddle("a_grad", "GPU", "double") + views)
    assert [finding.code for finding in check_kernels(".").findings] == ["backward-lacks-dtype"]


def test_schemas_from_python_and_from_templates(write):
    write("ops.py", 'torch.library.define(\n    "lib::from_python", "(Tensor x) -> Tensor")')
    write(
        "gen.cpp",
        '{% if x %} TORCH_LIBRARY_FRAGMENT(lib, m) { m.def("made_{{ x }}() -> ()"); m.def("{{ y }}"); }',
    )
    write(
        "k.cc",
        SCHEMA + "".join(IMPL("CPU", name) for name in ("from_python", "made_here", "scael", "unknown")),
    )
    found = [each for each in check_kernels(".").findings if each.code == "missing-schema"]
    assert [(each.severity, each.span.line, each.help) for each in found] == [
        ("warning", 4, "did you mean `lib::scale`?"),
        ("note", 5, None),
    ]


def test_json_has_both_places_relative_to_the_root(write, cli):
    write("src/a.cc", declaration() + A)
    write("src/b.cc", declaration() + A)
    result = cli("scan", "check", "src", "--format", "json")
    (finding,) = json.loads(result.out)["diagnostics"]
    assert (result.status, finding["code"], finding["file"], finding["line"]) == (
        1,
        "duplicate-registration",
        "b.cc",
        3,
    )
    assert "a.cc" in json.dumps(finding)


def test_a_tree_without_kernels_does_not_pass(work, cli):
    assert cli("scan", "check", ".").status == 1


def test_the_backend_that_differs_from_most_is_the_one_reported(write):
    write("a.cc", declaration("int a, int b") + paddle("fill", "custom_cpu", "float"))
    write("b.cc", declaration() + paddle("fill", "mlu", "float") + paddle("fill", "npu", "float"))
    (finding,) = check_kernels(".").findings
    assert finding.message == "`fill` takes 3 parameters on custom_cpu, but 2 on mlu"


def test_a_baseline_that_names_the_other_backend_still_holds(write, cli):
    usual = paddle("fill", "mlu", "float")
    write("a.cc", declaration("int a, int b") + paddle("fill", "custom_cpu", "float"))
    write("b.cc", declaration() + usual + paddle("fill", "npu", "float"))
    entry = {"file": "b.cc", "code": "backends-differ", "text": usual.strip()}
    write("known.json", json.dumps({"version": 1, "findings": [entry]}))
    assert cli("scan", "check", ".", "--strict").status == 1
    assert cli("scan", "check", ".", "--strict", "--baseline", "known.json").status == 0
