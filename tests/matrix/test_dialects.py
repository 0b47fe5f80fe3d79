import os
import subprocess
import sys

import pytest
from support.matrix_files import BLAS, CASES, blas_records, blas_suite, places, table

from kernelwright import matrix
from kernelwright.core.diagnostics import InputError, UsageError

STRIDES = ("lda", "ldb", "stride_a", "stride_b")


@pytest.mark.parametrize(
    ("dialect", "test", "expected"),
    [
        ("rocblas", "{}", (3, 7, 21, 35)),
        ("rocblas", "{transA: t, transB: C}", (7, 5, 21, 35)),
        ("rocblas", "{M: 0, K: 0}", (1, 1, 0, 5)),
        ("rocblas", "{transB: '*'}", (0, 0, 0, 0)),
        ("rocblas", "{batch_count: 0, lda: 9}", (9, 7, 0, 0)),
        ("rocblas", "{function: trsm_strided_batched, lda: -9, stride_scale: 1.5}", (-9, 7, 40, 35)),
        ("rocblas", "{function: rotg_strided_batched, stride_scale: 2.5, stride_b: 1}", (3, 7, 2, 1)),
        ("rocblas", "{function: rot, stride_scale: 2}", (3, 7, 21, 35)),
        ("hipblas", "{function: rot, stride_scale: 2}", (3, 7, 2, 2)),
        ("hipblas", "{function: trsm_strided_batched, lda: -9, stride_scale: 1.5}", (-9, 7, -40, 35)),
        ("hipblas", "{M: 0, transB: T}", (0, 7, 0, 49)),
        ("hipsparselt", "{}", (3, 7, 21, 49)),
        ("hipsparselt", "{orderA: r, orderB: R}", (7, 5, 21, 25)),
        ("hipblaslt", "{transA: T}", (7, 7, 21, 35)),
    ],
)
def test_dialect_fills_in_leading_dimensions_and_strides(dialect, test, expected, write):
    assert table(blas_records(write, test, dialect=dialect), *STRIDES) == [expected]


@pytest.mark.parametrize("dialect", ["rocblas", "hipblas", "hipsparselt", "hipblaslt"])
def test_rules_give_the_same_on_columns_as_on_single_cases(dialect, write):
    lists = {
        "M": [0, 3],
        "function": ["gemv_strided_batched", "tpmv", "geam_strided_batched"],
        "orderA": ["R", "C"],
        "stride_scale": [1, 2.5],
        "transA": ["N", "T", "*"],
    }
    items = [{"lda": 11}, {"stride_a": 4, "batch_count": 0}, {}]
    together = table(
        blas_records(write, {"matrix_size": items, **lists}, dialect=dialect), "function", *STRIDES
    )
    cases = items
    for key, values in lists.items():
        cases = [case | {key: value} for case in cases for value in values]
    # A document of its own keeps a case from being evaluated beside others.
    write("single.yaml", "".join(f"---\ninclude: blas.yaml\nTests: [{case}]\n" for case in cases))
    assert table(matrix.expand("single.yaml", dialect=dialect), "function", *STRIDES) == together


def test_grouped_case_is_one_record_of_several_shapes():
    records = matrix.expand(CASES / "grouped.yaml", dialect="hipblaslt")
    assert table(records, "M", "K", "lda", "stride_a")[-1] == ((1, 4), (3, 6), (1, 4), (3, 24))


def test_suites_from_before_shapes_and_orders_expand_as_they_did(write):
    grouped = blas_records(write, "{grouped_gemm: 1, M: [1, 2]}", dialect="hipblaslt")
    assert grouped.values("M") == [1, 2]
    suite = write("old.yaml", BLAS.replace("orderA: C, ", "") + "Tests: [{}]")
    assert table(matrix.expand(suite, dialect="hipsparselt"), *STRIDES) == [(3, 7, 21, 35)]


def test_hipblas_v2_takes_the_other_enum_values(write):
    arrays = [
        blas_records(write, "{a_type: half}", dialect="hipblas", hipblas_v2=v2).to_numpy() for v2 in (0, 1)
    ]
    assert [array["a_type"][0] for array in arrays] == [2, 12]


