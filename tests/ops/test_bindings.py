import json

import pytest
from support.ops import DATA, codes, loud, marked

from kernelwright.check.bindings import check_bindings
from kernelwright.core.diagnostics import InputError


def library(schema, function, bound="&f", form=""):
    return (
        f'{function}\n{form}TORCH_LIBRARY(k, m) {{\n  m.def("op{schema}");\n}}\n'
        f'{form}TORCH_LIBRARY_IMPL(k, CPU, m) {{ m.impl("op", {bound}); }}\n'
    )


@pytest.fixture
def check(write):
    def run(source, fakes="", **build):
        write("tree/op.cc", source)
        write("tree/fakes.py", fakes)
        return check_bindings("tree", **build)

    return run


def test_each_planted_mismatch_is_found():
    found = loud(check_bindings(DATA / "bindings").diagnostics)
    assert [(each.span.file.rpartition("/")[2], each.severity, each.code) for each in found] == [
        ("paddle_custom.cc", "error", "parameter-type"),
        ("torch_classic.cc", "error", "unmarked-mutation"),
        ("torch_classic.cc", "warning", "argument-order"),
        ("torch_fakes.py", "error", "parameter-count"),
        ("torch_stable.cc", "error", "parameter-type"),
    ]
    for each, name in zip(
        found, ["kw_bad", "k::fill_nomut", "k::sub", "k::fill", "s::fill_int"], strict=True
    ):
        assert f"`{name}`" in each.message


def test_a_schema_behind_a_switch_is_checked_with_that_switch(cli):
    result = cli(
        "ops", "check-bindings", DATA / "bindings/torch_classic.cc", "-DWRONG_TYPE", "--format", "json"
    )
    report = json.loads(result.out)
    first = report["diagnostics"][0]
    assert (result.status, first["severity"], first["code"], first["line"]) == (
        1,
        "error",
        "parameter-type",
        12,
    )
    assert (report["checked"], report["unchecked"]) == (3, 0)


@pytest.mark.parametrize(
    ("declared", "taken", "found"),
    [
        ("Tensor?[] a", "const c10::List<std::optional<at::Tensor>>& a", []),
        ("SymInt[2] a", "at::IntArrayRef a", []),
        ("int[]? a", "at::OptionalIntArrayRef a", []),
        ("bool[3] a", "std::array<bool, 3> a", []),
        ("ScalarType? a", "c10::optional<at::ScalarType> a", []),
        ("Dict(str, int) a", "c10::Dict<std::string, long> a", []),
        ("int a", "c10::DispatchKeySet keys, int64_t a", []),
        ("int a", "int a", ["parameter-type"]),
        ("int a, int b", "int64_t b_, int64_t a_", ["argument-order"]),
        ("int a, int b", "int64_t a_, int64_t b_", []),
        ("float a", "float a", ["parameter-type"]),
        ("Scalar a", "double a", ["parameter-type"]),
        ("Tensor[] a", "const Tensor& a", ["parameter-type"]),
        ("Tensor? a", "const Tensor& a", ["parameter-optionality"]),
        ("int a", "std::optional<int64_t> a", ["parameter-optionality"]),
        ("int a, int b=1", "int64_t a", ["parameter-count"]),
        ("double a", "double a", ["unknown-type"]),
        ("bool a=true", "bool a", ["invalid-schema"]),
    ],
)
def test_a_schemas_types_are_held_to_the_functions(declared, taken, found, check):
    report = check(library(f"({declared}) -> int", f"int64_t f({taken});"))
    assert codes(report.diagnostics) == found
    assert found or report.checked == 1


@pytest.mark.parametrize(
    ("declared", "returned", "found"),
    [
        ("(Tensor a, int[] b)", "static inline std::tuple<at::Tensor, std::vector<int64_t>>", []),
        ("Tensor", "MY_API std::tuple<Tensor>", []),
        ("Tensor(a!)", "at::Tensor&", []),
        ("()", "void", []),
        ("()", "Tensor", ["return-type"]),
        ("Tensor[]", "std::tuple<Tensor, Tensor>", ["return-type"]),
        ("(Tensor, Tensor)", "std::vector<Tensor>", ["return-type"]),
    ],
)
def test_results_are_compared_too(declared, returned, found, check):
    report = check(library(f"(Tensor(a!) x) -> {declared}", f"{returned} f(Tensor x);"))
    assert (codes(report.diagnostics), report.checked) == (found, 1)


