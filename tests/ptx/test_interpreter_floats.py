"""Floating-point instructions against the processor's own arithmetic, and against a search of each format."""

import ctypes

import numpy as np
import pytest
from support.ptx_snippets import apply

DIRECTIONS = {"rn": "FE_TONEAREST", "rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
OPERATIONS = {
    "add": "a[i] + b[i]",
    "sub": "a[i] - b[i]",
    "mul": "a[i] * b[i]",
    "div": "a[i] / b[i]",
    "fma": "std::fma(a[i], b[i], c[i])",
    "sqrt": "std::sqrt(a[i])",
    "rcp": "1 / a[i]",
}
C_TYPES = {"f32": "float", "f64": "double", "s32": "int", "s64": "long long", "u64": "unsigned long long"}
CONVERSIONS = [("f32", "f64"), ("f32", "s32"), ("f32", "s64"), ("f32", "u64"), ("f64", "s64"), ("f64", "u64")]
C_FUNCTION = """extern "C" void {0}(int n, {1} *d, {2} *a, {2} *b, {2} *c) {{
  std::fesetround({3});
  for (int i = 0; i < n; ++i) d[i] = {4};
  std::fesetround(FE_TONEAREST);
}}"""
COUNT = 1500

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def dtype(type):
    return np.dtype(f"{type[0].replace('s', 'i')}{int(type[1:]) // 8}")


@pytest.fixture(scope="module")
def processor(run, tmp_path_factory):
    """`processor("add_rz_f32", result_dtype, a, b, c)`"""
    jobs = [
        (f"{name}_{{}}_{type}", type, type, text)
        for name, text in OPERATIONS.items()
        for type in ("f32", "f64")
    ]
    jobs += [(f"cvt_{{}}_{result}_{source}", result, source, "a[i]") for result, source in CONVERSIONS]
    source = ["#include <cfenv>\n#include <cmath>"] + [
        C_FUNCTION.format(name.format(direction), C_TYPES[result], C_TYPES[type], mode, text)
        for name, result, type, text in jobs
        for direction, mode in DIRECTIONS.items()
    ]
    library = tmp_path_factory.mktemp("processor") / "operations.so"
    run("g++", "-frounding-math", "-shared", "-fPIC", "-xc++", "-", "-o", library, input="\n".join(source))
    loaded = ctypes.CDLL(str(library))

    def compute(name, result, *operands):
        found = np.empty(len(operands[0]), result)
        getattr(loaded, name)(
            len(found), *(ctypes.c_void_p(array.ctypes.data) for array in (found, *operands))
        )
        return found

    return compute


def samples(seed, type):
    """Any bits, ordinary numbers, numbers with few digits (which make ties), and the edges of the format."""
    rng, kind = np.random.default_rng(seed), dtype(type)
    anything = np.frombuffer(rng.bytes(COUNT * kind.itemsize), kind)
    if kind.kind != "f":
        return anything >> rng.integers(0, 40, COUNT).astype(kind) % (8 * kind.itemsize)
    info = np.finfo(kind)
    edges = np.array(
        [0, 1, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, 1 + info.eps, info.eps / 2], kind
    )
    short = np.ldexp(rng.integers(1, 9, COUNT), rng.integers(-info.nmant - 3, 3, COUNT)).astype(kind)
    choices = [anything, rng.normal(size=COUNT).astype(kind), short, rng.choice(edges, COUNT)]
    return np.choose(rng.integers(0, 4, COUNT), choices) * rng.choice(np.array([-1, 1], kind), COUNT)


def assert_same(found, expected, *operands):
    bits = f"u{found.itemsize}"
    differs = (found.view(bits) != expected.view(bits)) & ~(np.isnan(found) & np.isnan(expected))
    assert not differs.any(), [array[differs][:3] for array in (found, expected, *operands)]


@pytest.mark.parametrize("type", ["f32", "f64"])
@pytest.mark.parametrize("direction", DIRECTIONS)
def test_arithmetic_is_correctly_rounded(processor, type, direction):
    a, b, c = (samples(seed, type) for seed in range(3))
    c[::5] = -(a * b)[::5]  # Leaves only what the product's rounding would lose.
    for name, text in OPERATIONS.items():
        names = ", ".join(operand for operand in "abc" if f"{operand}[i]" in text)
        found = apply(f"{name}.{direction}.{type} d, {names};", a.dtype, a, b, c)
        assert_same(found, processor(f"{name}_{direction}_{type}", a.dtype, a, b, c), a, b, c)


@pytest.mark.parametrize(("result", "source"), CONVERSIONS)
def test_conversions_are_correctly_rounded(processor, result, source):
    a = samples(3, source)
    for direction in DIRECTIONS:
        found = apply(f"cvt.{direction}.{result}.{source} d, a;", dtype(result), a)
        assert_same(found, processor(f"cvt_{direction}_{result}_{source}", dtype(result), a, a, a), a)


def magnitudes(exponent_bits, fraction_bits, count):
    """The value of each of a format's first `count` codes."""
    exponent, fraction = np.divmod(np.arange(count), 2**fraction_bits)
    significand = fraction + (exponent > 0) * 2**fraction_bits
    return np.ldexp(
        significand.astype(float), np.maximum(exponent, 1) - 2 ** (exponent_bits - 1) + 1 - fraction_bits
    )


def search(table, values, direction):
    """The code that each magnitude rounds to. The table's last entry stands for what lies past the end."""
    above = np.minimum(np.searchsorted(table, np.abs(values)), len(table) - 1)
    below = np.maximum(np.searchsorted(table[:-1], np.abs(values), side="right") - 1, 0)
    if direction != "rn":
        return np.where((direction != "rz") & (np.signbit(values) == (direction == "rm")), above, below)
    middle = (table[above] + table[below]) / 2
    return np.where((np.abs(values) > middle) | ((np.abs(values) == middle) & (above % 2 == 0)), above, below)


def around(table):
    middles = ((table[1:] + table[:-1]) / 2)[:: len(table) // 300 + 1]
    values = np.concatenate((table[:-1][-50:], middles, [1e-44, 3.4e38])).astype(np.float32)
    values = np.concatenate(
        [values, np.nextafter(values, np.float32(0)), np.nextafter(values, np.float32(3.4e38))]
    )
    return np.concatenate((values, -values))


@pytest.mark.parametrize(
    ("type", "table"), [("f16", magnitudes(5, 10, 0x7C01)), ("bf16", magnitudes(8, 7, 0x7F81))]
)
def test_halves_round_to_their_nearest_code(type, table):
    values = around(table)
    for direction in DIRECTIONS:
        expected = search(table, values, direction) | np.signbit(values) << 15
        assert apply(f"cvt.{direction}.{type}.f32 d, a;", np.uint16, values).tolist() == expected.tolist()
    a, b, c = np.random.default_rng(0).integers(
        len(table) // 2 - 900, len(table) // 2 + 900, (3, COUNT), np.uint16
    )
    expected = search(table, table[a] * table[b] + table[c], "rn").tolist()
    assert apply(f"fma.rn.{type} d, a, b, c;", np.uint16, a, b, c).tolist() == expected
    pairs = apply(f"fma.rn.{type}x2 d, a, b, c;", np.uint32, *(x.view(np.uint32) for x in (a, b, c)))
    assert pairs.view(np.uint16).tolist() == expected


@pytest.mark.parametrize(
    ("type", "table"), [("e4m3", magnitudes(4, 3, 0x7F)), ("e5m2", magnitudes(5, 2, 0x7C))]
)
def test_eight_bit_floats_saturate(type, table):
    values = around(table)
    codes = apply(f"cvt.rn.satfinite.{type}x2.f32 d, a, 0f00000000;", np.uint16, values)
    nearest = search(np.append(table, np.inf), values, "rn")
    assert (codes >> 8).tolist() == (nearest | np.signbit(values) << 7).tolist()
    halves = apply(f"cvt.rn.f16x2.{type}x2 d, a;", np.uint32, codes).view(np.float16)
    assert halves[1::2].tolist() == np.copysign(table[nearest], values).tolist()


NAN, TINY = np.nan, 1e-40


@pytest.mark.parametrize(
    ("statement", "result", "a", "b", "expected"),
    [
        ("min.f32 d, a, b;", "f4", [NAN, 1, 0.0, -0.0], [2, NAN, -0.0, 0.0], [2, 1, -0.0, -0.0]),
        ("max.NaN.f32 d, a, b;", "f4", [NAN, -0.0], [2, 0.0], [NAN, 0.0]),
        ("max.xorsign.abs.f32 d, a, b;", "f4", [-3, -1], [2, -2], [-3, 2]),
        ("add.ftz.f32 d, a, b;", "f4", [TINY, 1.5e-38, -TINY], [TINY, -1.4e-38, -0.0], [0, 0, -0.0]),
        ("mul.sat.f32 d, a, b;", "f4", [2, -1, NAN, 0.5], [2, 1, 1, 0.5], [1, 0, 0, 0.25]),
        ("copysign.f32 d, a, b;", "f4", [-0.0, 1], [2, -3], [-2, 3]),
        ("cvt.rni.f32.f32 d, a;", "f4", [0.5, 1.5, -0.4], [0] * 3, [0, 2, -0.0]),
        ("cvt.rzi.s32.f32 d, a;", "i4", [NAN, 3e9, -3e9, -1.9], [0] * 4, [0, 2**31 - 1, -(2**31), -1]),
        ("cvt.rpi.u64.f32 d, a;", "u8", [NAN, 2e19, -5, TINY], [0] * 4, [2**63, 2**64 - 1, 0, 1]),
        ("cvt.rn.relu.f16x2.f32 d, a, b;", "u4", [1, -1], [-2, 2], [0x3C000000, 0x4000]),
        ("cvt.rna.tf32.f32 d, a;", "f4", [1 + 2**-11, -1 - 2**-12], [0, 0], [1 + 2**-10, -1]),
        ("set.ne.u32.f32 d, a, b;", "i4", [NAN, 1, 0.0], [1, 2, -0.0], [0, -1, 0]),
        ("set.geu.f32.f32 d, a, b;", "f4", [NAN, 1], [1, 2], [1, 0]),
        ("div.rn.f32 d, a, b;", "u4", [0], [0], [0x7FFFFFFF]),
        ("ex2.approx.f32 d, a;", "f4", [3, -np.inf], [0, 0], [8, 0]),
        ("add.f32 d, a, 0.1;", "f4", [0], [0], [0.1]),
    ],
)
def test_special_values(statement, result, a, b, expected):
    found = apply(statement, result, np.array(a, np.float32), np.array(b, np.float32))
    assert_same(found, np.array(expected, result))
