import pytest
from support.scan_views import onnx, provider

from kernelwright.scan import Profile, read_inventory


def kernel_with(expression):
    return f'ONNX_CPU_OPERATOR_KERNEL(Op, 1, KernelDefBuilder().TypeConstraint("T", {expression}), Op);\n'


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("ONNX_CPU_OPERATOR_KERNEL(A, 3, B, C)", ("", "CPU", 3, None, [])),
        ("ONNX_CPU_OPERATOR_VERSIONED_ML_KERNEL(A, 1, 2, B, C)", ("ai.onnx.ml", "CPU", 1, 2, [])),
        (
            "ONNX_CPU_OPERATOR_TYPED_MS_KERNEL(A, 1, float, B, C)",
            ("com.microsoft", "CPU", 1, None, ["float"]),
        ),
        (
            "ONNX_OPERATOR_KERNEL_EX(A, kMine, 7, kCudaExecutionProvider, B, C)",
            ("kMine", "CUDA", 7, None, []),
        ),
        (
            "ONNX_OPERATOR_VERSIONED_TWO_TYPED_KERNEL_EX(A, kOnnxDomain, 4, 5, x, y, "
            "kJsExecutionProvider, B, C)",
            ("", "Js", 4, 5, ["x", "y"]),
        ),
    ],
)
def test_forms_of_definition(write, call, expected):
    write("a.cc", call)
    (kernel,) = read_inventory(".").kernels
    facts = kernel.facts
    assert (kernel.scope, kernel.backend, facts["since"], facts["until"], facts["type_tags"]) == expected
    assert (kernel.name, kernel.function, facts["listed"]) == ("A", "C", None)


@pytest.mark.parametrize(
    ("expression", "types"),
    [
        (
            "{DataTypeImpl::GetTensorType<float>(), DataTypeImpl::GetTensorType<MLFloat16>()}",
            "float32 float16",
        ),
        ("std::vector<MLDataType>{DataTypeImpl::GetSequenceTensorType<std::string>()}", "seq(string)"),
        ("BuildKernelDefConstraints<int32_t, BFloat16>()", "int32 bfloat16"),
        ("BuildKernelDefConstraintsFromTypeList<lists::Wide>()", "float32 float64 int64"),
        ("BuildKernelDefSparseConstraintsFromTypeList<Floats>()", "sparse(float32) sparse(float64)"),
        ("BuildKernelDefConstraintsFromTypeList<Enabled>()", "bool int8"),
        ("Supported()", "float32 float64"),
        ("DataTypeImpl::GetTensorType<Mask>()", "uint32"),
        ("DataTypeImpl::AllIEEEFloatTensorTypes()", "float32 float64 float16"),
        ("DataTypeImpl::GetType<std::vector<std::map<std::int64_t, float>>>()", "seq(map(int64,float32))"),
    ],
)
def test_type_constraints_are_followed_through_the_tree(write, expression, types):
    write(
        "lists.h",
        "using Floats = TypeList<float, double>;\nusing Mask = uint32_t;\n// using Wide = TypeList<bool>;\n"
        "namespace lists { using Wide = boost::mp11::mp_push_back<Floats, int64_t>; }\n"
        "const std::vector<MLDataType>& Supported();\n",
    )
    write(
        "lists.cc",
        '#include "lists.h"\nconst std::vector<MLDataType>& Supported() {\n'
        "  static const std::vector<MLDataType> all = BuildKernelDefConstraintsFromTypeList<Floats>();\n"
        "  return all;\n}\n",
    )
    argument = "kCpuExecutionProvider, kOnnxDomain, Op, Input, 0"
    write(
        "op.cc",
        f'#include "lists.h"\nORT_SPECIFY_OP_KERNEL_ARG_DEFAULT_TYPES_ALL_OPSETS({argument}, bool, int8_t);\n'
        f"using Enabled = ORT_OP_KERNEL_ARG_ENABLED_TYPE_LIST_ALL_OPSETS({argument});\n"
        + kernel_with(expression),
    )
    inventory = read_inventory(".")
    assert [kernel.facts["constraints"] for kernel in inventory.kernels] == [{"T": types.split()}]
    assert not inventory.diagnostics


def test_a_list_under_a_condition_gives_variants_and_an_edit_of_it_is_seen(write):
    lists = "#ifdef WIDE\nusing L = TypeList<float, double>;\n#else\nusing L = TypeList<{}>;\n#endif\n"
    write("op.cc", '#include "lists.h"\n' + kernel_with("BuildKernelDefConstraintsFromTypeList<L>()"))
    for narrow in ("bool", "int8"):
        write("lists.h", lists.format(narrow))
        found = {kernel.when: kernel.dtypes for kernel in read_inventory(".").kernels}
        assert found == {"defined(WIDE)": ("float32", "float64"), "!defined(WIDE)": (narrow,)}


