import csv
import json

import jsonschema
import pytest
import yaml
from support.ops import DATA, codes, entry, loud, marked

from kernelwright import ops
from kernelwright.core.diagnostics import InputError

FORWARD = entry(args="(Tensor x, int rows, Scalar(int) cols = 1)", backward="foo_grad")


def backward(forward="foo (Tensor x, int rows, Scalar cols) -> Tensor(out)", **keys):
    keys = {"args": "(Tensor out_grad, int rows)", "output": "Tensor(x_grad)"} | keys
    return entry("foo_grad", key="backward_op", forward=forward, **keys)


@pytest.fixture
def check(write, work):
    def run(**files):
        for name, text in files.items():
            write(f"{name.replace('__', '/')}.yaml", text)
        return ops.check(work)

    return run


@pytest.mark.parametrize(
    ("text", "code", "word"),
    [
        (entry(kernal="{func : foo}"), "unknown-key", "kernal"),
        (entry(kernel="{func : foo, dtype : x}"), "unknown-key", "dtype"),
        (entry(kernel="{param : [x]}"), "missing-key", "{"),
        (entry(kernel="foo"), "invalid-value", "foo"),
        (entry(optional="x") + "  optional : out\n", "duplicate-key", "optional"),
        (entry() + "  backward_op : bar\n", "duplicate-key", "bar"),
        (entry() + entry(), "duplicate-operator", "foo"),
        ("- op : foo\n  output :\n", "missing-key", "o"),
        (entry(args="(Tensor x, flaot k)"), "unknown-type", "flaot"),
        (entry(args="(Tensor x,\n    Tensor y int k)"), "invalid-value", "int k"),
        (entry(args="(Tensor x, int k = 1 int j)"), "invalid-value", "int"),
        (entry(args="(int k, Tensor y)"), "invalid-value", "y"),
        (entry(args="(Tensor x, int x)"), "duplicate-argument", "x"),
        (entry(output="Tensor(a), Tensor(a)"), "duplicate-argument", "a"),
        (entry(output="Tensor(a) Tensor(b)"), "invalid-value", "Tensor(a) Tensor(b)"),
        (entry(args="(Tensor x, int k = 1, int j)"), "missing-default", "j"),
        (entry(args="(Tensor x, int seed = true)"), "default-type", "seed"),
        (entry(args="(Tensor x, Scalar(int) k = 0.5)"), "default-type", "k"),
        (entry(args="(Tensor x, DataType t = 5)"), "default-type", "t"),
        (entry(optional="x, y"), "unknown-name", "y"),
        (entry(intermediate="x"), "unknown-name", "x"),
        (entry(inplace="(out -> x)"), "unknown-name", "out"),
        (entry(kernel="{func : foo, param : [x, false, 1.0, y]}"), "unknown-name", "y"),
        (entry(kernel="{func : foo, data_type : 'x > complex(y)'}"), "unknown-name", "y"),
        (entry(invoke="bar(x, x.dtype(), true, y)"), "unknown-name", "y"),
        (entry(kernel="{func : 'foo {dense, dense -> dense}'}"), "tensor-form-count", "foo"),
        (entry(kernel="{func : 'foo {sparse -> dense}'}"), "unknown-type", "sparse"),
        (entry(backward="foo_gard"), "unknown-operator", "foo_gard"),
    ],
)
def test_a_faulty_definition_gets_one_finding_that_names_it(text, code, word, check):
    (found,) = check(ops=text)
    assert (found.code, marked(found.span)) == (code, word)
    assert "`foo`" in found.message


def test_the_forms_that_real_files_use_are_clean(check):
    text = entry(
        args='(Tensor[] x, Tensor y, int n = (2 << 12) - 1, str s = "a, b)", IntArray v = {1, 2},\n'
        '    Scalar t = "1e-5", Place p = CPUPlace(), DataType d = DataType::FLOAT32, float f = 1.0f/8)',
        output="Tensor, Tensor[] {n<0 ? y.dims()[0]:y.dims()[1]}, Tensor (z@StringTensor)",
        kernel="{func : 'a, b {dense -> dense, dense, dense}', backend : 'p>', data_type : FooKernelKey}",
        optional="y, z",
        inplace="(y -> z)",
    )
    assert check(ops=text + entry("yes", output="")) == []


@pytest.mark.parametrize(
    ("text", "code", "part"),
    [
        (
            backward("foo (Tensor x, float rows) -> Tensor(out)", args="(Tensor out_grad)"),
            "backward-mismatch",
            "`float rows`",
        ),
        (backward("foo (Tensor x, int rows) -> Tensor(out), Tensor(b)"), "backward-mismatch", "2 outputs"),
        (backward("foo (Tensor x, Tensor y, int rows) -> Tensor(out)"), "backward-mismatch", "2 inputs"),
        (backward(args="(Tensor y_grad)"), "backward-mismatch", "`y_grad`"),
        (backward(args="(Tensor out_grad, int ksize)"), "backward-mismatch", "`ksize`"),
        (backward(args="(Tensor out_grad, float rows)"), "backward-mismatch", "`float rows`"),
        (backward(output="Tensor(dx)"), "backward-mismatch", "`dx`"),
    ],
)
def test_a_backward_operator_must_match_its_forward(text, code, part, check):
    (found,) = check(ops=FORWARD, backward=text)
    assert found.code == code
    assert part in found.message
    assert "`foo_grad`" in found.message