SPARSE = """\
Datatypes: [{rocsparse_datatype: {bases: [c_int], attr: {f32_r: 1, f32_c: 2}}}]
Arguments: [{filename: c_char*32}, {a_type: rocsparse_datatype}, {alphai: c_double}, {category: c_char*16}]
Defaults: {filename: '*', a_type: f32_r, alphai: 2.0, category: quick}
"""


def test_rocsparse_clears_imaginary_parts_of_real_types_and_takes_only_names(write):
    suite = write("suite.yaml", SPARSE + "Tests: [{a_type: [f32_r, f32_c]}]")
    assert table(matrix.expand(suite), "a_type", "alphai") == [("f32_r", 0.0), ("f32_c", 2.0)]
    write("suite.yaml", SPARSE + "Tests: [{a_type: 1}]")
    assert places(matrix.check(suite)) == [("unknown-enum", "suite.yaml", 4)]


def test_rocsparse_known_bug_must_match_the_category(write):
    bugs = "Known bugs: [{category: nightly}, {category: disabled}]\n"
    suite = write("suite.yaml", SPARSE + bugs + "Tests: [{category: [quick, nightly, disabled]}]")
    assert matrix.expand(suite).values("category") == ["quick", "known_bug", "disabled"]


def test_rocsparse_looks_up_listed_files(write):
    for name in ("b.csr", "nos2.csr", "nos1.bsr", "set/y.csr", "set/x.mtx"):
        write(f"m[1]/{name}", "")
    suite = write("suite.yaml", SPARSE + "Tests: [{filename: [b, gone, nos*, set]}, {filename: unchecked}]")
    records = matrix.expand(suite, matrices_dir="m[1]/")
    assert records.values("filename") == ["b", "nos1", "nos2", "set/x", "set/y", "unchecked"]
    assert places(records.warnings) == [("missing-matrix", "suite.yaml", 4)]


def test_dialect_is_inferred_from_type_names_or_declared(write):
    assert matrix.expand(write("a.yaml", SPARSE + "Tests: [{}]")).dialect.name == "rocsparse"
    assert matrix.expand(write("b.yaml", SPARSE + "Dialect: plain\nTests: [{}]")).dialect.name == "plain"
    assert places(matrix.check(blas_suite(write, "{}"))) == [("unknown-dialect", "suite.yaml", 1)]
    both = SPARSE.replace("Datatypes: [", "Datatypes: [{rocblas_int: c_int}, ")
    assert "rocblas and rocsparse" in matrix.check(write("c.yaml", both))[0].message
    with pytest.raises(UsageError, match="did you mean `rocblas`"):
        matrix.expand("a.yaml", dialect="rocblass")


OWN = """\
version: 1
name: mine
rules:
  - first:
      - {if: M > 4, then: lda ?= M + 1}
      - {if: M > 1, then: [lda ?= M // 2, "stride_a := max(M, N) % 4"]}
  - if: has(lda) and not matches(function, 'x*')
    then: ldb ?= -lda
    else: [lda ?= 100, ldb ?= 200]
  - stride_a ?= absent * 2
  - stride_a ?= 0
  - stride_b ?= 1 if 1 < M <= 4 else 2
"""


