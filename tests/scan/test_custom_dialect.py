import json

import pytest

from kernelwright.scan import read_inventory

DIALECT = """version = 1
name = "acme"

[macros.ACME_KERNEL]
arguments = ["name", "backend", "function", "dtypes..."]

[macros.ACME_HOST]
arguments = ["_", "name", "dtype"]
backend = "CPU"

[dtypes]
"acme::f16" = "float16"
"""
SOURCE = """namespace acme {
template <class T, int N> void scale(T* x, int n);
#define BOTH(op) ACME_KERNEL(op, GPU, &op<T, 4>, float, acme :: f16); ACME_HOST(0, #op, double);
BOTH(scale)
ACME_KERNEL(fill, NPU, fill, posit);
ACME_HOST(too, few);
}
"""


@pytest.mark.parametrize("saved", [DIALECT, "\ufeff" + DIALECT.replace("\n", "\r\n")])
def test_a_described_macro_is_read_like_any_other(write, cli, saved):
    write("acme.toml", saved)
    write("src/k.cc", SOURCE)
    result = cli("scan", "list", "src", "--dialect", "acme.toml", "--format", "json")
    kernels = json.loads(result.out)["kernels"]
    assert [(k["dialect"], k["name"], k["backend"], k["function"], k["dtypes"]) for k in kernels] == [
        ("acme", "scale", "GPU", "scale<T,4>", ["float32", "float16"]),
        ("acme", "scale", "CPU", "", ["float64"]),
        ("acme", "fill", "NPU", "fill", ["posit"]),
    ]
    assert kernels[0]["params"] == [{"name": "x", "type": "T*"}, {"name": "n", "type": "int"}]
    assert "k.cc:5:1: warning: `fill` has the unknown type `posit`" in result.err
    assert "k.cc:6:1: error: `ACME_HOST` takes 3 argument(s), not 2" in result.err


def test_an_edit_of_the_dialect_is_not_hidden_by_the_cache(write):
    write("src/k.cc", "ACME_HOST(0, a, int);")
    for backend in ("CPU", "DSP"):
        dialect = write("acme.toml", DIALECT.replace("CPU", backend))
        assert read_inventory("src", dialects=[dialect]).kernels[0].backend == backend


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("version = 1", "version = 2", 1, "newer than this release"),
        ("version = 1", "", 1, "does not state the version"),
        ('"acme"', '"paddle"', 2, "no built-in dialect"),
        ('"function"', '"funtion"', 5, "did you mean `function`"),
        ('"function", "dtypes..."', '"dtypes...", "function"', 5, "must be the last"),
        ('"_", "name"', '"backend", "name"', 8, "`backend` is given twice"),
        ('"_", "name"', '"_"', 8, "holds `name`"),
        ('"_", "name"', '[], "name"', 8, "an argument cannot be"),
        ('backend = "CPU"', 'bakend = "CPU"', 9, "did you mean `backend`"),
        ('backend = "CPU"', "backend = 1", 9, "must be a string"),
        ('= "float16"', '= "flaot16"', 12, "did you mean `float16`"),
    ],
)
def test_a_faulty_dialect_is_refused_at_its_line(write, cli, old, new, line, message):
    write("acme.toml", DIALECT.replace(old, new))
    result = cli("scan", "list", ".", "--dialect", "acme.toml")
    assert (result.status, result.out) == (1, "")
    assert f"acme.toml:{line}:" in result.err
    assert message in result.err
