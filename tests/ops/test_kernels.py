import json

import pytest
from support.ops import DATA, codes, entry, marked

from kernelwright.check.operator_kernels import check_kernels
from kernelwright.core.diagnostics import InputError

FOO = "{func : foo}"


def function(params, name="FooKernel", body=" {}"):
    return f"template <typename T, typename Context>\nvoid {name}(const Context& ctx, {params}){body}\n"


def kernel(params, backend="CPU", name="foo", macro="PD_REGISTER_KERNEL"):
    return function(params) + f"{macro}({name}, {backend}, ALL_LAYOUT, FooKernel, float) {{}}\n"


@pytest.fixture
def check(write):
    def run(definition, source, file="ops.yaml", **build):
        write(f"yaml/{file}", definition)
        write("kernels/cpu/foo_kernel.cc", source)
        return check_kernels("yaml", "kernels", **build)

    return run


def test_each_planted_difference_is_found_with_both_places():
    report = check_kernels(DATA / "signatures", DATA / "signatures")
    assert [(each.severity, each.code, marked(each.span)) for each in report.diagnostics] == [
        ("error", "parameter-count", "theta"),
        ("error", "parameter-type", "bias"),
        ("error", "parameter-optionality", "mask"),
        ("warning", "argument-order", "rows"),
        ("error", "unregistered-kernel", "ghost"),
    ]
    assert [each.related[0].span.line for each in report.diagnostics[:4]] == [10, 14, 18, 22]
    assert (report.checked, report.unchecked) == (7, 0)


@pytest.mark.parametrize(
    ("declared", "taken", "found"),
    [
        ("int a", "const int32_t a", []),
        ("int64_t[] a", "std::vector<int64_t> const &b", []),
        ("Tensor a", "const ::phi::DenseTensor& a UNUSED", []),
        ("Tensor[] a", "const std::vector<const DenseTensor *> &a", []),
        ("Tensor[] a", "const TensorArray& a", []),
        ("Tensor[] a", "const std::vector<const TensorBase*>& a", []),
        ("Scalar(int) a", "const phi::Scalar& a", []),
        ("int a", "int64_t a", ["parameter-type"]),
        ("IntArray a", "const std::vector<int64_t>& a", ["parameter-type"]),
        ("int[] a", "const std::vector<int64_t>& a", ["parameter-type"]),
        ("Tensor a", "const SelectedRows& a", ["parameter-type"]),
        ("Tensor a", "DenseTensor* a", ["parameter-type"]),
        ("int a", "const TensorArray& a", ["parameter-type"]),
        ("Tensor a", "const TensorArray* a", ["parameter-type"]),
        ("Tensor a", "const paddle::optional<DenseTensor>& a", ["parameter-optionality"]),
        ("int a, float b", "float b, int a", ["argument-order"]),
        ("int a, int b", "int b, int c", []),
    ],
)
def test_types_are_compared_by_meaning(declared, taken, found, check):
    report = check(entry(args=f"({declared})", kernel=FOO), kernel(f"{taken}, DenseTensor* out"))
    assert (codes(report.diagnostics), report.checked) == (found, 1)


@pytest.mark.parametrize(
    "source",
    [
        kernel("const Input& x, DenseTensor* out"),
        "PD_REGISTER_KERNEL(foo, CPU, ALL_LAYOUT, Elsewhere, float) {}",
        "PD_REGISTER_STRUCT_KERNEL(foo, CPU, ALL_LAYOUT, FooOp, float) {}",
    ],
)
def test_what_cannot_be_resolved_is_neither_clean_nor_a_fault(source, check):
    report = check(entry(kernel=FOO), source)
    assert [(each.severity, each.code) for each in report.diagnostics] == [("note", "unchecked-operator")]
    assert (report.checked, report.unchecked) == (0, 1)


def test_each_backend_is_held_to_its_own_definition_and_not_to_the_header(check, write):
    write("kernels/foo_kernel.h", function("const DenseTensor& x, DenseTensor* out", body=";"))
    write("kernels/xpu/foo_kernel.cc", kernel("const DenseTensor& x, int ring, DenseTensor* out", "XPU"))
    (found,) = check(entry(kernel=FOO), kernel("const DenseTensor& x, DenseTensor* out")).diagnostics
    assert "XPU" in found.message
    assert "adds `ring`" in found.message
    assert found.related[0].span.file == "kernels/xpu/foo_kernel.cc"


