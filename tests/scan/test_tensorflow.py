from kernelwright.scan import read_inventory

REGISTER = '#define R(T) REGISTER_KERNEL_BUILDER(Name("Op").Device({}).TypeConstraint<T>("T"), Op<Dev, T>);\n'


def test_a_macro_is_passed_to_type_lists_and_then_defined_anew(write):
    write(
        "op.cc",
        f"{REGISTER.format('DEVICE_CPU')}TF_CALL_FLOAT_TYPES(R)\n#undef R\n#if GOOGLE_CUDA\n"
        f"{REGISTER.format('::tensorflow::DEVICE_GPU')}TF_CALL_half(R);\nTF_CALL_string(R);\n#endif\n",
    )
    inventory = read_inventory(".")
    assert [(k.backend, *k.dtypes, k.when, k.line) for k in inventory.kernels] == [
        *(("CPU", dtype, "", 2) for dtype in ("float16", "bfloat16", "float32", "float64")),
        ("GPU", "float16", "GOOGLE_CUDA", 6),
        ("GPU", "string", "GOOGLE_CUDA", 7),
    ]
    assert inventory.kernels[2].function == "Op<Dev,float>"
    assert not inventory.diagnostics


def test_the_type_lists_of_the_tree_come_before_the_built_in_ones(write):
    write("register_types.h", "#define TF_CALL_GPU_NUMBER_TYPES(m) m(float)\n")
    write(
        "op.cc", f'#include "register_types.h"\n{REGISTER.format("DEVICE_GPU")}TF_CALL_GPU_NUMBER_TYPES(R)\n'
    )
    assert [kernel.dtypes for kernel in read_inventory(".").kernels] == [("float32",)]


def test_the_whole_builder_and_the_schema_are_kept(write):
    write(
        "kernel.cc",
        'REGISTER_KERNEL_BUILDER(Name("Op").Device("TPU").TypeConstraint<int64_t>("Tidx").HostMemory("axis")\n'
        '  .TypeConstraint("T", {DT_HALF, DT_FLOAT}).Label("fast").Priority(2), Op);',
    )
    write(
        "ops.cc",
        'REGISTER_OP("Op").Input("x: T").Attr("T: type").Output("y: T")\n.Shape([](C* c) { f(); });',
    )
    (kernel,) = read_inventory(".").kernels
    assert (kernel.backend, kernel.dtypes) == ("TPU", ("float16", "float32"))
    assert kernel.facts == {
        "macro": "REGISTER_KERNEL_BUILDER",
        "constraints": {"Tidx": ["int64"], "T": ["float16", "float32"]},
        "host_memory": ["axis"],
        "label": "fast",
        "priority": "2",
        "schema": "Op(x: T, *, T: type) -> (y: T)",
    }


def test_faults_are_reported_at_their_lines(write):
    write(
        "op.cc",
        f"{REGISTER.format('DEVICE_CPU')}R(Posit)\nREGISTER_KERNEL_BUILDER(builder, Op);\nREGISTER_OP(a, b);",
    )
    inventory = read_inventory(".")
    assert [kernel.dtypes for kernel in inventory.kernels] == [("Posit",)]
    assert [(each.code, each.span.line) for each in inventory.diagnostics] == [
        ("unknown-dtype", 2),
        ("syntax-error", 3),
    ]


def test_constants_parentheses_and_enumerators(write):
    write(
        "op.cc",
        'constexpr char kName[] = "Real";\n'
        'REGISTER_KERNEL_BUILDER((Name(kName).TypeConstraint("T", {DT_FLOAT, DT_HALF,})), K);\n'
        'REGISTER_KERNEL_BUILDER(Name(A::kName).TypeConstraint("T", DataTypeToEnum<int>::v()), K);\n',
    )
    inventory = read_inventory(".")
    found = [(kernel.name, *kernel.dtypes) for kernel in inventory.kernels]
    assert found == [("Real", "float32", "float16"), ("A::kName", "int32")]
    assert not inventory.diagnostics
