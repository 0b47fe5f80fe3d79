import struct

import pytest
import yaml

from kernelwright.core.diagnostics import InputError
from kernelwright.core.source import Source
from kernelwright.core.yaml_data import load_data


def load(text):
    documents, warnings = load_data(Source("a.yaml", text))
    return [data for data, _ in documents], warnings


@pytest.mark.parametrize(
    "text",
    [
        "- {a: 010, b: 0x10, c: 1_000, d: -7, e: 1.0e+3, f: 1e3, g: no, h: N, i: null, j: -.inf}",
        """- { a : 'x y', b: "", c: '*', d: 1..5, e: 1:30, f: 'it''s', g: "a, b"}""",
        "a: &x {m: 1, n: 2}\nb: {<<: [*x, {m: 3, k: 4}], n: 5}\nc: [*x, {p: 1}]\n---\n{q: 2}",
        "a: 'text {b: 1}'\nc: {d: 2} # {e: 3}",
        "a: |\n  {b: 1}\nc: {d: 2}",
        "a: ^\nb: {c: 1}\n'^': x^y",
        "a: &x # {b: 1}\n  {c: 2}\nd: *x",
        "a: !!map {b: 1}\nc: {d:1, e: 2}",
    ],
)
def test_data_is_what_pyyaml_loads(text):
    assert load(text)[0] == list(yaml.safe_load_all(text))


@pytest.mark.parametrize(
    "text", ["{a: 1}: x", "- {a: 1} b", "[{a: 1}{b: 2}]", "- {a: 0x_}", "a: {<<: 5}", "a: {b: 1}\n  \t\n"]
)
def test_shortcut_accepts_nothing_invalid(text):
    with pytest.raises(InputError, match=r"a.yaml:[12]:"):
        load(text)


def test_places_are_found_with_and_without_the_shortcut():
    ((first, second),), _ = load("- &x { é: 1, size : '22' }\n- <<: {a: 1, bb:  22}\n  c: [1, 2]\n")
    assert (first.key_span("size").column, first.span("size").line) == (14, 1)
    assert (second.key_span("bb")[1:4], second.span("bb")[1:4]) == ((2, 14, 2), (2, 19, 2))
    assert second["c"].span(1)[1:3] == (3, 10)


def test_repeated_key_warns_even_inside_a_lost_value():
    (data,), warnings = load("a: &x {m: 1, m: 2}\na: *x\n")
    assert data == {"a": {"m": 2}}
    assert [each.span[1:3] for each in warnings] == [(1, 14), (2, 1)]


def test_nan_has_its_sign_bit_set_on_every_processor():
    assert struct.pack(">d", load("{a: .NaN}")[0][0]["a"]).hex() == "fff8000000000000"


SHARED = "sizes: &sizes\n  - &one {m: 1}\n  - {m: 2, m: 3}\nlast:\n"


@pytest.mark.parametrize(
    ("shared", "around"),
    [
        (SHARED, "---\n%sown: [*sizes, {<<: *one, n: 1}]\n"),
        (SHARED, "---\none: &two 7\nearly: *two\n%slate: *one\nsizes: 0\n"),
        (SHARED, "---\n%s- continued\n"),
        (SHARED, "---\n%s  continued\n"),
        (SHARED, "---\ntext: '\n%s'\n"),
        ("uses: *outer\nmore: padding for length\n", "---\nouter: &outer 1\n%s"),
        ("text: |\n  a block that is long enough\n", "---\n%s  # and more of it\n"),
        ("first: long enough to matter\n---\nsecond: 2\n", "---\n%s"),
    ],
)
def test_repeated_text_means_what_it_would_if_read_each_time(shared, around):
    text = around % shared * 2
    starts = [text.index(shared), text.rindex(shared)]
    documents, _ = load_data(Source("a.yaml", text), [(start, start + len(shared)) for start in starts])
    assert [data for data, _ in documents] == list(yaml.safe_load_all(text))


def test_repeated_text_is_read_once():
    text = f"---\n{SHARED}" * 2
    bounds = [(start, start + len(SHARED)) for start in (4, 8 + len(SHARED))]
    ((first, _), (second, _)), warnings = load_data(Source("a.yaml", text), bounds)
    assert first["sizes"] is second["sizes"]
    assert [each.span.line for each in warnings] == [4]


def test_key_too_far_from_its_colon_is_refused_as_yaml_says():
    with pytest.raises(InputError, match="syntax-error"):
        load("{a" + " " * 2000 + ": 1}")
