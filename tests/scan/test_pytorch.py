import pytest

from kernelwright.scan import read_inventory


@pytest.fixture
def scan(write):
    def scan_text(text, **options):
        write("ops.cpp", text)
        return read_inventory(".", **options)

    return scan_text


def bindings(inventory):
    return [(kernel.name, kernel.backend, kernel.function) for kernel in inventory.kernels]


@pytest.mark.parametrize(
    ("call", "backend", "function"),
    [
        ('m.impl("f", g)', "CPU", "g"),
        ('m.impl("f", &ns::g)', "CPU", "ns::g"),
        ('m.impl(TORCH_SELECTIVE_NAME("lib::f"), TORCH_FN(g))', "CPU", "g"),
        ('m.impl("f", TORCH_BOX(&g))', "CPU", "g"),
        ('m.impl("f", TORCH_FN((g<float, 2>)))', "CPU", "g<float,2>"),
        ('m.impl("f", &g<float, 2>)', "CPU", "g<float,2>"),
        ('m.impl("f", torch::kCUDA, &g)', "CUDA", "g"),
        ('m.impl("f", c10::DispatchKey::Meta, g)', "Meta", "g"),
        ('m.impl("f", torch::dispatch(c10::DispatchKey::AutogradCUDA, TORCH_FN(g)))', "AutogradCUDA", "g"),
        ('m.impl("f", torch::CppFunction::makeFromBoxedFunction<&g>())', "CPU", "g"),
        ('m.impl("f", [](at::Tensor a, int b) { if (b < 1) { return a; } return a; })', "CPU", ""),
        ('m /* why */ .\n  impl ( "f" , g )', "CPU", "g"),
    ],
)
def test_forms_of_impl(scan, call, backend, function):
    inventory = scan(f"TORCH_LIBRARY_IMPL(lib, CPU, m) {{ {call}; }}")
    assert bindings(inventory) == [("lib::f", backend, function)]
    assert not inventory.diagnostics


@pytest.mark.parametrize("form", ["", "STABLE_"])
@pytest.mark.parametrize("kind", ["", "_FRAGMENT"])
def test_a_schema_reaches_implementations_in_other_files(scan, write, form, kind):
    write("cuda.cu", f'{form}TORCH_LIBRARY_IMPL(lib, CUDA, library) {{ library.impl("f.out", g); }}')
    inventory = scan(
        f'{form}TORCH_LIBRARY{kind}(lib, ops) {{\n ops.def("f.out(Tensor x, " "str s=\\"a;b\\") -> ()");}}'
    )
    (kernel,) = inventory.kernels
    assert kernel.facts["schema"] == 'f.out(Tensor x, str s="a;b") -> ()'
    assert kernel.facts["stable"] == bool(form)
    assert [(each.role, each.name, each.line) for each in inventory.records] == [("schema", "lib::f.out", 2)]


def test_def_binds_a_function_but_not_its_tags(scan):
    inventory = scan("""TORCH_LIBRARY(lib, m) {
      m.def("a(Tensor x) -> Tensor", {at::Tag::pt2_compliant_tag}).def("b", &b_impl);
      m.def(torch::schema("c() -> int", c10::AliasAnalysisKind::CONSERVATIVE), c_impl, {tag});
      m.def("d() -> int", torch::dispatch(torch::kCPU, d_impl));
      m.class_<Queue>("Queue").def("push", &Queue::push);
      m.set_python_module("lib.fakes");
    }""")
    assert [record.name for record in inventory.records] == ["lib::a", "lib::b", "lib::c", "lib::d"]
    assert bindings(inventory) == [
        ("lib::b", "CatchAll", "b_impl"),
        ("lib::c", "CatchAll", "c_impl"),
        ("lib::d", "CPU", "d_impl"),
    ]
    assert not inventory.diagnostics


def test_header_macros_that_stringify_and_paste(scan, write):
    write(
        "include/lib/register.h",
        "#define LIBRARY(name, m) TORCH_LIBRARY_FRAGMENT(name, m)\n"
        "#define ON_GPU(op) m.impl(#op, torch::kCUDA, op##_cuda)\n"
        "#define ALONE(key, op) TORCH_LIBRARY_IMPL(lib, key, m) { m.impl(#op, op); }\n",
    )
    text = '#include "lib/register.h"\nLIBRARY(NAME, m) {\n'
    text += "#ifndef USE_ROCM\nON_GPU(f);\n#endif\n}\nALONE(Meta, g)\n"
    assert [(k.name, k.backend, k.function, k.when, k.line) for k in scan(text).kernels] == [
        ("NAME::f", "CUDA", "f_cuda", "!defined(USE_ROCM)", 4),
        ("lib::g", "Meta", "g", "", 7),
    ]
    assert scan(text, define=["NAME=_C"]).kernels[0].name == "_C::f"


def test_each_of_many_equal_calls_in_one_statement_is_kept(scan):
    calls = '.impl("f", f)' * 3000
    assert len(scan(f"#if A\nTORCH_LIBRARY(lib, m) {{ m{calls}; }}\n#endif\n").kernels) == 3000


def test_register_operators(scan):
    inventory = scan("""static auto registry = torch::RegisterOperators("lib::a", &a)
        .op("lib::b(Tensor x) -> Tensor", &b)
        .op("lib::c", torch::RegisterOperators::options().kernel<decltype(c), &c>(DispatchKey::CPU));""")
    assert bindings(inventory) == [
        ("lib::a", "CatchAll", "a"),
        ("lib::b", "CatchAll", "b"),
        ("lib::c", "CPU", "c"),
    ]


