import json
import random
from collections import Counter

import pytest
from support.matrix_files import BLAS, CASES, blas_records, blas_suite, table
from support.matrix_suites import HEAD, random_suite, raw_records

from kernelwright import matrix
from kernelwright.core.diagnostics import InputError, UsageError

ROCBLAS = ("--dialect", "rocblas")


def random_records(write, seed):
    return matrix.expand(write(f"{seed}.yaml", random_suite(random.Random(seed))))


@pytest.mark.parametrize("seed", range(12))
def test_counts_filters_and_heads_agree_with_the_listed_cases(seed, write):
    records = random_records(write, seed)
    cases = list(records)
    assert matrix.count_by(records, "function", "M") == Counter(table(cases, "function", "M"))
    assert sum(matrix.count_by(records, per_test=True).values()) == len(cases)
    assert records.values("N") == list(dict.fromkeys(case["N"] for case in cases))
    wanted = [case for case in cases if case["M"] * case["K"] > 2 and case["function"].startswith("f")]
    assert list(records.where("M * K > 2", "function=f*")) == wanted
    assert list(records.head(5)) == cases[:5]


@pytest.mark.parametrize("condition", ["a_type=half", "a_type=f16*", "a_type == 'half'", "a_type in [2]"])
def test_enum_is_chosen_by_name_alias_or_number(condition, write):
    assert blas_records(write, "{a_type: [f32_r, f16_r]}").where(condition).values("a_type") == ["f16_r"]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("fuction=gemm", "did you mean `function`"),
        ("a_type=f16r", "did you mean `f16_r`"),
        ("M == 'x'", "never equals"),
        ("M >", "invalid expression"),
        ("function > 1", "needs a number"),
    ],
)
def test_condition_that_cannot_mean_anything_is_refused(condition, words, write):
    with pytest.raises(UsageError, match=words):
        blas_records(write, "{}").where(condition)


def test_filters_by_category_and_platform(cli, write):
    bugs = "Known bugs: [{M: 1}, {M: 2, known_bug_platforms: 'gfx90a, gfx942'}]\n"
    suite = blas_suite(write, "{M: 1..3, category: [quick, nightly]}", before=bugs)
    for platform, sizes in [("gfx90a", "3"), ("gfx90", "2 3")]:
        arguments = ["--category", "quick,known_bug", "--platform", platform, "--fields", "M"]
        assert cli("matrix", "show", suite, *ROCBLAS, *arguments).out.split()[1:] == sizes.split()


def test_count_names_the_lists_that_multiply_a_test(cli, write):
    suite = blas_suite(
        write, "{name: a, M: [1, 1]}", "{name: b, N: 1..9, function: {x: [{K: 1}, {K: 2}], y: {}}}"
    )
    groups = json.loads(cli("matrix", "count", suite, *ROCBLAS, "--format", "json").out)["groups"]
    assert [(each["records"], each["test"]["name"], each["test"]["line"]) for each in groups] == [
        (27, "b", 4),
        (1, "a", 3),
    ]
    assert groups[0]["test"]["lists"] == [
        {"key": "N", "size": 9},
        {"key": "function", "size": 2},
        {"key": "precision", "size": 2},
    ]
    assert "9 N x 2 function" in cli("matrix", "count", suite, *ROCBLAS).out
    by_function = cli("matrix", "count", suite, *ROCBLAS, "--by", "function", "--format", "csv", "-n", "2")
    assert by_function.out == "records,function\n18,x\n9,y\n"


def test_table_shows_what_varies(write):
    lines = "".join(matrix.show(blas_records(write, "{a_type: [half, f32_r], alphai: 0.1}"))).splitlines()
    assert lines[:3] == ["a_type", "f16_r", "f32_r"]
    assert "alphai=0.1 " in lines[-1]


