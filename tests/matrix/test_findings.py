import json

import pytest
from support.matrix_files import BLAS, CASES, blas_records, blas_suite, places

from kernelwright import matrix


@pytest.mark.parametrize(
    ("case", "code", "line", "words"),
    [
        ("misspelt_key", "unknown-key", 4, "did you mean `batch_count`"),
        ("duplicate_key", "duplicate-key", 4, "`M` is given twice"),
        ("scalar_dict_list", "scalar-dict-list", 4, "not `f16_r`"),
        ("null_dict_list", "empty-dict-list", 4, "`matrix_size` is empty"),
        ("negative_unsigned", "negative-unsigned", 4, "stored as 65535"),
        ("string_full", "unterminated-text", 4, "all 16 bytes"),
        ("empty_list", "empty-test", 5, "yields no record"),
        ("bug_shadowed", "known-bug-shadowed", 3, "only the first entry"),
        ("own_platforms", "platforms-discarded", 4, "is discarded"),
        ("grouped_drops_keys", "grouped-key-ignored", 4, "`lda` is ignored"),
        ("no_tests", "unknown-key", 3, "did you mean `Tests`"),
        ("int_overflow", "value-out-of-range", 4, "4294967297 does not fit"),
        ("float_overflow", "value-out-of-range", 4, "a `c_float`"),
        ("exponent", "invalid-value", 4, "write `1.0e+3`"),
        ("foreign_enum", "foreign-enum", 4, "belongs to `act`"),
        ("unknown_enum", "unknown-enum", 4, "did you mean `f16_r`"),
        ("string_long", "value-out-of-range", 5, "takes 17 bytes"),
        ("range_zero_step", "invalid-value", 4, "cannot be 0"),
        ("include_cycle", "include-cycle", 1, "include_cycle.yaml -> "),
        ("layout_change", "layout-change", 7, "one layout"),
        ("python_tag", "syntax-error", 4, "not plain data"),
    ],
)
def test_case_is_reported_at_its_line(case, code, line, words):
    found = matrix.check(CASES / f"{case}.yaml", dialect="hipblaslt")
    assert any(
        (each.code, each.span.line) == (code, line) and words in f"{each.message} {each.help}"
        for each in found
    )


def check(write, *tests, before="", dialect="rocblas"):
    return matrix.check(blas_suite(write, *tests, before=before), dialect=dialect)


@pytest.mark.parametrize(
    ("test", "code"),
    [
        ("{M: 1.0}", "invalid-value"),
        ("{M: }", "invalid-value"),
        ("{M: {a: 1}}", "invalid-value"),
        ("{name: 7}", "invalid-value"),
        ('{name: "a\\0b"}', "invalid-value"),
        ("{transA: NN}", "invalid-value"),
        ("{matrix_size: [1]}", "invalid-value"),
        ("{M: 9223372036854775808}", "value-out-of-range"),
        ("{M: 4294967296, K: [1, 4294967296]}", "value-out-of-range"),
        ("{function: trmv_strided_batched, lda: 2, stride_scale: two}", "rule-failed"),
        ("{M: 5..1}", "empty-test"),
        ("{function: {gemm: f32_r}}", "scalar-dict-list"),
        ("{M: 1..4000000000}", "limit-exceeded"),
        ("{M: 1..9999999999999999999999999}", "limit-exceeded"),
    ],
)
def test_one_fault_gives_one_finding(test, code, write):
    assert places(check(write, "{}", test)) == [(code, "suite.yaml", 4)]


def test_bad_item_is_reported_at_its_own_line_and_once(write):
    sizes = "Sizes: &sizes\n- {M: 1}\n- {M: x}\n- {M: 2, MM: 3}\n"
    found = check(write, "{matrix_size: *sizes, N: 1..30}", "{matrix_size: *sizes}", before=sizes)
    assert places(found) == [("invalid-value", "suite.yaml", 4), ("unknown-key", "suite.yaml", 5)]


def test_file_included_often_is_reported_once(write):
    write("common.yaml", BLAS + "Lost: {a: 1, a: 2}\nKnown bugs: [{M: 1}, {M: 2}, {M: 99}]\n")
    write("suite.yaml", "".join(f"---\ninclude: common.yaml\nTests: [{{M: {size}}}]\n" for size in (1, 2, 3)))
    found = matrix.check("suite.yaml", dialect="rocblas")
    assert [(each.code, each.span.column) for each in found] == [
        ("duplicate-key", 14),
        ("known-bug-unused", 30),
    ]


def test_repeated_label_is_for_check_only_but_a_repeated_section_always_warns(write):
    before = "Sizes: &a 1\nSizes: &b 2\n"
    assert blas_records(write, "{M: *a}", before=before).warnings == ()
    assert places(check(write, "{M: *a}", before=before)) == [("duplicate-key", "suite.yaml", 3)]
    assert places(blas_records(write, "{}", before="Tests: [{}]\n").warnings) == [
        ("duplicate-key", "suite.yaml", 3)
    ]