def test_library_brings_its_own_dialect_file(write):
    write("rules/mine.yaml", OWN)
    write("rules/common.yaml", "Dialect: mine.yaml\n" + BLAS)
    records = matrix.expand(write("suite.yaml", "include: rules/common.yaml\nTests: [{M: [1, 4, 9]}]"))
    assert table(records, *STRIDES) == [(100, 200, 0, 2), (2, -2, 1, 1), (10, -10, 0, 2)]
    assert records.preamble().startswith(b"mine\0")
    assert records.preamble().endswith(b"MINE\0")


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ("lda ?= __import__('os').system('touch x')", "syntax-error", "is not allowed"),
        ("lda ?= M ** 9", "syntax-error", "is not allowed"),
        ("lda ?= M.real", "syntax-error", "is not allowed"),
        ("lda ?= open('x')", "syntax-error", "no function `open`"),
        ("lda ?= 1if M else 2", "syntax-error", "invalid decimal literal"),
        ("lda ?= " + "-" * 99 + "M", "syntax-error", "nests deeper"),
        ("lda ?= " + "M+" * 2000 + "M", "syntax-error", "longer than"),
        ("lda = M", "syntax-error", "KEY ?= EXPRESSION"),
        ("{iff: M, then: []}", "unknown-key", "did you mean `if`"),
        ("lda ?= M // (N - 5)", "rule-failed", "by zero"),
        ("lda ?= transA * 3", "rule-failed", "`*` needs a number, not `N`"),
        ("{if: transA > 0 or M, then: []}", "rule-failed", "`>` needs a number"),
        (f"[{'M := M * M, ' * 40}]", "rule-failed", "too large"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_rule_is_refused_with_its_place(rule, code, words, write):
    write("mine.yaml", f"version: 1\nname: mine\nrules:\n  - {rule}\n")
    found, *_ = matrix.check(blas_suite(write, "{}"), dialect="mine.yaml")
    assert (found.code, words in f"{found.message} {found.help}") == (code, True)
    assert ("mine.yaml", 4) in [span[:2] for span in (found.span, *(each.span for each in found.related))]
    assert not os.path.exists("x")


def test_fault_in_a_branch_not_taken_is_no_fault(write):
    rules = "[{if: N != 0 and M / N > 1, then: lda ?= M // N}, 'lda ?= 0 if N == 0 else M % N']"
    head = f"Dialect: {{version: 1, name: x, rules: {rules}}}\nArguments: [{{N: c_int}}, {{lda: c_int}}]\n"
    suite = write("suite.yaml", head + "Defaults: {M: 7}\nTests: [{N: [0, 2, 9]}]")
    assert table(matrix.expand(suite), "lda") == [(0,), (3,), (7,)]


def test_newer_dialect_is_refused(write):
    with pytest.raises(InputError, match=r"mine.yaml:1:10: .*unknown-version"):
        blas_records(write, "{}", dialect=write("mine.yaml", "version: 2\nname: mine\nnovelty: 1\n"))


@pytest.mark.parametrize("interpreter", [[], [sys.executable, "-I", "-S"]], ids=["itself", "bare-python"])
def test_launcher_runs_as_a_client_calls_it(interpreter, cli, write, work):
    blas_suite(write, name="rocblas_template.yaml")
    assert cli("matrix", "launcher", "--dialect", "rocblas", "-o", "bin dir/").status == 0
    with write("tmp", "").open("r+b") as output:
        target = f"/dev/fd/{output.fileno()}"
        command = [work / "bin dir/rocblas_gentest.py", "--template", "rocblas_template.yaml", "-o", target]
        subprocess.run(
            [*interpreter, *command, "/dev/stdin"],
            input=b"- {M: 4}\n",
            check=True,
            pass_fds=[output.fileno()],
        )
    assert matrix.read_data("tmp", "blas.yaml", dialect="rocblas").values("lda") == [4]


def own_suite(write, rules, test):
    dialect = f"Dialect: {{version: 1, name: mine, other_keys: [spare], rules: {rules}}}\n"
    return write(
        "s.yaml", f"{dialect}Arguments: [n: c_int, lda: c_int]\nDefaults: {{lda: 1}}\nTests: [{test}]"
    )


def test_and_and_or_give_an_operand_as_in_python(write):
    suite = own_suite(write, "['lda := (n or 9) + (n and 100) + (absent or 1000)']", "{n: [0, 5]}")
    assert matrix.expand(suite).values("lda") == [1009, 1105]


def test_check_finds_misspelt_keys_in_own_rules(write):
    rules = "['ldaa := n', 'lda := nn', 'half := scale // 2', 'lda := half + spare', {if: zz, then: []}]"
    found = matrix.check(own_suite(write, rules, "{n: 1, scale: [2, 4]}"))
    assert [(each.code, each.message.split("`")[1]) for each in found] == [
        ("unknown-key", key) for key in ("ldaa", "nn", "zz")
    ]
