"""Integer instructions against their definitions, written bit by bit in Python's unbounded integers."""

import random

import numpy as np
import pytest
from support.ptx_snippets import apply

TYPES = ["u16", "s16", "u32", "s32", "u64", "s64"]
COUNT = 400


def limits(type):
    bits = int(type[1:])
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if type[0] == "s" else (0, 2**bits - 1)


def dtype(type):
    return np.dtype(f"{'i' if type[0] == 's' else 'u'}{int(type[1:]) // 8}")


def samples(rng, type):
    low, high = limits(type)
    edges = [low, low + 1, high, high - 1, high // 2 + 1, 0, 1, max(low, -1)]
    return [rng.choice([*edges, *[rng.randint(low, high), rng.randint(0, 70)] * 6]) for _ in range(COUNT)]


def check(statement, result, sources, definition):
    rng = random.Random(statement)
    columns = [samples(rng, type) for type in sources]
    if ";" not in statement:
        statement += f" d, {', '.join('abce'[: len(sources)])};"
    found = apply(
        statement, dtype(result), *(np.array(c, dtype(t)) for c, t in zip(columns, sources, strict=True))
    )
    modulus = 2 ** int(result[1:])
    for value, *operands in zip(found.tolist(), *columns, strict=True):
        assert value % modulus == definition(*operands) % modulus, (statement, operands)


def clamp(value, type):
    low, high = limits(type)
    return max(low, min(high, value))


def bit(value, position):
    return value >> position & 1


def from_bits(function, width=32):
    return sum(int(function(position)) << position for position in range(width))


def field(value, start, width, signed):
    return (value >> start) % 2**width - (bit(value, start + width - 1) << width if signed else 0)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("type", TYPES)
def test_arithmetic_wraps(type):
    bits = int(type[1:])
    for name, definition in {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul.lo": lambda a, b: a * b,
        "mul.hi": lambda a, b: a * b >> bits,
        "min": min,
        "max": max,
        "div": lambda a, b: quotient(a, b) if b else -1,
        "rem": lambda a, b: a - quotient(a, b) * b if b else -1,
    }.items():
        check(f"{name}.{type}", type, [type] * 2, definition)
    check(f"mad.lo.{type}", type, [type] * 3, lambda a, b, c: a * b + c)
    check(f"mad.hi.{type}", type, [type] * 3, lambda a, b, c: (a * b >> bits) + c)
    check(f"sad.{type}", type, [type] * 3, lambda a, b, c: c + abs(a - b))
    check(f"shr.{type}", type, [type, "u32"], lambda a, n: a >> min(n, bits))
    check(f"shl.b{bits}", type, [type, "u32"], lambda a, n: a << min(n, bits))
    check(f"set.lt.u32.{type}", "u32", [type] * 2, lambda a, b: -(a < b))
    check(f"slct.{type}.s32", type, [type, type, "s32"], lambda a, b, c: a if c >= 0 else b)
    if bits < 64:
        wide = f"{type[0]}{2 * bits}"
        check(f"mad.wide.{type}", wide, [type, type, wide], lambda a, b, c: a * b + c)
    if type[0] == "s":
        check(f"abs.{type}", type, [type], abs)
        check(f"neg.{type}", type, [type], lambda a: -a)


def test_saturation_and_packed_halves():
    check("add.sat.s32", "s32", ["s32"] * 2, lambda a, b: clamp(a + b, "s32"))
    check("sub.sat.s32", "s32", ["s32"] * 2, lambda a, b: clamp(a - b, "s32"))
    check("mad.hi.sat.s32", "s32", ["s32"] * 3, lambda a, b, c: clamp((a * b >> 32) + c, "s32"))
    check("max.relu.s32", "s32", ["s32"] * 2, lambda a, b: max(a, b, 0))
    check(
        "min.s16x2",
        "u32",
        ["u32"] * 2,
        lambda a, b: sum(min(field(a, at, 16, True), field(b, at, 16, True)) % 2**16 << at for at in (0, 16)),
    )
    check(
        "cvt.pack.sat.s8.s32.b32",
        "u32",
        ["s32", "s32", "u32"],
        lambda a, b, c: clamp(b, "s8") % 256 | clamp(a, "s8") % 256 << 8 | c << 16,
    )
    check("cvt.pack.sat.u16.s32", "u32", ["s32"] * 2, lambda a, b: clamp(b, "u16") | clamp(a, "u16") << 16)


@pytest.mark.parametrize("type", ["u32", "s32"])
def test_products_of_parts(type):
    signed = type == "s32"
    check(
        f"mul24.hi.{type}",
        type,
        [type] * 2,
        lambda a, b: field(a, 0, 24, signed) * field(b, 0, 24, signed) >> 16,
    )
    check(
        f"dp4a.{type}.s32",
        type,
        [type] * 3,
        lambda a, b, c: c + sum(field(a, at, 8, signed) * field(b, at, 8, True) for at in (0, 8, 16, 24)),
    )
    check(
        f"dp2a.hi.{type}.u32",
        type,
        [type] * 3,
        lambda a, b, c: (
            c + sum(field(a, 16 * n, 16, signed) * field(b, 16 + 8 * n, 8, False) for n in (0, 1))
        ),
    )


def test_carries_chain():
    split = ".reg .b32 a0, a1, b0, b1, x, y; mov.b64 {a0, a1}, a; mov.b64 {b0, b1}, b;"
    for name, definition in (("add", lambda a, b: a + b), ("sub", lambda a, b: a - b)):
        chain = f"{name}.cc.u32 x, a0, b0; {name}c.cc.u32 y, a1, b1;"
        check(f"{split} {chain} mov.b64 d, {{x, y}};", "u64", ["u64"] * 2, definition)
        check(
            f"{split} {chain} {name}c.u32 d, 0, 0;",
            "u32",
            ["u64"] * 2,
            lambda a, b, f=definition: f(a, b) >> 64,
        )
    check("sub.cc.u32 d, a, b; addc.u32 d, 0, 0;", "u32", ["u32"] * 2, lambda a, b: a >= b)
    product = "mad.lo.cc.u32 x, a0, a1, b0; madc.hi.u32 y, a0, a1, b1; mov.b64 d, {x, y};"
    check(split + product, "u64", ["u64"] * 2, lambda a, b: a % 2**32 * (a >> 32) + b)


@pytest.mark.parametrize("source", ["u8", "s8", *TYPES])
def test_conversions_extend_as_their_types_are_signed(source):
    for result in ["u8", "s8", *TYPES]:
        wrapped = lambda a, r=result: field(a, 0, int(r[1:]), r[0] == "s")  # noqa: E731
        check(f"cvt.{result}.{source}", "u64", [source], wrapped)
        check(f"cvt.sat.{result}.{source}", "u64", [source], lambda a, r=result: clamp(a, r))


@pytest.mark.parametrize("width", [32, 64])
def test_bit_fields(width):
    word, top = f"u{width}", width - 1

    def extract(a, start, length, signed):
        start, length = start % 256, length % 256
        sign = bit(a, min(start + length - 1, top)) if signed and length else 0
        return from_bits(lambda i: bit(a, start + i) if i < length and start + i <= top else sign, width)

    def insert(a, b, start, length):
        return from_bits(
            lambda i: bit(a, i - start % 256) if 0 <= i - start % 256 < length % 256 else bit(b, i), width
        )

    check(f"bfe.u{width}", word, [word, "u32", "u32"], lambda *operands: extract(*operands, False))
    check(f"bfe.s{width}", word, [word, "u32", "u32"], lambda *operands: extract(*operands, True))
    check(f"bfi.b{width}", word, [word, word, "u32", "u32"], insert)
    check(f"brev.b{width}", word, [word], lambda a: from_bits(lambda i: bit(a, top - i), width))
    check(f"popc.b{width}", "u32", [word], int.bit_count)
    check(f"clz.b{width}", "u32", [word], lambda a: width - a.bit_length())
    check(f"bfind.s{width}", "u32", [f"s{width}"], lambda a: max(a, ~a).bit_length() - 1)
    check(f"bfind.shiftamt.u{width}", "u32", [word], lambda a: width - a.bit_length() if a else -1)


@pytest.mark.parametrize(("mode", "limit"), [("clamp", lambda n: min(n, 32)), ("wrap", lambda n: n % 32)])
def test_counts_are_clamped_or_wrapped(mode, limit):
    check(f"shf.l.{mode}.b32", "u32", ["u32"] * 3, lambda a, b, n: (b << 32 | a) << limit(n) >> 32)
    check(f"shf.r.{mode}.b32", "u32", ["u32"] * 3, lambda a, b, n: (b << 32 | a) >> limit(n))
    check(
        f"bmsk.{mode}.b32", "u32", ["u32"] * 2, lambda a, n: from_bits(lambda i: 0 <= i - limit(a) < limit(n))
    )
    check(
        f"szext.{mode}.s32", "u32", ["u32"] * 2, lambda a, n: field(a, 0, limit(n), True) if limit(n) else 0
    )


def test_permutations_and_tables():
    def permute(a, b, selector):
        picked = [
            (field(b << 32 | a, 8 * (selector >> at & 7), 8, False), bit(selector, at + 3))
            for at in (0, 4, 8, 12)
        ]
        return sum((255 * (byte >> 7) if fills else byte) << 8 * n for n, (byte, fills) in enumerate(picked))

    def nth(mask, base, offset):
        base, offset = base % 32, offset % 16 - 8
        walk = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
        return [*(at for at in walk if bit(mask, at)), *[-1] * 8][max(abs(offset), 1) - 1]

    check("prmt.b32", "u32", ["u32"] * 3, permute)
    check("prmt.b32.f4e", "u32", ["u32"] * 3, lambda a, b, c: (b << 32 | a) >> 8 * (c % 4))
    check("lop3.b32 d, a, b, c, (0xF0 & 0xCC) ^ ~0xAA;", "u32", ["u32"] * 3, lambda a, b, c: a & b ^ ~c)
    check("and.b32 b, b, 31; and.b32 c, c, 15; sub.s32 c, c, 8; fns.b32 d, a, b, c;", "u32", ["u32"] * 3, nth)
    both = ".reg .pred p, q, r; setp.ne.u32 r, c, 0; setp.hi.xor.u32 p|q, a, b, !r;"
    both += "selp.u32 d, 1, 0, p; @q add.u32 d, d, 2;"
    check(both, "u32", ["u32"] * 3, lambda a, b, c: 1 if (a > b) != (c == 0) else 2)