def test_the_stable_abi_may_narrow_an_integer(check):
    assert check(library("(int a) -> int", "int64_t f(int a);", "TORCH_BOX(&f)", "STABLE_"))[:2] == ((), 1)


@pytest.mark.parametrize(
    ("function", "bound"),
    [
        ("int64_t f(Index a);", "&f"),
        ("auto f(int64_t a) { return a; }", "&f"),
        ("", "[](double a) { return a; }"),
        ("", "&elsewhere"),
        ("int64_t f(double a);", "make_shim(&f)"),
        ("int64_t f(double a); int64_t f(int64_t a);", "static_cast<int64_t (*)(int64_t)>(&f)"),
        ("void f(StableIValue* stack, uint64_t inputs, uint64_t outputs);", "&f"),
    ],
)
def test_what_cannot_be_resolved_is_neither_clean_nor_a_fault(function, bound, check):
    report = check(library("(int a) -> int", function, bound))
    assert (codes(report.diagnostics), report.checked, report.unchecked) == ([], 0, 1)


def test_the_definitions_names_count_wherever_it_is(check, write):
    write("tree/f.h", "namespace n { int64_t f(int64_t a, int64_t b); }")
    write("tree/cpu/f.cu", "namespace n {\nint64_t f(const int64_t b, int64_t a) { return a - b; }\n}")
    (found,) = check(library("(int a, int b) -> int", '#include "f.h"', "TORCH_FN(n::f)")).diagnostics
    assert (found.code, marked(found.span), found.related[0].span.file) == (
        "argument-order",
        "a",
        "tree/cpu/f.cu",
    )


def test_an_unmarked_mutation_is_reported_where_the_call_is_dropped_and_can_be_waived(check, cli, write):
    assert check(library("(int level) -> ()", "void f(int64_t level);")).diagnostics == ()
    source = library("(Tensor x, Tensor out) -> ()", "void f(const Tensor& x, const Tensor& out);")
    assert codes(check(source).diagnostics) == ["unmarked-mutation"]
    assert check(source.replace("CPU", "CompositeImplicitAutograd")).diagnostics == ()
    write("tree/op.cc", source.replace("  m.def", "  // kernelwright: ignore[unmarked-mutation]\n  m.def"))
    assert cli("ops", "check-bindings", "tree").status == 0


PAD = library(
    "(Tensor x, int left, int right=1, *, bool wrap=False) -> int", "int64_t f(Tensor, long, long, bool);"
)


@pytest.mark.parametrize(
    ("params", "found"),
    [
        ("x, left, right=1, *, wrap=False", []),
        ("t, a, b=1, wrap=False, extra=0", []),
        ("x, *args, **kwargs", []),
        ("x, left, right=None, wrap=False", []),
        ("x, left, *, wrap=False", ["parameter-count"]),
        ("x, left, *, right, wrap=False", ["parameter-count"]),
        ("x, left, right=1, *, more, wrap=False", ["parameter-count"]),
        ("x, left, right=1", ["parameter-count"]),
        ("x, left, right, more, wrap=False", ["parameter-count"]),
        ("x, right, left=1, wrap=False", ["argument-order"]),
        ("x, left, right, wrap", ["fake-default"]),
        ("x, left, right=2, wrap=False", ["fake-default"]),
    ],
)
def test_a_fake_must_accept_every_call_that_torch_makes(params, found, check):
    fakes = f'@torch.library.register_fake("k::op")\ndef _({params}):\n    return right\n'
    assert codes(check(PAD, fakes).diagnostics) == found


