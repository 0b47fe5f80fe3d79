import io
import json

import pytest
from support.scan_views import declaration, onnx, paddle, provider

from kernelwright.scan import Question, explain_kernel, read_question

CONV = f"""{declaration()}#ifdef PADDLE_WITH_HIP
{paddle("conv", "GPU", "float")}#elif CUDNN_VERSION_MIN(8, 1, 0)
{paddle("conv", "GPU", "float", "phi::bfloat16")}#else
{paddle("conv", "GPU", "float")}#endif
"""


def verdict(question, **options):
    (found,) = explain_kernel(".", question, **options).verdicts
    return found.status, [(note.span and note.span.line, note.message) for note in found.notes]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "RuntimeError: (NotFound) The kernel with key (GPU, Undefined(AnyLayout), bfloat16) of kernel\n"
            "`conv2d` is not registered. Selected wrong DataType `bfloat16`.",
            ("conv2d", "bfloat16", "GPU", None),
        ),
        ("(NotFound) The kernel `warp` is not registered.", ("warp", "", "", None)),
        (
            "Could not run 'lib::f.out' with arguments from the 'CUDA' backend. This",
            ("lib::f.out", "", "CUDA", None),
        ),
        (
            "NotImplementedError: lib::f: attempted to run this operator with Meta tensors",
            ("lib::f", "", "Meta", None),
        ),
        ("AttributeError: '_OpNamespace' 'lib' object has no attribute 'f'", ("lib::f", "", "", None)),
        ("RuntimeError: operator lib::f does not exist", ("lib::f", "", "", None)),
        ("9 : NOT_IMPLEMENTED : Could not find an implementation for Relu(14) node", ("Relu", "", "", 14)),
        (
            "Failed to find kernel for com.microsoft.Gelu(1) (node:'n' ep:'CUDAExecutionProvider'). "
            "This op has been implemented only for (tensor(float),), "
            "but the node in the model has the following type (tensor(double))",
            ("com.microsoft::Gelu", "float64", "CUDA", 1),
        ),
        (
            "No OpKernel was registered to support Op 'A>B' with these attrs: [T=DT_HALF]",
            ("A>B", "float16", "", None),
        ),
    ],
)
def test_error_messages_are_understood(message, expected):
    assert read_question(message)[:4] == expected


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
        [(2, "to change that, register it for CUDA as this does for CPU")],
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