def test_a_forward_line_may_rename_and_shorten_but_not_swap(check):
    forward = entry(args="(Tensor x, int rows, int cols)", backward="foo_grad")
    assert check(ops=forward, backward=backward("foo_ (Tensor x, int rows) -> Tensor(out)")) == []
    swapped = backward("foo (Tensor x, int cols, int rows) -> Tensor(out)")
    assert codes(check(ops=forward, backward=swapped)) == ["argument-order"]


def test_a_name_may_recur_in_another_namespace_or_variant(check):
    files = dict.fromkeys(["ops", "sparse_ops", "legacy__static_ops", "inconsistent__static_ops"], entry())
    assert check(**files) == []
    assert codes(check(inconsistent__dygraph_ops=entry())) == ["duplicate-operator"]


def test_a_compat_entry_may_rename_only_what_exists(check):
    compat = (
        "- op : foo (old)\n  inputs : {x : X, out_grad : G, y : Y}\n  attrs : {own : Own, scale : S}\n"
        "  extra : {attrs : [int own = 1]}\n  complex_promote : [X]\n  manual_signature : [fooo]\n"
        "- op : while\n  inputs : {z : Z}\n"
    )
    extra = "- op : foo\n  extra_args : float scale = 1.0\n"
    found = check(ops=FORWARD, backward=backward(), op_compat=compat, onednn_ops_extra=extra)
    assert [(each.severity, each.code, marked(each.span)) for each in found] == [
        ("warning", "compat-unknown-argument", "y"),
        ("warning", "unknown-operator", "fooo"),
        ("note", "compat-without-operator", "while"),
    ]


@pytest.mark.parametrize("broken", [backward(args="(Tensor"), "- backward_op : [\n"])
def test_what_cannot_be_read_causes_no_further_findings(broken, check):
    found = check(ops=FORWARD, backward=broken, op_compat="- op : foo\n  inputs : {out_grad : G}\n")
    assert len(found) == 1


def test_other_files_are_left_alone(check):
    found = check(ops=entry(), op_version="- op : foo\n  version : []\n", workflow="on: [", ops_exclude="- a")
    assert [(each.severity, each.code) for each in found] == [("note", "unchecked-file")]


def test_a_folder_without_yaml_or_a_file_is_refused(write, work):
    for path in (work, write("notes.txt", "")):
        with pytest.raises(InputError):
            ops.check(path)


def test_windows_line_ends_and_a_bom_change_nothing(check):
    text = "# é\n" + entry(args="(Tensor x,\n    int k = true)", optional="y")
    assert check(ops=text) == check(ops="\ufeff" + text.replace("\n", "\r\n"))


def test_the_json_schemas_accept_what_the_check_accepts(cli, miniblas):
    for name, file in (("ops", "ops"), ("ops", "backward"), ("op_compat", "op_compat")):
        schema = json.loads(cli("ops", "schema", name).out)
        jsonschema.validate(yaml.safe_load((miniblas / f"ops/{file}.yaml").read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load((DATA / "compat/misspelt_attrs_key.yaml").read_text()), schema)


@pytest.mark.parametrize("date", ["2022-11-30", "2023-06-30", "2023-12-30", "2025-01-16"])
def test_each_known_fault_of_paddles_yaml_is_found_among_few(date, shared):
    folder = shared / f"corpus/ops/paddle-{date}"
    found = loud(ops.check(folder))
    assert len(found) < 30
    with open(folder / "known_findings.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            assert any(
                f"`{row['op']}`" in each.message and each.span.file.endswith(row["file"]) for each in found
            )


@pytest.mark.parametrize(
    "keys",
    [
        {"args": f"({', '.join(['int a'] * 501)})"},
        {"optional": "x" * 20_001},
        {"support_tensor": ["x"] * 501},
        {"kernel": dict.fromkeys(range(501), "x")},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_a_value_past_the_limits_is_refused(keys, check):
    assert codes(check(ops=entry(**keys))) == ["limit-exceeded"]


def test_a_misspelt_backward_operator_in_a_compat_entry_is_noted(check):
    (found,) = check(ops=FORWARD, backward=backward(), op_compat="- op : foo\n  backward : fooo_grad (old)\n")
    assert (found.severity, marked(found.span), found.help) == (
        "note",
        "fooo_grad",
        "did you mean `foo_grad`?",
    )
