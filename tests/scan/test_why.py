import io
import json

import pytest
from support.scan_views import declaration, onnx, paddle, provider

from kernelwright.core.diagnostics import InputError
from kernelwright.scan import Question, explain_kernel

CONV = f"""{declaration()}#ifdef PADDLE_WITH_HIP
{paddle("conv", "GPU", "float")}#elif CUDNN_VERSION_MIN(8, 1, 0)
{paddle("conv", "GPU", "float", "phi::bfloat16")}#else
{paddle("conv", "GPU", "float")}#endif
"""


def verdict(question, **options):
    (found,) = explain_kernel(".", question, **options).verdicts
    return found.status, [(note.span and note.span.line, note.message) for note in found.notes]


def test_all_builds_get_the_conditions_and_a_line_for_each_that_lacks_it(write):
    write("k.cu", CONV)
    assert verdict(Question("conv", "bfloat16")) == (
        "conditional",
        [
            (6, "this registers it"),
            (3, "only if this condition is false"),
            (5, "only if this condition is true"),
            (4, "to change that, add bfloat16 beside this (for `defined(PADDLE_WITH_HIP)`)"),
            (
                8,
                "to change that, add bfloat16 beside this "
                "(for `CUDNN_VERSION < 8100 && !defined(PADDLE_WITH_HIP)`)",
            ),
        ],
    )


@pytest.mark.parametrize(
    ("build", "guard", "line"),
    [
        ({"profile": "rocm"}, (3, "this condition is true, which hides it"), 4),
        ({"define": ["CUDNN_VERSION=7600"]}, (5, "this condition is false, which hides it"), 8),
    ],
)
def test_one_build_gets_the_one_directive_that_hides_it(write, build, guard, line):
    write("k.cu", CONV)
    notes = [(6, "this registers it"), guard, (line, "to change that, add bfloat16 beside this")]
    assert verdict(Question("conv", "bf16"), **build) == ("hidden", notes)
    assert verdict(Question("conv", "bf16"), profile="cuda") == ("registered", [(6, "here")])


def test_a_folder_that_the_profile_leaves_out(write):
    write("gpu/k.cu", CONV)
    assert (None, "the profile `cpu` leaves out the folder `gpu`") in verdict("conv", profile="cpu")[1]


def test_a_condition_among_the_arguments(write):
    write(
        "k.cc",
        declaration() + "PD_REGISTER_KERNEL(a, CPU, ALL_LAYOUT, K,\n#if WIDE\ndouble,\n#endif\nfloat) {}",
    )
    assert verdict(Question("a", "float64"), define=["WIDE=0"])[1][1:] == [
        (4, "this condition is false, which hides it"),
        (7, "to change that, add float64 beside this"),
    ]


def test_dtypes_in_a_macro_of_a_header(write):
    write(
        "types.h",
        "#pragma once\n#ifdef WIDE\n#define TYPES float, double\n#else\n#define TYPES float\n#endif\n",
    )
    write("k.cc", '#include "types.h"\n' + declaration() + paddle("a", "CPU", "TYPES"))
    (found,) = explain_kernel(".", Question("a", "float64"), define=["OTHER"]).verdicts
    assert [note.span[:2] for note in found.notes] == [("k.cc", 4), ("types.h", 2), ("types.h", 5)]
    assert found.notes[-1].message.endswith("each use of this macro then gains it")


def test_onnx_runtime_opsets_and_tables(write):
    write(
        "k.cc",
        provider(
            [onnx("Op", 16, 19, "float"), onnx("Op", 20, None, "float")], [onnx("Op", 16, 19, "double")]
        ),
    )
    status, notes = verdict(Question("Op", "float64", opset=16))
    assert (status, [line for line, _ in notes]) == ("unlisted", [3, 5])
    assert onnx("Op", 16, 19, "double")[1].rstrip(",\n") in notes[1][1]
    # An error names the version at which the operator changed, and an older open range does not serve that.
    assert verdict("Could not find an implementation for Op(22) node")[0] == "missing"
    assert verdict(Question("Op", opset=22, is_model_opset=True))[0] == "registered"


