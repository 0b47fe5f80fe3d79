import math

import pytest
import yaml as pyyaml
from hypothesis import given
from hypothesis import strategies as st

from kernelwright.core import yaml
from kernelwright.core.diagnostics import InputError
from kernelwright.core.source import Source


def load(text):
    return yaml.load(Source("a.yaml", text))


def plain(node):
    if isinstance(node, yaml.Scalar):
        return node.value
    if isinstance(node, yaml.Sequence):
        return [plain(item) for item in node.items]
    return {key: plain(value) for key, (_, value) in node.merged().items()}


def refusal(text):
    with pytest.raises(InputError) as caught:
        plain(load(text))
    return caught.value.diagnostics[0]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=15,
)


@given(values, st.booleans())
def test_reads_what_pyyaml_writes(value, flow):
    text = pyyaml.safe_dump([value], default_flow_style=flow)
    assert plain(load(text)) == pyyaml.safe_load(text)


def test_scalars_follow_yaml_1_1():
    text = "[yes, N, Y, off, 010, 0x10, 0b11, 1_000, 1:30, 1.0e+3, 1e3, -.inf, '5', ~, !!str 7, !!float 2]"
    assert list(map(repr, plain(load(text)))) == list(map(repr, pyyaml.safe_load(text)))
    assert math.isnan(load(".nan").value)


def test_own_keys_win_a_merge_then_earlier_sources():
    text = "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 0, <<: [*a, *b]}\n"
    assert plain(load(text))[2] == {"x": 0, "y": 1, "z": 2}


def test_a_repeated_key_keeps_both_places():
    [((first, _), (second, _))] = load("M: 1\nN: 2\nM: 3\n").repeats()
    assert (first.span.line, second.span.line) == (1, 3)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_places_count_characters(end):
    node = load(f"# é😀{end}é: 'ü'{end}b: [é, target]{end}").merged()["b"][1].items[1]
    assert node.span[:5] == ("a.yaml", 3, 8, 6, "b: [é, target]")


def test_a_word_is_found_in_a_folded_scalar():
    scalar = load("args: (int a,\n       int b)\n").merged()["args"][1]
    start = scalar.text.rindex("int")
    assert scalar.span_of(start, start + 3)[1:4] == (2, 8, 3)


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("a: 1\nb: !!python/object/apply:os.getcwd []\n", "syntax-error", 2),
        ("a: 1\nb: [1, 2\nc: 3\n", "syntax-error", 3),
        ("a: 1\nb: &x [*x]\n", "syntax-error", 2),
        ("a: é\nb: \0\n", "syntax-error", 2),
        ("a: 1\n[b]: 2\n", "syntax-error", 2),
        ("a: 1\n---\nb: 2\n", "syntax-error", 3),
        ("a: 1\nb: !!int x\n", "invalid-value", 2),
        ("a: " + "9" * 5000, "invalid-value", 1),
        ("[" * 500, "limit-exceeded", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_line(text, code, line):
    fault = refusal(text)
    assert (fault.code, fault.span.line) == (code, line)


@pytest.mark.parametrize(("fan_out", "levels"), [(9, 12), (1, 500)])
def test_aliases_cannot_multiply_or_deepen_without_limit(fan_out, levels):
    lines = [f"- &n{level + 1} [{', '.join([f'*n{level}'] * fan_out)}]\n" for level in range(levels)]
    assert refusal("- &n0 x\n" + "".join(lines)).code == "limit-exceeded"