@pytest.mark.parametrize(
    "fakes",
    [
        'from torch.library import register_fake as fake\n@fake("k::op")\ndef _(x): ...',
        'def f(x): ...\nimpl_abstract("k::op", f)',
        '@torch.library.register_fake(op="k::op")\ndef _(x): ...',
        'OP = "k::op"\n@torch.library.register_fake(OP)\ndef _(x): ...',
        'NS: str = "k"\n@register_fake(f"{NS}::" + "op")\ndef _(x): ...',
        'def f(x): ...\ntorch.library.register_fake("k::op")(f)',
        "add = torch.library.register_fake\nadd(torch.ops.k.op.default, func=lambda x: x)",
        'raise SystemExit\nif x:\n  @register_fake("k::op")\n  @register_fake("k::b")\n  def _(x): ...',
    ],
)
def test_each_way_to_register_a_fake_is_read_without_running_it(fakes, check):
    assert codes(check(PAD, fakes).diagnostics) == ["parameter-count"]


def test_a_wrapped_fake_and_python_that_does_not_parse_are_unchecked(check):
    wrapped = check(PAD, '@register_fake("k::op")\n@out_wrapper()\ndef _(x): ...')
    assert (codes(wrapped.diagnostics), wrapped.unchecked) == ([], 1)
    unparsed = check(PAD, "register_fake(").diagnostics
    assert [(each.severity, each.code) for each in unparsed] == [("note", "unchecked-file")]
    # Whether this is too deep to parse depends on the version of Python; it must not crash either way.
    assert codes(check(PAD, "register_fake" + ".a" * 100_000).diagnostics) in ([], ["unchecked-file"])


@pytest.mark.parametrize(
    ("inputs", "attributes", "params", "found"),
    [
        (
            '"X", paddle::Grad("Out")',
            '"k: std::vector<int>"',
            "const Tensor& x, std::vector<int> k, Tensor& g",
            [],
        ),
        ('paddle::Optional(paddle::Vec("X"))', "", "const paddle::optional<std::vector<Tensor>>& x", []),
        ('"X"', "", "const Tensor& x, paddle::Tensor* out", []),
        ('"X", "Y"', "", "const Tensor& x", ["parameter-count"]),
        ('"X", "Y"', "", "const Tensor& y, const Tensor& x", ["argument-order"]),
        ('paddle::Vec("X")', "", "const Tensor& x", ["parameter-type"]),
        ('paddle::Optional("X")', "", "const Tensor& x", ["parameter-optionality"]),
        ('"X"', '"k:int"', "const Tensor& x, int64_t k", ["parameter-type"]),
        ('"X"', '"k: long"', "const Tensor& x, int64_t k", ["unknown-type"]),
        ('"X"', '"int k"', "const Tensor& x, int k", ["invalid-schema"]),
        ("kName", "", "int k", []),
    ],
)
def test_a_paddle_operator_is_held_to_its_kernel_function(inputs, attributes, params, found, check):
    report = check(
        f"std::vector<paddle::Tensor> f({params});\nPD_BUILD_GRAD_OP(foo).Inputs({{{inputs}}})\n"
        f'.Outputs({{"Out"}}).Attrs({{{attributes}}}).SetKernelFn(PD_KERNEL(f));'
    )
    assert codes(report.diagnostics) == found
    assert report.unchecked == (inputs == "kName")


def test_a_tree_without_operators_is_refused(check):
    with pytest.raises(InputError, match="has no"):
        check("int main() {}")


def test_operators_without_their_semicolons_are_refused_one_by_one(check):
    found = check('PD_BUILD_OP(foo).Inputs({"X"})\n' * 3000).diagnostics
    assert {(each.severity, each.code) for each in found} == {("error", "syntax-error")}
    assert len(found) <= 50


def test_a_fake_for_a_computed_name_gets_a_note(check):
    fakes = 'OP = "k::op"\nfor OP in names:\n  é = torch.library.register_fake(OP)(lambda x: x)'
    (found,) = check(PAD, fakes).diagnostics
    assert (found.severity, found.code, found.span[1:3]) == ("note", "unchecked-operator", (3, 7))


def test_a_float_that_is_no_float_is_explained(check):
    (found,) = check(library("(float a) -> Tensor", "Tensor f(float a);")).diagnostics
    assert found.help == "a schema's `float` is `double` in C++"