def test_a_kernel_that_the_build_generates_is_not_called_missing(write):
    kernel = onnx("Op", 1, None, "float")
    write("k.cc", provider([kernel, ("", kernel[1].replace("kCpu", "kRocm"))]))
    assert verdict(Question("Op", backend="rocm"))[0] == "undefined"
    assert verdict(Question("Op", backend="cuda"))[0] == "missing"


def test_a_name_in_several_namespaces(write, cli):
    contrib = "ONNX_CPU_OPERATOR_MS_KERNEL(Gelu, 1, B, C);\n"
    write(
        "k.cc",
        onnx("Gelu", 20, None, "float")[0] + contrib + 'TORCH_LIBRARY(a, m) { m.def("f"); m.def("b::f"); }',
    )
    assert explain_kernel(".", "Gelu").question.name == "Gelu"
    assert (
        explain_kernel(".", "Could not find an implementation for Gelu(1)").question.name
        == "com.microsoft::Gelu"
    )
    assert "may be any of a::f, b::f" in cli("scan", "why", ".", "f").err


def test_a_registration_is_not_the_whole_answer_on_xpu(write):
    write("k.cc", declaration() + paddle("a", "XPU", "float"))
    assert "op_list" in verdict(Question("a", "float32"))[1][-1][1]


def test_pytorch_keys(write):
    write(
        "k.cc",
        'TORCH_LIBRARY(lib, m) { m.def("a() -> ()"); m.def("b() -> ()"); m.def("c", c); }\n'
        'TORCH_LIBRARY_IMPL(lib, CPU, m) { m.impl("a", a); }',
    )
    error = "Could not run 'lib::{}' with arguments from the 'CUDA' backend.".format
    assert verdict(error("a")) == (
        "missing",
        [
            (2, "to change that, register it for CUDA as this does for CPU"),
            (None, "what Python registers with `torch.library` is not read"),
        ],
    )
    assert "only its schema" in verdict(error("b"))[1][0][1]
    assert verdict(error("c"))[0] == "registered"


def test_the_command_reads_a_pasted_error(miniblas, cli, monkeypatch):
    message = b"The kernel with key (GPU, NCHW, bfloat16) of kernel `axpy` is not registered."
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(message)))
    result = cli("scan", "why", "kernels", "-", "--profile", "rocm")
    assert result.out.startswith(
        "`axpy` for bfloat16 on GPU is not in this build; it needs `defined(PADDLE_WITH_CUDA)`"
    )
    answer = json.loads(cli("scan", "why", "kernels", "axpy", "half", "--format", "json").out)
    assert [(each["backend"], each["status"]) for each in answer["verdicts"]] == [
        ("CPU", "missing"),
        ("GPU", "registered"),
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["axpi"], 1, "did you mean `axpy`"),
        (["axpy", "flot32"], 2, "did you mean `float32`"),
        (["axpy", "--backend", "GPUU"], 0, "did you mean `GPU`"),
        (["some other error"], 2, "give a kernel's name"),
        (["\"axpy_cpu\" not implemented for 'Half'"], 2, "AT_DISPATCH"),
    ],
)
def test_questions_that_have_no_answer(miniblas, cli, arguments, status, message):
    result = cli("scan", "why", "kernels", *arguments)
    assert result.status == status
    assert message in result.out + result.err


@pytest.mark.parametrize(
    ("source", "backend", "status"),
    [
        ("PD_REGISTER_KERNEL(a, GPU, ALL_LAYOUT, K, float) {}", "cuda", "registered"),
        ('TORCH_LIBRARY_IMPL(lib, CUDA, m) { m.impl("a", f); }', "gpu", "registered"),
        ('REGISTER_KERNEL_BUILDER(Name("a").Device(DEVICE_DEFAULT), K);', "gpu", "registered"),
        ('REGISTER_KERNEL_BUILDER(Name("a").Device(DEVICE_GPU), K);', "cpu", "missing"),
    ],
)
def test_a_backend_is_found_under_the_framework_s_own_name(write, source, backend, status):
    write("a.cc", source)
    answer = explain_kernel(".", Question("a", backend=backend))
    assert [verdict.status for verdict in answer.verdicts] == [status]