def test_shown_yaml_expands_to_the_same_records(write):
    test = """{name: ["no", "1e3", "a: b", 'é"\\', ""], """
    test += "alpha: [.nan, -.inf, 1.0e+20, 1.0e-7, -0.0], flag: [0, 1]}"
    records = matrix.expand(write("suite.yaml", f"{HEAD}Tests:\n- {test}\n"))
    write("log.yaml", "".join(matrix.show(records, "yaml")))
    assert raw_records(
        matrix.expand("log.yaml", template=write("head.yaml", HEAD + "Tests:\n"))
    ) == raw_records(records)
    lines = [
        json.loads(line, parse_constant=pytest.fail)
        for line in "".join(matrix.show(records, "jsonl")).splitlines()
    ]
    assert [line["name"] for line in lines] == [case["name"] for case in records]
    assert lines[0]["alpha"] == "NaN"


@pytest.mark.parametrize("more", ["1", "1..40"], ids=["batched", "alone"])
def test_each_value_has_its_source_line(more, write):
    before = "Known bugs:\n- {M: 2}\nSizes: &sizes\n- {M: 1}\n- M: 2\n  N:\n  - 8\n  - 9\n"
    records = blas_records(write, "{}", f"{{matrix_size: *sizes, K: {more}}}", before=before).where("N == 9")
    shown = json.loads("".join(matrix.show(records.head(1), "jsonl", sources=True)))
    sources = {
        name: shown[name]["source"].rpartition("/")[2] for name in ("M", "N", "K", "name", "lda", "category")
    }
    assert sources.pop("lda").startswith("gemm.inc:")
    assert sources == {
        "M": "suite.yaml:6",
        "N": "suite.yaml:9",
        "K": "suite.yaml:12",
        "name": "blas.yaml:21",
        "category": "suite.yaml:3",
    }


@pytest.mark.parametrize("case", ["order", "grouped", "scalars", "known_bugs"])
def test_data_file_reads_back_as_its_suite(case, work):
    records = matrix.expand(CASES / f"{case}.yaml", dialect="hipblaslt")
    assert (records.write("a.data"), records.write("a.data")) == (True, False)
    again = matrix.read_data("a.data", CASES / "mini.yaml", dialect="hipblaslt")
    assert list(again) == list(records)
    assert not matrix.diff(records, again)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-1], "middle of a record"),
        (lambda data: data[:-1] + b"x", "padding"),
        (lambda data: b"x" + data, "not a data file"),
        (lambda data: data[:110] + b"x" + data[111:], "differ at `M`"),
    ],
)
def test_damaged_data_file_is_refused(damage, words, write):
    write("a.data", damage(b"".join(map(bytes, blas_records(write, "{M: [1, 2]}").chunks()))))
    with pytest.raises(InputError, match=words):
        matrix.read_data("a.data", "blas.yaml", dialect="rocblas")


@pytest.mark.parametrize("seed", range(12))
def test_diff_is_the_difference_of_the_sets(seed, write):
    shared_tests = "\n- {name: a, M: 0..40, N: [1, 2]}\n"
    old, new = (
        matrix.expand(write(f"{each}.yaml", random_suite(random.Random(each)) + shared_tests))
        for each in (seed, seed + 1)
    )
    found = matrix.diff(old, new)
    before, after = raw_records(old), raw_records(new)
    assert set(raw_records(found.gained)) == set(after) - set(before)
    assert set(raw_records(found.lost)) == set(before) - set(after)
    assert sum(group.records for group in found.lost_groups) == len(found.lost)


def test_diff_says_what_changed_in_each_test(cli, write):
    blas_suite(write, "{name: a, alphai: [1, 2], M: [1, 2]}", "{name: b}", name="old.yaml")
    blas_suite(write, "{name: c}", "{name: a, alphai: [1, 3], M: [1, 2]}", name="new.yaml")
    result = cli("matrix", "diff", "old.yaml", "new.yaml", *ROCBLAS, "--fail-on", "lost")
    assert result.status == 1
    assert [" ".join(line.split()) for line in result.out.splitlines()] == [
        "-2 a old.yaml:3",
        "no more alphai: 2.0",
        "+2 a new.yaml:4",
        "new alphai: 3.0",
        "-1 b (whole test) old.yaml:4",
        "+1 c (new test) new.yaml:3",
        "5 records before, 5 after: 3 gained, 3 lost",
    ]
    same = cli("matrix", "diff", "old.yaml", "old.yaml", *ROCBLAS, "--fail-on", "change", "--format", "json")
    assert (same.status, json.loads(same.out)["gained"]) == (0, [])


