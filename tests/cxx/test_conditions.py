import itertools
import random

import pytest
from support.cxx import gcc_tokens

from kernelwright.cxx.conditions import ALWAYS, NEVER, all_of, any_of, defined
from kernelwright.cxx.expressions import parse_condition
from kernelwright.cxx.limits import LimitError, SourceError


@pytest.mark.parametrize(
    ("written", "simplified"),
    [
        ("defined A and not defined(B)", "defined(A) && !defined(B)"),
        ("defined(A) || (!defined(A) && defined(B))", "defined(A) || defined(B)"),
        ("defined(A) && defined(B) || defined(A) && defined(C)", "defined(A) && (defined(B) || defined(C))"),
        ("defined(V) && V >= 11000", "V >= 11000"),
        ("V >= 10 && 12 <= V", "V >= 12"),
        ("!(V >= 11000)", "V < 11000"),
        ("V > 7", "V >= 8"),
        ("V >= 8 * 1000 + 1 * 100", "V >= 8100"),
        ("V >= 3 && V < 4", "V == 3"),
        ("V >= 3 && V < 6", "V >= 3 && V < 6"),
        ("!(V == 3)", "V != 3"),
        ("V != 0", "V"),
        ("!defined(V) || V == 0", "!V"),
        ("defined(V) && !V", "defined(V) && !V"),
        ("V >= 12 && V < 11", "0"),
        ("defined(A) || !defined(A)", ""),
        ("HAS(x, 1) && !(A + B > 3)", "(A + B) < 4 && HAS(x, 1)"),
        ("__has_include(<cuda/std.h>)", "__has_include(<cuda/std.h>)"),
    ],
)
def test_conditions_print_simplified(written, simplified):
    assert str(parse_condition(written)) == simplified
    assert parse_condition(simplified) is parse_condition(written)


def random_test(rng, depth=0):
    if depth < 3 and rng.random() < 0.7:
        left, right = random_test(rng, depth + 1), random_test(rng, depth + 1)
        return rng.choice([f"({left} && {right})", f"({left} || {right})", f"!({left})", f"(({left}) == 0)"])
    macro, bound = rng.choice("ABC"), rng.randint(-1, 3)
    relation = rng.choice(["<", "<=", ">", ">=", "==", "!="])
    return rng.choice(
        [f"defined({macro})", macro, f"{macro} {relation} {bound}", f"{bound} {relation} {macro}"]
    )


def taken(test):
    return f"#if {test}\n1\n#else\n0\n#endif"


def test_a_condition_and_its_printed_form_hold_where_gcc_says(need):
    rng = random.Random(1)
    tests = [random_test(rng) for _ in range(300)]
    conditions = [parse_condition(test) for test in tests]
    assert [parse_condition(str(condition)) for condition in conditions] == conditions
    samples = [taken(test) for test in tests] + [taken(str(condition) or 1) for condition in conditions]
    for values in rng.sample(list(itertools.product([None, -2, 0, 1, 2, 3, 4], repeat=3)), 25):
        build = {macro: value for macro, value in zip("ABC", values, strict=True) if value is not None}
        judged = gcc_tokens(need("gcc"), samples, *(f"-D{macro}={value}" for macro, value in build.items()))
        assert [[str(int(condition.holds(build)))] for condition in conditions] * 2 == judged


def random_arithmetic(rng, depth=0):
    if depth == 3 or rng.random() < 0.2:
        return rng.choice(
            ["0", "1", "3", "7u", "010", "0x7fffffffffffffff", "1'000L", "'a'", "0b11", "true", "X"]
        )
    first, second, third = (random_arithmetic(rng, depth + 1) for _ in range(3))
    operator = rng.choice(["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", ">=", "==", "&&", "||"])
    forms = [f"{first} {operator} {second}", f"({first} {operator} {second})"] * 2
    return rng.choice([*forms, f"{rng.choice('-~!')}({first})", f"({first} ? {second} : {third})"])


def test_arithmetic_is_that_of_gcc(need):
    rng = random.Random(2)
    tests = [f"({random_arithmetic(rng)}) > 2" for _ in range(2000)]
    for test, judged in zip(tests, gcc_tokens(need("gcc"), list(map(taken, tests))), strict=True):
        assert judged is None or judged == [str(int(parse_condition(test, closed=True) is ALWAYS))], test


def test_assuming_values_leaves_the_rest():
    condition = parse_condition("defined(HIP) || CUDNN >= 8100 && defined(BF16)")
    assert str(condition.assume({"HIP": None, "CUDNN": 9000})) == "defined(BF16)"
    assert condition.assume({"HIP": None, "BF16": None}) is NEVER
    assert parse_condition("V >= 12").implies(defined("V"))


@pytest.mark.parametrize("text", ["A &&", "(A", "A B", "defined(1)", "1.5", '"text"', "09", "A ? 1", "F(1"])
def test_a_malformed_condition_is_refused(text):
    with pytest.raises(SourceError):
        parse_condition(text)


def test_a_product_of_sums_stays_short():
    pairs = [defined(f"M{i:02}a") | defined(f"M{i:02}b") for i in range(20)]
    assert str(all_of(pairs)).count("defined") == 40


def test_limits_are_refused_quickly():
    with pytest.raises(LimitError):
        parse_condition("(" * 1000 + "1" + ")" * 1000)
    with pytest.raises(LimitError):
        parse_condition("A" + " & !B" * 100)
    with pytest.raises(LimitError):
        all_of(defined(f"N{i}") for i in range(1000))
    with pytest.raises(LimitError):
        any_of(defined(f"A{i}") & defined(f"B{i}") for i in range(40))


@pytest.mark.parametrize("written", ["__has_include(<a/ *b>)", "__has_include(<a/ /b>)"])
def test_a_printed_condition_opens_no_comment(written):
    condition = parse_condition(written)
    assert parse_condition(str(condition)) is condition
