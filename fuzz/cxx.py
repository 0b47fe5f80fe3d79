"""Fuzz the C++ lexer, conditions, macro expansion, declarations, and a whole scan of one file."""

import tempfile
from pathlib import Path

from harness import REPOSITORY, Target, main

from kernelwright.cxx.conditions import ALWAYS
from kernelwright.cxx.declarations import read_function_head
from kernelwright.cxx.expressions import parse_condition
from kernelwright.cxx.headers import parse_macros
from kernelwright.cxx.lexer import code_tokens, spellings, tokenize
from kernelwright.cxx.limits import SourceError
from kernelwright.cxx.macros import expand
from kernelwright.scan import Profile, read_inventory

CASES = REPOSITORY / "tests/scan/cases"
SOURCES = [
    b"".join(path.read_bytes() for path in sorted(case.rglob("*")) if path.suffix in (".h", ".cc", ".cu"))
    for case in sorted(CASES.iterdir())
    if case.is_dir()
] + [
    b"""#include "header.h"
#ifndef N
#define N 2
#endif
namespace a { extern "C" {
#if N > 1 && defined(B)
template <int S> __global__ void __launch_bounds__(N) k(const float* __restrict__ x, int n = {}) {
#else
GLOBAL void k(void (*f)(int)) {
#endif
  if (n) { const char* s = R"x(})x"; } }
}}
using real = double;
EACH(WRAP)
TORCH_LIBRARY(ns, m) { m.def("f(Tensor x) -> Tensor");
#ifdef B
  m.impl("f", TORCH_FN(f));
#endif
}
"""
]
HEADER = """#pragma once
#define GLOBAL __global__
#define EACH(m) m(p, real) m(q, int)
#if B
#define WRAP(n, ...) PD_REGISTER_KERNEL(n##_b, CPU, L, a::k, __VA_ARGS__) {}
#else
#define WRAP(n, t) PD_REGISTER_KERNEL(n, GPU, L, a::k, t) {}
#endif
"""
CONDITIONS = [
    b"defined(A) && !defined B || (V >= 8 * 1000 + 1 and not V == 3)",
    b"(A ? B : 2) > -1 && __has_include(<x/y.h>) || F(1, 2) != 0x10u",
    b"'a' << 2 >= ~V % 7 || 1'000 / (W - 1) <= 3 && ((V < 2) == 0)",
]
MACROS = [
    b'#define S(x) #x\n#define C(a, b) a ## b\n#define A A C(x, y) S("\\n")\nA C(, 1) S(C(A, B))',
    b"#define V(f, ...) f(0, ##__VA_ARGS__ __VA_OPT__(, 1))\n#define g(a...) V(g, a) #a\nV(g) g(1, (2))(4)",
]
HEADS = [
    b"template <typename T, int N = f(1)> static A<B<T>> ns::k<T>(const T& x UNUSED, int (*p)[3] = {1, 2})",
    b"__global__ void __launch_bounds__(1) k([[maybe_unused]] std::map<int, F<void(int)>> m, bool b = a < c)",
]


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def lexer(data: bytes) -> None:
    text = text_of(data)
    assert "".join(token.text for token in tokenize(text)) == text
    assert all(text[token.offset : token.end] == token.text for token in code_tokens(text))
    spellings(text)


def conditions(data: bytes) -> None:
    try:
        condition = parse_condition(text_of(data))
        printed = str(condition)
        closed = parse_condition(text_of(data), closed=True)
    except SourceError:
        return
    if all(macro.isidentifier() for macro in condition.macros):
        assert parse_condition(printed) is condition
        assert condition.holds({}) == (closed is ALWAYS)
    else:
        parse_condition(printed)


def macros(data: bytes) -> None:
    definitions, _, text = text_of(data).replace("\0", "").rpartition("\n")
    try:
        assert "\0" not in expand(text, parse_macros(definitions).get)
    except SourceError:
        pass


def declarations(data: bytes) -> None:
    text = text_of(data)
    if head := read_function_head(text):
        assert 0 <= head.start <= head.name_start < head.end <= len(text)
        assert text[head.end - 1] == ")"


def scan(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "header.h").write_text(HEADER)
        Path(folder, "fuzzed_kernel.h").write_bytes(data)
        for profile in None, Profile(define=("B",)):
            inventory = read_inventory(folder, profile=profile, cache=False)
            assert all(fault.span for fault in inventory.diagnostics)
            for kernel in inventory.kernels:
                assert 1 <= kernel.line <= data.count(b"\n") + data.count(b"\r") + 1
                assert kernel.condition is ALWAYS or profile is None


if __name__ == "__main__":
    main(
        {
            "lexer": Target(lexer, SOURCES),
            "conditions": Target(conditions, CONDITIONS),
            "macros": Target(macros, MACROS),
            "declarations": Target(declarations, HEADS),
            "scan": Target(scan, SOURCES + SOURCES[-1:] * 10),
        }
    )
