import pytest

from kernelwright.scan import read_inventory

SOURCE = """
#define KERNEL(name, T) __global__ void name##_##T(T* x) {}
__global__ void declared(int);
// __global__ void commented() {}
const char* text = "__global__ void quoted() {}";
extern "C" __global__ void __launch_bounds__(256, 2) plain(const float* __restrict__ x, int n = 1) {}
namespace blas { namespace {
template <typename T, int N> static __launch_bounds__(N) __global__
void tiled(T* x) { if (x) {} }
}}
__device__ void helper() {}
#ifdef __HIPCC__
KERNEL(fill, float)
#endif
template __global__ void blas::tiled<float, 2>(float*);
"""


def test_only_definitions_are_kernels(write):
    write("k.hip", SOURCE)
    inventory = read_inventory(".")
    assert [(k.scope, k.name, k.line, k.when, [p.name for p in k.params]) for k in inventory.kernels] == [
        ("", "plain", 6, "", ["x", "n"]),
        ("blas", "tiled", 9, "", ["x"]),
        ("", "fill_float", 13, "defined(__HIPCC__)", ["x"]),
    ]
    assert not inventory.diagnostics


def test_an_attribute_with_arguments_is_not_the_name(write):
    write("k.cu", '__global__ [[deprecated("use new")]] void old(int n) {}\n')
    assert [(k.name, len(k.params)) for k in read_inventory(".").kernels] == [("old", 1)]


@pytest.mark.parametrize(
    "head",
    [
        "__global__ void __launch_bounds__((N < 32 ? N : 32) * 4, 2) k(int n)",
        "__global__ __launch_bounds__(1 << N) __cluster_dims__(N <= 2 ? 1 : 2) void k(int n)",
        "template <class T, int N = (8 > 4)> __global__ void __launch_bounds__(Tile<T>::a[0]) k(int n)",
        "__global__ std::enable_if_t<(sizeof(long) < 9)> k(int n)",
        "__global__ void (k)(int n)",
    ],
)
def test_what_stands_around_the_name_does_not_hide_it(write, head):
    write("k.cu", head + " {}\n")
    assert [(k.name, [p.name for p in k.params]) for k in read_inventory(".").kernels] == [("k", ["n"])]