def statuses(question, **options):
    return [(each.backend, each.status) for each in explain_kernel(".", question, **options).verdicts]


def key_error(name, backend, dtype):
    return f"The kernel with key ({backend}, NCHW, {dtype}) of kernel `{name}` is not registered."


def test_paddle_tries_gpudnn_and_then_gpu(write):
    write(
        "k.cu", CONV.replace("GPU", "GPUDNN") + paddle("conv", "GPU", "float") + paddle("a", "GPU", "float")
    )
    assert statuses(key_error("conv", "GPU", "bfloat16"), profile="rocm") == [
        ("GPUDNN", "hidden"),
        ("GPU", "missing"),
    ]
    assert statuses(Question("a", "float32", "gpudnn")) == [("GPU", "registered")]


def test_a_custom_kernel_serves_a_plugin_s_device(write):
    write("k.cc", paddle("a", "Custom", "float") + paddle("a", "mlu", "int") + paddle("b", "CPU", "float"))
    assert statuses(Question("a", "float32", "npu")) == [("Custom", "registered")]
    assert statuses(Question("a", "int32", "MLU")) == [("mlu", "registered"), ("Custom", "missing")]
    assert statuses(Question("a", "float32", "xpu")) == [("XPU", "missing")]
    assert statuses(Question("b", "float32", "npu")) == [("npu", "missing")]


def test_a_view_does_not_explain_an_error_and_is_not_the_line_to_change(write):
    write("k.cc", paddle("a", "CPU", "float") + "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(a, STRIDED, V) {}")
    assert "only as a view" in verdict(Question("a", "int8"))[1][-1][1]
    assert verdict(key_error("a", "CPU", "int8")) == (
        "missing",
        [(1, "to change that, add int8 beside this")],
    )
    assert verdict(Question("a", "uint16"))[1] == [(1, "to change that, add uint16 beside this")]


def test_no_dtype_can_be_added_to_a_macro_for_all(write):
    write("k.cc", "PD_REGISTER_KERNEL_FOR_ALL_DTYPE(a, CPU, ALL_LAYOUT, K) {}")
    assert "register uint16 apart" in verdict(Question("a", "uint16"))[1][0][1]


def test_an_old_operator_s_name_leads_to_its_kernel(write):
    write(
        "paddle/phi/ops/yaml/op_compat.yaml",
        "- op : add_n (sum)\n- op : sum (reduce_sum)\n  backward : sum_grad (reduce_sum_grad)\n"
        "- op : matmul (matmul_v2)\n- op : sgd_ (sgd)\n",
    )
    names = ["add_n", "sum", "sum_grad", "matmul", "sgd"]
    write("paddle/phi/kernels/k.cc", "".join(paddle(name, "CPU", "float") for name in names))
    error = "There are no kernels which are registered in the {} operator.".format

    def kernel(question):
        return explain_kernel("paddle/phi/kernels", question).question.name

    assert [kernel(error(name)) for name in ("sum", "reduce_sum_grad", "sgd")] == ["add_n", "sum_grad", "sgd"]
    assert [kernel("sum"), kernel("reduce_sum")] == ["sum", "sum"]
    with pytest.raises(InputError) as failure:
        kernel(error("matmul"))
    assert "serves the operator `matmul_v2`" in failure.value.diagnostics[-1].help


def test_an_error_for_what_the_source_has_is_accounted_for(write):
    write(
        "k.cc",
        paddle("a", "CPU", "float")
        + provider([onnx("Op", 7, None, "float")])
        + 'REGISTER_KERNEL_BUILDER(Name("X>Bag").Device(DEVICE_CPU)'
        '.TypeConstraint<float>("T").TypeConstraint<int>("I"), K);',
    )
    assert "built from other sources" in verdict(key_error("a", "CPU", "float32"))[1][-1][1]
    assert "names no dtype" in verdict("Could not find an implementation for Op(7) node")[1][-1][1]
    notes = verdict(
        "No OpKernel was registered to support Op 'X>Bag' with these attrs: [I=DT_INT8, T=DT_FLOAT]"
    )[1]
    assert notes[0][1] == "here; I must be int32"
    assert "another parameter" in notes[1][1]
    assert explain_kernel(".", "Bag").question.name == "X>Bag"