def test_quirk_that_replaces_a_given_value_is_reported(write):
    sizes = "Sizes: &sizes\n- {lda: 2, stride_a: 99}\n- {lda: 2, stride_a: 10}\n- {lda: 2}\n"
    test = "{function: trmv_strided_batched, matrix_size: *sizes, stride_scale: 1}"
    (found,) = check(write, test, before=sizes)
    assert (places([found]), found.related[0].message) == (
        [("value-overridden", "suite.yaml", 3)],
        "99 becomes 10 in this test",
    )
    assert blas_records(write, test, before=sizes).warnings == ()


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("Arguments: [{a: c_int, b: c_int}]", "invalid-value", "must be one `name: TYPE`"),
        ("Arguments: [{a: 'c_int * -1'}]", "invalid-value", "`TYPE*N`"),
        ("Arguments: [{a: c_itn}]", "invalid-value", "did you mean `c_int`"),
        ("Arguments: [{a: c_int}, {a: c_int}]", "duplicate-key", "declared twice"),
        ("Arguments: [{a: c_int*99999999}]", "limit-exceeded", "a record exceeds"),
        ("Arguments: [{a: c_bool}]\nDefaults: {a: maybe}", "invalid-value", "true, false or a number"),
        ("Arguments: [{a: c_int}]", "missing-value", "gives `a` no value"),
        ("Arguments: [{a: c_int*2}]\nDefaults: {a: [1]}", "invalid-value", "`Lists to not expand`"),
        (
            "Arguments: [{a: c_int*1}]\nDefaults: {a: [1, 2]}\nLists to not expand: [a]",
            "value-out-of-range",
            "gets 2",
        ),
        ("Datatypes: [{e: {bases: [c_float]}}]", "invalid-value", "one integer type"),
        (
            "Datatypes: [{e: {bases: [c_int], attr: {x: 1}}}, {f: {bases: [c_int], attr: {x: 2}}}]\n"
            "Arguments: [{a: e}]\nDefaults: {a: x}",
            "foreign-enum",
            "makes it 2",
        ),
        (
            "Arguments: [{a: c_int}]\nDefaults: {plain_function: f}\nFunctions: {f: {plain_function: f}}",
            "limit-exceeded",
            "lead back to itself",
        ),
        ("include: gone.yaml", "unreadable-file", "add its folder with `-I`"),
        ("Defaults: {}", "invalid-value", "declares no `Arguments`"),
    ],
)
def test_bad_declaration_is_an_error(text, code, words, write):
    (found,) = matrix.check(write("suite.yaml", f"{text}\nTests: [{{}}]\n"), dialect="plain")
    assert (found.severity, found.code) == ("error", code)
    assert words in f"{found.message} {found.help}"


@pytest.mark.parametrize(("depth", "copies"), [(60, 1), (30, 4)])
def test_includes_are_limited(depth, copies, write):
    for level in range(depth):
        write(f"{level}.yaml", f"include: {level + 1}.yaml\n" * copies)
    write(f"{depth}.yaml", "# the end\n")
    assert [each.code for each in matrix.check("0.yaml", dialect="plain")] == ["limit-exceeded"]


def test_check_fails_on_warnings_only_when_strict(cli, write):
    arguments = ["matrix", "check", blas_suite(write, "{MM: 1}"), "--dialect", "rocblas", "--format", "json"]
    result = cli(*arguments)
    assert [(each["code"], each["line"]) for each in json.loads(result.out)["diagnostics"]] == [
        ("unknown-key", 3)
    ]
    assert (result.status, cli(*arguments, "--strict").status) == (0, 1)


def test_real_faults_are_found(shared):
    def found(library, entry):
        folder = shared / "corpus/matrix" / library
        return matrix.check(folder / entry, include=[folder / "include"])

    rocblas = found("rocblas", "gtest/rocblas_gtest.yaml")
    assert {("duplicate-key", "gemm_gtest.yaml", 3804), ("duplicate-key", "trmm_gtest.yaml", 47)} <= set(
        places(rocblas)
    )
    assert "value-overridden" in {each.code for each in rocblas}
    rocsparse = found("rocsparse", "tests/rocsparse_test.yaml")
    assert sum(each.code == "scalar-dict-list" for each in rocsparse) == 11
    assert any("`numericbsrst`" in each.message for each in rocsparse)


def test_known_bug_needs_a_field_to_mark(write):
    suite = write("suite.yaml", "Arguments: [{M: c_int}]\nKnown bugs: [{M: 1}]\nTests: [{M: 1}]\n")
    assert ["no `category` to mark" in each.message for each in matrix.check(suite, dialect="plain")] == [
        True
    ]


def test_include_that_is_read_as_a_key_warns(write):
    assert places(check(write, "{}", before="Include: more.yaml\n")) == [("unknown-key", "suite.yaml", 2)]
