import random
from itertools import combinations, product
from math import prod

import pytest
from support.matrix_files import blas_suite, table
from support.matrix_suites import RECORD, random_suite, raw_records, records_by_test

from kernelwright import matrix
from kernelwright.core.diagnostics import InputError
from kernelwright.matrix import reduction
from kernelwright.matrix.constructions import constructions
from kernelwright.matrix.covering import covering_array, members


def combinations_in(rows, strength):
    return {chosen for row in rows for chosen in combinations(enumerate(row), strength)}


def is_covering(rows, levels, strength):
    columns = list(zip(*rows, strict=True))
    return all(
        len(set(zip(*(columns[each] for each in chosen), strict=True)))
        == prod(levels[each] for each in chosen)
        for chosen in combinations(range(len(levels)), strength)
    )


def model(write, levels):
    fields = ", ".join(f"{{p{number}: c_int}}" for number in range(len(levels)))
    test = ", ".join(f"p{number}: 1..{level}" for number, level in enumerate(levels))
    return write("model.yaml", f"Dialect: plain\nArguments: [{fields}]\nTests: [{{{test}}}]\n")


@pytest.mark.parametrize(
    ("levels", "best_published"),
    [
        ([3] * 4, 9),
        ([3] * 13, 15),
        ([4] * 15 + [3] * 17 + [2] * 29, 34),
        ([4] + [3] * 39 + [2] * 35, 26),
        ([2] * 100, 10),
        ([10] * 20, 180),
    ],
)
def test_pure_product_is_reduced_to_the_best_published_size(levels, best_published, write):
    records, cases, _ = matrix.reduce(model(write, levels))
    assert (cases, len(records) <= best_published) == (prod(levels), True)
    assert is_covering(table(records, *records.fields), levels, 2)


@pytest.mark.parametrize(
    ("values", "parameters", "strength"),
    [(2, 11, 2), (3, 15, 2), (4, 5, 2), (4, 24, 2), (8, 9, 2), (9, 10, 2), (6, 12, 2), (4, 5, 3), (5, 6, 3)],
)
def test_constructions_cover(values, parameters, strength):
    arrays = list(constructions(values, parameters, strength, fewer_than=130))
    assert arrays
    for rows in arrays:
        folded = [[min(value, values - 1) for value in row[:parameters]] for row in rows]
        assert is_covering(folded, [values] * parameters, strength)


@pytest.mark.parametrize("seed", range(40))
def test_factors_that_span_parameters_are_covered(seed):
    rng = random.Random(seed)
    levels = [rng.randint(1, 4) for _ in range(6)]
    factors = {sum(1 << each for each in rng.sample(range(6), rng.choice([1, 1, 2]))) for _ in range(5)}
    strength = rng.randint(1, 3)

    def values(rows):
        return [[tuple(row[each] for each in members(factor)) for factor in sorted(factors)] for row in rows]

    found = values(covering_array(levels, factors, strength))
    assert combinations_in(found, strength) == combinations_in(values(product(*map(range, levels))), strength)


@pytest.mark.parametrize("seed", range(45))
def test_each_test_keeps_its_combinations_with_cases_that_run(seed, write):
    text, strength = random_suite(random.Random(seed)), 1 + seed % 3
    kept = raw_records(matrix.reduce(write("suite.yaml", text), strength).records)
    running = set()
    for records in records_by_test(text):
        # `repr` keeps 0.0 apart from -0.0.
        cases = {
            record: tuple(map(repr, RECORD.unpack(record)))
            for record in records
            if b"known_bug" not in record
        }
        running |= cases.keys()
        reduced = [cases[record] for record in kept if record in cases]
        assert combinations_in(reduced, strength) == combinations_in(cases.values(), strength)
        # A bug of some platforms covers nothing for the cases that run everywhere.
        everywhere = [
            [case for case in each if case[3] == repr(bytes(16))] for each in (reduced, cases.values())
        ]
        assert combinations_in(everywhere[0], strength) == combinations_in(everywhere[1], strength)
    assert set(kept) <= running
    assert len(set(kept)) == len(kept)


def test_computed_values_are_covered_unless_only_listed_ones_are_wanted(write):
    suite = blas_suite(write, "{M: [2, 3, 5], N: [7, 11, 13], K: [17, 19, 23], alphai: [1, 2, 3]}")
    whole = matrix.expand(suite, dialect="rocblas")
    reduced = matrix.reduce(suite, dialect="rocblas").records
    assert combinations_in(table(reduced, *whole.fields), 2) == combinations_in(
        table(whole, *whole.fields), 2
    )
    assert 27 <= len(reduced) < 40
    assert len(matrix.reduce(suite, dialect="rocblas", listed_only=True).records) == 9


def test_items_that_repeat_values_need_fewer_rows_than_items(write):
    sizes = [{"M": m, "N": n, "K": k} for m, n, k in product(range(3), repeat=3)]
    suite = blas_suite(write, {"matrix_size": sizes, "alphai": [1, 2], "transA": "*"})
    assert len(matrix.reduce(suite, dialect="rocblas").records) <= 12


def test_filter_applies_before_reducing(cli, write):
    suite = blas_suite(
        write, "{M: 1..4, N: 1..4, alphai: [1, 2], transA: '*'}", before="Known bugs: [{M: 1, N: 4}]\n"
    )
    result = cli(
        "matrix", "reduce", suite, "--dialect", "rocblas", "-w", "M < N", "--verbose", "-o", "a.data"
    )
    assert "for 10 cases; 2 known bugs left out" in result.err
    records = matrix.read_data("a.data", suite, dialect="rocblas")
    assert set(table(records, "M", "N")) == {(1, 2), (1, 3), (2, 3), (2, 4), (3, 4)}


def test_reduction_that_loses_a_combination_is_caught(write, monkeypatch):
    monkeypatch.setattr(
        reduction, "covering_array", lambda *model, strength: covering_array(*model, strength)[1:]
    )
    with pytest.raises(InputError, match="coverage-lost"):
        matrix.reduce(model(write, [3, 3, 3]))


@pytest.mark.parametrize(("levels", "strength"), [([5000, 5000], 2), ([2] * 100, 6), ([10**12, 2], 1)])
def test_reduction_too_large_is_refused(levels, strength, write):
    with pytest.raises(InputError, match=r"model.yaml:3:.*limit-exceeded"):
        matrix.reduce(model(write, levels), strength)


def test_filter_over_a_large_product_is_reduced_in_pieces(write):
    records = matrix.reduce(model(write, [60, 60, 60]), 1, where=["p0 * p1 * p2 > 200000"]).records
    assert all(prod(case.values()) > 200000 for case in records)
    assert sorted(records.values("p0")) == list(range(56, 61))
    with pytest.raises(InputError, match="limit-exceeded"):
        matrix.reduce(model(write, [1000] * 3), 1, where=["p0 * p1 * p2 > 5"])