@pytest.mark.parametrize("swapped_in", ["foo_kernel.h", "impl/foo_kernel_impl.h"])
def test_swapped_names_are_found_in_a_header_and_in_a_shared_definition(swapped_in, check, write):
    for file, body in (("foo_kernel.h", ";"), ("impl/foo_kernel_impl.h", " {}")):
        names = "int b, int a" if file == swapped_in else "int a, int b"
        write(f"kernels/{file}", function(f"{names}, DenseTensor* out", body=body))
    registration = "PD_REGISTER_KERNEL(foo, CPU, ALL_LAYOUT, FooKernel, float) {}"
    (found,) = check(entry(args="(int a, int b)", kernel=FOO), registration).diagnostics
    assert (found.code, found.related[0].span.file) == ("argument-order", f"kernels/{swapped_in}")


def test_forms_literals_and_list_outputs_shape_the_signature(check):
    definition = entry(
        args="(Tensor x, Tensor[] y, int unused)",
        output="Tensor(a), Tensor[](b){2}",
        kernel="{func : 'foo {selected_rows, dense -> selected_rows, dense}', param : [x, y, false]}",
        optional="y, b",
    )
    params = (
        "const SelectedRows& x, const paddle::optional<std::vector<const DenseTensor*>>& y, bool flag, "
        "SelectedRows* a, std::vector<DenseTensor*> b"
    )
    assert check(definition, kernel(params))[:2] == ((), 1)


def test_a_context_forgives_what_a_cast_does_not(check):
    definition = entry(args="(Tensor x, int dim)", kernel="{func : 'foo, bar'}")
    source = kernel("const paddle::optional<DenseTensor>& x, DenseTensor* out")
    source += "PD_REGISTER_KERNEL(bar, CPU, ALL_LAYOUT, FooKernel, float) {}"
    assert check(definition, source, "sparse_ops.yaml").diagnostics == ()
    assert codes(check(definition, source).diagnostics) == ["parameter-count"] * 2


def test_a_static_definition_gets_notes_only(check):
    text = entry(kernel=FOO) + entry("bar", kernel="{func : bar}")
    report = check(text, kernel("DenseTensor* out"), "static_ops.yaml")
    assert [each.severity for each in report.diagnostics] == ["note", "note"]


def test_a_plugin_or_one_build_need_not_have_every_kernel(check):
    text = entry(kernel=FOO) + entry("bar", kernel="{func : bar}")
    plugin = check(text, kernel("DenseTensor* out", "npu", macro="PD_REGISTER_PLUGIN_KERNEL"))
    assert (codes(plugin.diagnostics), plugin.elsewhere) == (["parameter-count"], 1)
    assert codes(check(text, kernel("DenseTensor* out"), profile="cpu").diagnostics) == ["parameter-count"]


def test_a_checkout_may_register_a_kernel_among_its_old_operators(write):
    write("paddle/phi/ops/yaml/ops.yaml", entry("bar", kernel="{func : bar}"))
    write("paddle/phi/kernels/foo_kernel.cc", kernel("DenseTensor* out"))
    assert codes(check_kernels(".", ".").diagnostics) == ["unregistered-kernel"]
    write(
        "paddle/fluid/operators/bar_op.cc", "PD_REGISTER_STRUCT_KERNEL(bar, CPU, ALL_LAYOUT, Bar, float) {}"
    )
    report = check_kernels(".", "paddle/phi/kernels")
    assert (codes(report.diagnostics), report.unchecked) == ([], 1)


def test_a_folder_without_kernels_is_refused(check):
    with pytest.raises(InputError, match="registers no Paddle kernel"):
        check(entry(kernel=FOO), "int main() {}")


def test_the_example_is_clean_until_a_kernel_drifts(cli, miniblas):
    command = ["ops", "check", "ops", "--kernels", "kernels", "--strict", "--format", "json"]
    result = cli(*command)
    assert (result.status, json.loads(result.out)["diagnostics"]) == (0, [])
    path = miniblas / "ops/ops.yaml"
    path.write_text(path.read_text().replace("bool transpose", "int transpose").replace("false", "0"))
    result = cli(*command)
    found = json.loads(result.out)["diagnostics"][0]
    assert (result.status, found["code"], found["file"]) == (1, "parameter-type", "ops.yaml")
    assert found["related"][0]["file"] == "cpu/gemv_kernel.cc"
