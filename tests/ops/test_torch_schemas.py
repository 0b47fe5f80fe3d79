import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelwright.ops import SchemaError, parse_schema


def test_every_part_of_a_schema_is_read():
    schema = parse_schema(
        "k::f.out(Tensor(a -> *) x, Tensor?[] y, SymInt[2]? n=None, str s='a, b', float[] v=[1e-5, -2], *,"
        " Tensor(b!)[] out, Dict(str, (int, Tensor)) d, Tensor!? o=None) -> (Tensor(b!) first, int)"
    )
    assert (schema.name, schema.overload) == ("k::f", "out")
    assert [(f"{each.type} {each.name}", *each[2:]) for each in schema.arguments] == [
        ("Tensor x", False, None, False),
        ("Tensor?[] y", False, None, False),
        ("SymInt[2]? n", False, "None", False),
        ("str s", False, "'a, b'", False),
        ("float[] v", False, "[1e-5, -2]", False),
        ("Tensor[] out", True, None, True),
        ("Dict(str, (int, Tensor)) d", False, None, True),
        ("Tensor? o", True, "None", True),
    ]
    assert [(str(each.type), each.name) for each in schema.returns] == [("Tensor", "first"), ("int", "")]
    assert parse_schema("f(int a, ...) -> ...")[-2:] == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "f(int a)",
        "f(int) -> ()",
        "f(int a,) -> ()",
        "f(int a int b) -> ()",
        "f(int a=1, int b) -> ()",
        "f(bool a=false) -> ()",
        "f(float a=1.0f) -> ()",
        "f(int[] a={}) -> ()",
        "f(Tensor in) -> ()",
        "f(Tensor?(a!) x) -> ()",
        "f(Dict() d) -> ()",
        "f.default() -> ()",
        "f() -> Tensor;",
        "f(" + "(" * 100_000,
        "f(int" + "[]" * 100_000 + " a) -> ()",
    ],
    ids=lambda text: text[:30],
)
def test_what_torch_refuses_is_refused(text):
    with pytest.raises(SchemaError):
        parse_schema(text)


TYPES = st.recursive(
    st.sampled_from(["Tensor", "int", "SymInt", "str", "a.b.C"]),
    lambda inner: (
        inner.map("{}[]".format)
        | inner.map("{}[3]?".format)
        | st.lists(inner, max_size=3).map(lambda items: f"({', '.join(items)})")
    ),
    max_leaves=6,
)


@given(TYPES)
def test_a_type_prints_as_it_was_written(kind):
    assert str(parse_schema(f"f({kind} x) -> ()").arguments[0].type) == kind