def test_diff_compares_values_when_the_layout_changes(write):
    old = blas_records(write, "{M: [1, 2], a_type: [half, f32_r]}")
    changed = BLAS.replace("M: c_int64", "M: c_int16\n  - side: c_char").replace("f16_r: 2", "f16_r: 9")
    new = matrix.expand(
        write("new.yaml", changed + "Tests: [{M: 1..3, a_type: [half, f32_r]}]"), dialect="rocblas"
    )
    found = matrix.diff(old, new)
    assert (found.gained.values("M"), len(found.lost)) == ([3], 0)
    assert [change.name for change in found.fields] == ["M", "a_type", "side"]


@pytest.mark.parametrize(
    ("seed", "total", "cost"), [(1, 1, None), (2, 3, None), (3, 4, "M*N*K"), (4, 50, "N")]
)
def test_shards_together_are_exactly_the_suite(seed, total, cost, write):
    records = random_records(write, seed)
    shards = [raw_records(records.shard(number + 1, total, cost)) for number in range(total)]
    assert sorted(record for shard in shards for record in shard) == sorted(raw_records(records))
    assert cost or max(map(len, shards)) - min(map(len, shards)) <= 1


def test_shards_are_balanced_around_a_costly_record(write):
    records = blas_records(write, "{M: 1..20, N: 1..10, K: 1}", "{M: 3000, N: 1, K: 1}")
    costs = [
        sum(case["M"] * case["N"] for case in records.shard(number, 4, "M*N*K")) for number in range(1, 5)
    ]
    assert max(costs) - min(costs) <= 2


def test_grouped_record_costs_the_sum_of_its_shapes(write):
    test = "{grouped_gemm: 1, M: [1, 5], N: [4, 0]}"
    records = matrix.expand(
        write("a.yaml", f"include: mini.yaml\nTests: [{test}, {{M: 1, N: 5..7}}]"),
        include=CASES,
        dialect="hipblaslt",
    )
    assert [len(records.shard(number, 2, "M*N")) for number in (1, 2)] == [1, 3]


@pytest.mark.parametrize(
    "arguments", [["0/2"], ["3/2"], ["x"], ["1/2", "--cost", "name"], ["1/2", "--cost", "M/0"]]
)
def test_impossible_shard_is_a_usage_error(arguments, cli, write):
    assert cli("matrix", "shard", *arguments, blas_suite(write, "{}"), *ROCBLAS).status == 2


@pytest.mark.parametrize(
    "condition", ["2 == a_type", "'half' == a_type", "0 != a_type", "a_type='half'", 'a_type="f16*"']
)
def test_a_constant_may_come_first_or_be_quoted(condition, write):
    records = blas_records(write, "{a_type: [0, f16_r]}")
    assert records.where(condition).values("a_type") == ["f16_r"]


def test_a_negative_enum_value_is_chosen_by_number(write):
    text = "Dialect: plain\nDatatypes: [e: {bases: [c_int], attr: {bad: -1, ok: 1}}]\nArguments: [e: e]\n"
    records = matrix.expand(write("s.yaml", text + "Tests: [e: [bad, ok]]"))
    assert (records.where("e == -1").values("e"), records.where("e != -1").values("e")) == (["bad"], ["ok"])


@pytest.mark.parametrize("verb", [["expand"], ["reduce"], ["shard", "1/2"]])
def test_filters_that_no_record_passes_are_a_warning(verb, cli, write):
    suite = blas_suite(write, "{category: quick}")
    for category, warns in [("quik", True), ("quick", False)]:
        result = cli("matrix", *verb, suite, *ROCBLAS, "--category", category, "-o", "out")
        assert (result.status, "no record meets `category=quik`" in result.err) == (0, warns)
