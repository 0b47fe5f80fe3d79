import pytest
from support.cxx import preprocessor

from kernelwright.cxx.declarations import read_function_head, read_params
from kernelwright.cxx.functions import FunctionReader


@pytest.mark.parametrize(
    ("text", "param"),
    [
        ("const DenseTensor &x", ("x", "const DenseTensor&", "")),
        ("const DenseTensor& x UNUSED", ("x", "const DenseTensor&", "")),
        ("int axis UNUSED", ("axis", "int", "")),
        ("const T N", ("N", "const T", "")),
        ("unsigned int N", ("N", "unsigned int", "")),
        ("unsigned int", ("", "unsigned int", "")),
        ("const Tensor", ("", "const Tensor", "")),
        ("phi::Place", ("", "phi::Place", "")),
        ("T* const", ("", "T* const", "")),
        ("const T* __restrict__ in", ("in", "const T* __restrict__", "")),
        ("[[maybe_unused]] int a __attribute__((unused))", ("a", "int", "")),
        ("float grid[3][N]", ("grid", "float[3][N]", "")),
        ("void (*hook)(int, int)", ("hook", "void(*)(int, int)", "")),
        ("std::function<void(int, int)> hook", ("hook", "std::function<void(int, int)>", "")),
        ("std::map<int, std::pair<A, B>> m = {}", ("m", "std::map<int, std::pair<A, B>>", "{}")),
        ('const char* s = "a, (b"', ("s", "const char*", '"a, (b"')),
        ("int n = 1 << 4", ("n", "int", "1 << 4")),
        ("bool b = N > 4", ("b", "bool", "N > 4")),
        ("Args&&... rest", ("rest", "Args&&...", "")),
    ],
)
def test_parameters(text, param):
    assert read_params(f"int first,\n {text}, int last")[1:] == (param, ("last", "int", ""))


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ('extern "C" __global__ void __launch_bounds__(256, f(2)) k(int a)', "k"),
        ("template <int N = sizeof(T), typename = enable_if_t<(N > 1)>> void k(int a)", "k"),
        ("template <> void k<std::pair<A, B>>(int a)", "k"),
        ("template <class T> std::enable_if_t<is(T)> ns::k(int a) noexcept(true)", "ns::k"),
        ("__global__ LAUNCH_BOUNDS(32) void k(int a) LOCKS(m)", "k"),
        ("static void FFT(int a)", "FFT"),
        ("__attribute__((cold)) auto k(int a) -> decltype(a)", "k"),
        ("template void k<float>(int a)", None),
        ("int k = f(a)", None),
        ("REGISTER(a)", None),
        ("static_assert(a)", None),
        ("void (*k)(int a)", None),
        ("struct K : Base<f(1)>", None),
    ],
)
def test_the_name_of_a_function(head, name):
    found = read_function_head(head)
    assert (found and (found.name, found.params)) == (name and (name, (("a", "int", ""),)))


def functions(text):
    found = FunctionReader(preprocessor(text), "main.cc").all()
    return [(each.name, [param.name for param in each.params], each.line, each.when) for each in found]


def test_namespaces_are_followed_and_bodies_skipped():
    text = """namespace a::b { inline namespace v1 { namespace { extern "C" {
        void f(int x = {}) { if (x) { void local(); } char c = '}'; } // }
    }}}
    struct S { void method(); };
    void g(); }
    namespace alias = a::b;
    void h(void);"""
    assert functions(text) == [("a::b::f", ["x"], 2, ""), ("a::b::g", [], 5, ""), ("h", [], 7, "")]


def test_branches_may_each_open_the_same_brace():
    text = (
        "namespace n {\n#ifdef A\nvoid f(int a) {\n#else\nvoid f(int b) {\n#endif\n}\nvoid g();\n}\nvoid h();"
    )
    assert functions(text) == [
        ("n::f", ["a"], 3, "defined(A)"),
        ("n::f", ["b"], 5, "!defined(A)"),
        ("n::g", [], 8, ""),
        ("h", [], 10, ""),
    ]


def test_a_condition_among_the_parameters_gives_variants():
    text = "void f(int a,\n#ifdef A\n int b,\n#endif\n int c);\n#if 0\n{ it's\n#endif\nvoid g();"
    assert functions(text) == [
        ("f", ["a", "b", "c"], 1, "defined(A)"),
        ("f", ["a", "c"], 1, "!defined(A)"),
        ("g", [], 9, ""),
    ]


@pytest.mark.parametrize("broken", ["X(a\n}\n", "M(a;\n"])
def test_many_unclosed_calls_are_not_each_read_to_the_end(broken):
    assert functions(f"#define M(a) a\nvoid f();\n{broken * 10_000}") == [("f", [], 2, "")]


def test_each_macro_call_declares_with_the_macros_and_condition_of_its_own_line():
    text = """#define D(n) void n##K(int a);
    #define ARGS int p, int q
    namespace n {
    D(x)
    #undef D
    #define D(n) void n##K(int b);
    #if A
    D(y) D(z)
    #endif
    UNKNOWN(w)
    template <typename T> void written(ARGS);
    D(last)
    }"""
    assert functions(text) == [
        ("n::xK", ["a"], 4, ""),
        ("n::yK", ["b"], 8, "A"),
        ("n::zK", ["b"], 8, "A"),
        ("n::written", ["p", "q"], 11, ""),
        ("n::lastK", ["b"], 12, ""),
    ]
    assert [each.line for each in FunctionReader(preprocessor(text), "").named("zK")] == [8]


@pytest.mark.parametrize("calls", [100, 600])
def test_a_name_is_found_among_many_macro_calls(calls):
    text = "#define D(n) void n##K(int a);\n#define INNER void hidden(int b);\n#define OUTER(n) INNER\n"
    text += "".join(f"D(f{index})\n" for index in range(calls)) + "OUTER(z)\n"
    reader = FunctionReader(preprocessor(text), "")
    assert [each.params for each in reader.named("f70K")] == [(("a", "int", ""),)]
    assert [each.params for each in reader.named("hidden")] == [(("b", "int", ""),)]