def test_register_operators_with_the_schema_among_the_options(scan):
    options = 'c10::RegisterOperators::options().kernel<K>(DispatchKey::CPU).schema("lib::a(int n) -> ()")'
    inventory = scan(f"auto registry = c10::RegisterOperators().op({options});")
    assert bindings(inventory) == [("lib::a", "CPU", "K")]
    assert inventory.kernels[0].facts["schema"] == "lib::a(int n) -> ()"


@pytest.mark.parametrize(
    ("before", "codes"),
    [
        ('#include "absent.h"', ["unknown-macro"]),
        ("#define TORCH_LIBRARY_EXPAND(name, m) TORCH_LIBRARY(name, m)", []),
        ("#define TORCH_LIBRARY_EXPAND(name, m) void name(Module m)", []),
    ],
)
def test_an_undefined_macro_that_is_named_like_a_block_is_reported(scan, before, codes):
    block = 'TORCH_LIBRARY_EXPAND(lib, m) { m.def("f() -> ()"); }'
    inventory = scan(f"{before}\n{block}\n#if 0\nTORCH_LIBRARY_OTHER(a)\n#endif")
    assert [fault.code for fault in inventory.diagnostics] == codes


def test_the_class_register_operators_registers_nothing(scan):
    inventory = scan("""struct RegisterOperators {
      RegisterOperators(const RegisterOperators&) = delete;
      RegisterOperators(RegisterOperators&&) = default;
      explicit RegisterOperators(const std::string& schema, F&& function) {}
      explicit RegisterOperators(std::vector<Operator> operators) {}
    };
    auto computed = RegisterOperators(prefix + name, &f);""")
    assert [(fault.code, fault.span.line) for fault in inventory.diagnostics] == [
        ("unreadable-registration", 7)
    ]


def test_the_bound_function_is_looked_up_from_the_block(scan, write):
    write(
        "api.h",
        "namespace outer { void f(int from_header); }\nvoid f(int global);\nvoid twice(int);void twice();",
    )
    inventory = scan("""#include "api.h"
    namespace other { void f(int wrong) {} }
    namespace outer { namespace inner {
    namespace { void g(int unnamed) {} }
    TORCH_LIBRARY_IMPL(lib, CPU, m) { m.impl("a", f); m.impl("b", ::f); m.impl("c", g); m.impl("d", twice); }
    }}""")
    names = [kernel.params and kernel.params[0].name for kernel in inventory.kernels]
    assert names == ["from_header", "global", "unnamed", None]


def test_what_cannot_be_listed_is_reported_and_the_rest_is_kept(scan):
    inventory = scan("""TORCH_LIBRARY(lib, m) {
      m.def(make_schema());
      register_more(m);
      FOREIGN_MACRO("x", x);
      m.impl("kept", kept);
    }""")
    assert [(fault.code, fault.span.line) for fault in inventory.diagnostics] == [
        ("unreadable-registration", 2),
        ("hidden-registration", 3),
        ("hidden-registration", 4),
    ]
    assert [kernel.name for kernel in inventory.kernels] == ["lib::kept"]


def test_a_jinja_template_gives_one_warning_and_no_kernels(scan):
    inventory = scan("""{% for kind in kinds %}
    __global__ void scale_{{ kind }}_kernel(float* x) {}
    TORCH_LIBRARY_FRAGMENT(lib, m) { m.def("scale_{{ kind }}(Tensor x) -> ()"); m.impl("g", {{ kind }}_g); }
    #endif
    {% endfor %}""")
    assert not inventory.kernels
    assert [(fault.severity, fault.code) for fault in inventory.diagnostics] == [("warning", "code-template")]
    assert [record.name for record in inventory.records] == ["lib::scale_*"]


@pytest.mark.parametrize("call", ["def", "impl"])
@pytest.mark.parametrize(
    "function",
    [
        "[](Tensor x) { return at::empty({1}, x.options()); }",
        "[](Tensor x, IntArrayRef tags) { return g(x, at::Tag::core); }",
        "torch::dispatch(torch::kCPU, [](Tensor x) { return g(x.options()); })",
        "&ns::tags::g",
    ],
)
def test_a_function_that_mentions_options_or_tags_is_a_kernel(scan, call, function):
    inventory = scan(f'TORCH_LIBRARY(lib, m) {{ m.{call}("f", {function}); }}')
    assert [kernel.name for kernel in inventory.kernels] == ["lib::f"]


@pytest.mark.parametrize("tags", ["stride_tag", "tags", "at::Tag::core", "std::vector<at::Tag>{}"])
def test_tags_are_no_function(scan, tags):
    assert not scan(f'TORCH_LIBRARY(lib, m) {{ m.def("f(Tensor x) -> ()", {tags}); }}').kernels


def test_each_call_of_a_statement_counts_and_none_in_a_string(scan):
    inventory = scan('TORCH_LIBRARY(lib, m) { m.impl("a", f), m.impl("b", g); log("m.def(x) or f(m)"); }')
    assert bindings(inventory) == [("lib::a", "CatchAll", "f"), ("lib::b", "CatchAll", "g")]
    assert not inventory.diagnostics


@pytest.mark.parametrize("statement", ["auto& other = m;", 'TORCH_MY_OP(m, "f");'])
def test_a_library_that_is_handed_on_is_reported(scan, statement):
    inventory = scan(f"TORCH_LIBRARY(lib, m) {{ {statement} }}")
    assert [fault.code for fault in inventory.diagnostics] == ["hidden-registration"]


def test_a_function_may_be_named_like_a_tag(scan):
    inventory = scan('TORCH_LIBRARY(lib, m) { m.def("get_tag(Tensor x) -> int", get_tag); }')
    assert bindings(inventory) == [("lib::get_tag", "CatchAll", "get_tag")]
