"""Fuzz scan's dialects other than Paddle's, every view of what they read, and dialect files."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from harness import Target, main

from kernelwright import scan
from kernelwright.core.diagnostics import UsageError

SOURCES = [
    b"""namespace a { at::Tensor f(at::Tensor x, int64_t n) { return x; }
#define IMPL(n) m.impl(#n, torch::dispatch(c10::DispatchKey::CUDA, TORCH_FN((n<int, 2>))))
TORCH_LIBRARY(lib, m) { m.def("f(Tensor x, " "int n=1) -> Tensor", {tag}).def(torch::schema("g() -> ()"), &g);
#ifdef B
  IMPL(f); m.impl("h", torch::kCPU, [](int a) { return a; }); more(m);
#endif
}
STABLE_TORCH_LIBRARY_IMPL(lib, CUDA, m) { m.impl(TORCH_SELECTIVE_NAME("lib::f"), TORCH_BOX(&f)); } }
static auto r = torch::RegisterOperators("a::b", &b).op("a::c", options().kernel<decltype(c), &c>(Key::CPU));
""",
    b"""using Floats = TypeList<float, double>;
#if B
using Wide = mp_push_back<Floats, int64_t>;
#else
using Wide = ORT_OP_KERNEL_ARG_ENABLED_TYPE_LIST(kCpuExecutionProvider, kOnnxDomain, f, 1, Input, 0);
#endif
ORT_SPECIFY_OP_KERNEL_ARG_DEFAULT_TYPES(kCpuExecutionProvider, kOnnxDomain, f, 1, Input, 0, bool);
const std::vector<MLDataType>& All() {
  static auto t = BuildKernelDefConstraintsFromTypeList<Wide>(); return t; }
ONNX_CPU_OPERATOR_VERSIONED_TYPED_KERNEL(f, 1, 9, float, KernelDefBuilder().TypeConstraint("T", All())
  .TypeConstraint("I", {DataTypeImpl::GetType<std::map<int, float>>()}), F<float, 1>);
ONNX_OPERATOR_KERNEL_EX(f, kMSDomain, 9, kCpuExecutionProvider,
  (*Create()).TypeConstraint("T", DataTypeImpl::AllTensorAndSequenceTensorTypesIRv9()), F);
Fn table[] = { BuildKernelCreateInfo<void>,
#ifndef SMALL
  BuildKernelCreateInfo<ONNX_OPERATOR_KERNEL_CLASS_NAME(kCpuExecutionProvider, kMSDomain, 9, f)>,
#endif
};
""",
    b"""REGISTER_OP("A>f").Input("x: T").Attr("T: {float, half}").Output("y: T");
#define R(T) REGISTER_KERNEL_BUILDER(Name("f").Device(DEVICE_GPU).TypeConstraint<T>("T").Label("l"), F<D, T>);
#if GOOGLE_CUDA
TF_CALL_GPU_NUMBER_TYPES(R)
#endif
REGISTER_KERNEL_BUILDER(Name("fGrad").Device("GPU").TypeConstraint("T", {DT_HALF}).HostMemory("x"), G);
template <class T> __global__ void __launch_bounds__(1) f(T* x) {}
""",
    b"""template <typename T, typename C> void K(const C& c, int a);
#ifdef PADDLE_WITH_HIP
#define TYPES float
#else
#define TYPES float, phi::dtype::bfloat16
#endif
PD_REGISTER_KERNEL(f, GPU, ALL_LAYOUT, K, TYPES) {}
PD_REGISTER_KERNEL(f_grad, KPS, ALL_LAYOUT, K, float) {}
PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(f, STRIDED, K) {}
""",
]
DIALECT = b"""version = 1
name = "acme"
[macros.ACME]
arguments = ["name", "_", "function", "dtype", "dtypes..."]
backend = "GPU"
[dtypes]
"acme::f16" = "float16"
"""
MESSAGES = [
    b"The kernel with key (GPU, Undefined(AnyLayout), bfloat16) of kernel `f` is not registered.",
    b"Could not run 'lib::f' with arguments from the 'CUDA' backend.",
    b"'_OpNamespace' 'a' object has no attribute 'b'",
    b"Failed to find kernel for com.microsoft.f(1) (node:'n' ep:'CPUExecutionProvider'). "
    b"has the following type (tensor(float))",
]

SCRATCH = tempfile.TemporaryDirectory()
FILE = Path(SCRATCH.name, "k.cu")
FILE.write_bytes(b"".join(SOURCES))
WHOLE = scan.read_inventory(FILE, cache=False)


def views(data: bytes) -> None:
    FILE.write_bytes(data)
    inventory = scan.check_kernels(FILE, cache=False).inventory
    assert len(json.loads(scan.inventory_json(inventory))["kernels"]) == len(inventory.kernels)
    for view in (scan.inventory_table, scan.inventory_csv, scan.inventory_markdown):
        view(inventory)
    assert scan.inventory_html(inventory).count("</script>") == 2
    assert not scan.diff_inventories(inventory, inventory).changes
    difference = scan.diff_inventories(WHOLE, inventory)
    assert all([difference.text(), difference.markdown(), difference.json()])
    for kernel in inventory.kernels[:1]:
        for question in (scan.Question(kernel.name, "bfloat16"), scan.Question(kernel.name, "", "CPU", 3)):
            with suppress(UsageError):  # The name may be that of several operators.
                assert scan.explain_kernel(FILE, question, define=["B"] * (len(data) % 2), cache=False).text()


def dialect(data: bytes) -> None:
    (path := FILE.with_suffix(".toml")).write_bytes(data)
    FILE.write_bytes(b'ACME("f", 0, &f<1, 2>, acme::f16, int); ACME(g); ACME(,,,);')
    scan.inventory_json(scan.read_inventory(FILE, dialects=[path], cache=False))


def message(data: bytes) -> None:
    try:
        assert scan.read_question(data.decode(errors="surrogateescape")).name
    except UsageError:
        pass


if __name__ == "__main__":
    main(
        {
            "views": Target(views, SOURCES),
            "dialect": Target(dialect, [DIALECT]),
            "message": Target(message, MESSAGES),
        }
    )