def test_float8_follows_the_build(write):
    write("op.cc", kernel_with("DataTypeImpl::AllTensorTypesIRv9()"))

    def has_float8(**options):
        return {
            kernel.when: "float8_e5m2" in kernel.dtypes for kernel in read_inventory(".", **options).kernels
        }

    assert has_float8() == {"defined(DISABLE_FLOAT8_TYPES)": False, "!defined(DISABLE_FLOAT8_TYPES)": True}
    assert has_float8(profile=Profile()) == {"": True}
    assert has_float8(define=["DISABLE_FLOAT8_TYPES"]) == {"": False}


@pytest.mark.parametrize("expression", ["Elsewhere()", "boost::mp11::mp_remove<TypeList<float>, float>"])
def test_types_that_cannot_be_told_are_kept_and_reported(write, expression):
    write("op.cc", kernel_with(expression))
    inventory = read_inventory(".")
    assert "float32" not in inventory.kernels[0].dtypes
    assert [fault.code for fault in inventory.diagnostics] == ["unknown-dtype"]


def test_lists_that_refer_to_each_other_end(write):
    doubling = "".join(
        f"using L{i + 1} = mp_append<L{i}, mp_unique<L{i}>, M{i}>; using M{i} = L{i};\n" for i in range(25)
    )
    write("deep.cc", f"using L0 = TypeList<float>;\n{doubling}{kernel_with('L25')}")
    write("loop.cc", f"using A = B; using B = A;\n{kernel_with('A')}")
    body = "() {" * 3000
    write("self.cc", f"const std::vector<MLDataType>& All() {{ All{body}\n{kernel_with('All()')}")
    inventory = read_inventory(".")
    assert [kernel.dtypes for kernel in inventory.kernels] == [("float32",)]
    assert [(fault.code, fault.span.file) for fault in inventory.diagnostics] == [
        ("limit-exceeded", "loop.cc"),
        ("limit-exceeded", "self.cc"),
    ]


def test_dtypes_are_those_of_the_main_parameter(write):
    result = '.TypeConstraint("T1", DataTypeImpl::GetTensorType<bool>())'
    write("op.cc", provider([onnx("Equal", 13, None, "float", constraints=result)]))
    (kernel,) = read_inventory(".").kernels
    assert (kernel.dtypes, kernel.facts["constraints"]) == (("float32",), {"T": ["float32"], "T1": ["bool"]})


def test_a_kernel_is_listed_only_by_its_own_entry(write):
    listed, guarded, forgotten = (onnx("Op", 16, 19, dtype) for dtype in ("float", "int8_t", "double"))
    guarded = guarded[0], f"#ifdef SMALL\n{guarded[1]}#endif\n// {forgotten[1]}"
    write("op.cc", provider([listed, guarded], [forgotten]))
    found = [
        (kernel.facts["listed"], kernel.facts.get("listed_when")) for kernel in read_inventory(".").kernels
    ]
    assert found == [(True, None), (True, "defined(SMALL)"), (False, None)]


def test_a_table_lists_the_class_of_its_own_namespace(write):
    kernel = onnx("Op", 1, None, "float")
    write("contrib.cc", f"namespace ort::contrib {{\n{provider([kernel])}}}")
    write("core.cc", f"namespace ort {{\n{kernel[0]}}}")
    assert [kernel.facts["listed"] for kernel in read_inventory(".").kernels] == [True, False]


@pytest.mark.parametrize(
    "call", ["ONNX_CPU_OPERATOR_KERNEL(A, 1)", "ONNX_CPU_OPERATOR_KERNEL(A, kSince, B, C)"]
)
def test_a_malformed_definition_is_an_error_at_its_line(write, call):
    write("op.cc", f"\n{call};\n{kernel_with('BuildKernelDefConstraints<float>()')}")
    inventory = read_inventory(".")
    assert [(fault.severity, fault.span.line) for fault in inventory.diagnostics] == [("error", 2)]
    assert len(inventory.kernels) == 1


def test_a_chain_may_break_after_its_dot_and_a_list_may_be_auto(write):
    write(
        "op.cc",
        "static const auto kTypes = BuildKernelDefConstraints<float, int>();\n"
        'ONNX_CPU_OPERATOR_KERNEL(A, 1, KernelDefBuilder().\n  TypeConstraint("T", kTypes), A);\n',
    )
    assert [kernel.dtypes for kernel in read_inventory(".").kernels] == [("float32", "int32")]