def test_another_provider_shows_that_the_operator_has_changed(write):
    on_cuda = "ONNX_OPERATOR_KERNEL_EX(Op, kOnnxDomain, 18, kCudaExecutionProvider, B, C);\n"
    write("k.cc", on_cuda + provider([onnx("Op", 18, 18, "float"), onnx("Op", 19, None, "float")]))
    assert verdict(Question("Op", "", "cuda", 18, True))[0] == "registered"
    assert verdict(Question("Op", "", "cuda", 20, True)) == (
        "missing",
        [(1, "to change that, register version 19 of the operator as this does")],
    )


def test_only_an_entry_of_that_dtype_and_opset_may_be_generated(write):
    kernels = [onnx("Op", 7, 12, "int32_t"), onnx("Op", 13, None, "MLFloat16")]
    write("k.cc", provider([*kernels, *(("", entry.replace("kCpu", "kRocm")) for _, entry in kernels)]))
    assert verdict(Question("Op", "float16", "rocm")) == (
        "undefined",
        [(7, "the build may generate the definition")],
    )
    assert statuses(Question("Op", "int32", "rocm", 11)) == [("ROCM", "undefined")]
    assert statuses(Question("Op", "int32", "rocm", 13)) == [("ROCM", "missing")]


def test_a_new_typed_kernel_needs_one_line_and_an_entry(write):
    wide, narrow = onnx("Op", 14, None, "float"), onnx("Op", 14, None, "MLFloat16")
    write("k.cc", provider([wide, (f"#ifdef ARM\n{narrow[0]}#endif\n", narrow[1])]))
    assert [message for _, message in verdict(Question("Op", "int64"))[1]] == [
        "to change that, add int64 beside this",
        "and list the new kernel beside this entry",
    ]


def test_only_warnings_that_may_hide_the_answer_are_shown(write, cli):
    write("k.cc", paddle("a", "CPU", "float") + paddle("b", "CPU", "Odd"))
    assert cli("scan", "why", ".", "a", "int8", "--format", "json").err == ""
    assert "unknown-dtype" in cli("scan", "why", ".", "b", "int8").err


def test_the_command_leads_to_the_function_that_decides_the_dtypes(write, cli):
    write("k.cc", 'void f(Tensor x) {}\nTORCH_LIBRARY_IMPL(lib, CPU, m) { m.impl("a", f); }')
    assert "k.cc:1:6: note: a registration like this" in cli("scan", "why", ".", "a", "half").out


def test_a_kps_kernel_counts_where_it_runs(write):
    on_xpu, on_gpu = paddle("a", "KPS", "float"), paddle("a", "KPS", "float", "int")
    write("k.cu", f"#ifdef PADDLE_WITH_XPU_KP\n{on_xpu}#else\n{on_gpu}#endif\n" + paddle("b", "KPS", "int"))
    assert statuses(Question("a", "int32")) == [("GPU", "registered"), ("KPS", "missing")]
    assert statuses(Question("b", "int32", "kps")) == [("GPU", "registered")]
    assert verdict(Question("a", "int8", "gpu"))[1] == [(4, "to change that, add int8 beside this")]


def test_an_error_that_names_no_provider_is_answered_for_the_cpu_too(write):
    write("k.cc", "ONNX_OPERATOR_KERNEL_EX(Op, kOnnxDomain, 18, kCudaExecutionProvider, B, C);")
    assert statuses("Failed to find kernel for Op(18) (node a).") == [
        ("CPU", "missing"),
        ("CUDA", "registered"),
    ]
    assert verdict(Question("Op", "", "cuda", 9, True))[1] == [(None, "no provider has it before opset 18")]


def test_a_build_without_the_backend_still_gets_the_line_to_change(write):
    write("xpu/k.cc", paddle("a", "XPU", "float"))
    assert verdict(Question("a", "int8"), profile="cuda")[1] == [(1, "to change that, add int8 beside this")]
