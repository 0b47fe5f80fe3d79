"""Macros, includes and builds, as they bear on any dialect."""

import pytest

from kernelwright.core.diagnostics import InputError, UsageError
from kernelwright.scan import Dialect, read_inventory


class Plain(Dialect):
    """`ADD(name, arguments...)`, with the statements of a body as further kernels."""

    name = "plain"
    calls = frozenset(["ADD_KERNEL", "CHAIN"])

    def read_call(self, call):
        if call.name == "CHAIN":
            return [self.kernel(each, "".join(each.text.split())) for each in call.chain()]
        statements = [self.kernel(each, " ".join(each.text.split())) for each in call.body()]
        return [self.kernel(call, " ".join(call.arguments)), *statements]


@pytest.fixture
def scan(write):
    def scan_files(text, files=None, root=".", **options):
        for name, content in {f"{root}/main.cc": text, **(files or {})}.items():
            write(name, content)
        inventory = read_inventory(root, dialects=[Plain()], **options)
        kernels = [(kernel.name, kernel.when) if kernel.when else kernel.name for kernel in inventory.kernels]
        return kernels + [f"{fault.code} at {fault.span.line}" for fault in inventory.diagnostics]

    return scan_files


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("#define ALIAS ADD_KERNEL\nALIAS(a)", ["a"]),
        ("#define BY(kind, n) ADD_##kind(n)\nBY(KERNEL, a)", ["a"]),
        ("#define M(n) ADD_KERNEL(#n)\n#define ALL(m) m(a) m(b)\nALL(M)", ['"a"', '"b"']),
        ("#define LIST X(a) X(b)\n#define X(n) ADD_KERNEL(n)\nLIST\n#undef X\nLIST", ["a", "b"]),
        ("#define DROP(...)\nDROP(x, f(y), ADD_KERNEL(a))\nADD_KERNEL(b)", ["b"]),
        ("#define DROP(...)\nDROP(int x; ADD_KERNEL(a); ADD_KERNEL(b);)\nADD_KERNEL(c)", ["c"]),
        (
            "#ifdef G\n#define IF_G(x) x\n#else\n#define IF_G(x)\n#endif\nIF_G(ADD_KERNEL(a))",
            [("a", "defined(G)")],
        ),
        ("#ifdef G\n#define N 1\n#else\n#define N (1)\n#endif\n#if N\nADD_KERNEL(a)\n#endif", ["a"]),
        (
            "#ifndef N\n#define N 4\n#endif\nADD_KERNEL(N)\n#if N > 5\nADD_KERNEL(b)\n#endif",
            ["4", ("b", "N >= 6")],
        ),
        ("#ifndef MAIN_H\n#define MAIN_H\nADD_KERNEL(a)\n#endif", ["a"]),
        ("#define HAS defined(G)\n#if HAS\nADD_KERNEL(a)\n#endif", [("a", "defined(G)")]),
        ("#ifdef A\n#elifdef B\nADD_KERNEL(a)\n#endif", [("a", "!defined(A) && defined(B)")]),
        ("#if A\nADD_KERNEL(a,\n#endif\n#if !A\nADD_KERNEL(b,\n#endif\nc)", [("a c", "A"), ("b c", "!A")]),
        ("#define ADD_KERNEL(n) gone\nMY_ADD_KERNEL(x) ADD_KERNEL_2(y) ADD_KERNEL(a)", ["a"]),
        ("#if 0\n#if (\nADD_KERNEL(\n#endif\n#endif\nADD_KERNEL(a)", ["a"]),
        ("// \\\nADD_KERNEL(x)\n/* \n#if 0 */ ADD_KERNEL(a) // ADD_KERNEL(y)", ["a"]),
        ("ADD_KERNEL /* why */\n (a, // )\n b)", ["a b"]),
        ("#if 1 +\nADD_KERNEL(a)\n#endif\nADD_KERNEL(b)", ["b", "syntax-error at 2"]),
        ("#if A\nADD_KERNEL(a)", [("a", "A"), "syntax-error at 1"]),
        ("ADD_KERNEL(a)\n#endif", ["a", "syntax-error at 2"]),
        ("ADD_KERNEL(a)\n/* ADD_KERNEL(b)\nADD_KERNEL(c)", ["a", "syntax-error at 2"]),
        ("ADD_KERNEL(a, {}\nADD_KERNEL(b) {}", ["b", "syntax-error at 1"]),
        ("#define M(n) ADD_KERNEL(n)\nM(a, b)\nM(c)", ["c", "syntax-error at 2"]),
        ("#define M(n) ADD_KERNEL(n)\nFOR_EACH(M)", ["unknown-macro at 2"]),
    ],
)
def test_what_one_file_registers(scan, text, found):
    assert scan(text) == found


def test_a_body_gives_each_statement_once_with_its_own_condition(scan):
    text = """#define DEF(n) m.def(#n)
    ADD_KERNEL(lib) {
      DEF(a);
    #ifdef A
      b([] { return 1; });
    #endif
    #if B
      c(1,
    #else
      c(2,
    #endif
        3);
      if (x) { d(); }
    }
    outside();"""
    assert scan(text) == [
        *("lib", 'm.def("a");', ("b([] { return 1; });", "defined(A)")),
        *(("c(1, 3);", "B"), ("c(2, 3);", "!B"), "if (x) {", "d();"),
    ]


def test_a_body_or_chain_may_start_in_a_macro(scan):
    assert scan("#define OPEN ADD_KERNEL(lib) { a();\nOPEN b(); } c();") == ["lib", "a();", "b();"]
    assert scan("#define C CHAIN().a()\nC\n#if B\n.b()\n#endif\n; c();") == [
        (".a().b();", "B"),
        (".a();", "!B"),
    ]


WRAPPER = "#define WRAP(n) ADD_KERNEL(n)"


@pytest.mark.parametrize(
    ("include", "header", "options"),
    [
        ('"wrap.h"', "top/src/wrap.h", {}),
        ('"../other/wrap.h"', "top/other/wrap.h", {}),
        ('"top/other/wrap.h"', "top/other/wrap.h", {}),
        ("<lib/wrap.h>", "top/src/deep/include/lib/wrap.h", {}),
        ('"project/old_name/impl/wrap.h"', "top/src/impl/wrap.h", {}),
        ("<wrap.h>", "elsewhere/wrap.h", {"include": ["elsewhere"]}),
        ('"wrap.cc"', "top/src/wrap.cc", {}),
        ('"wrap.macros"', "top/src/wrap.macros", {}),
    ],
)
def test_where_headers_are_found(scan, include, header, options):
    assert scan(f"#include {include}\nWRAP(a)", {header: WRAPPER}, root="top/src", **options) == ["a"]


def test_a_wrapper_out_of_sight_is_reported(scan):
    assert scan('\n/*\n#include "wrap.h"\n*/ WRAP(a)', {"wrap.h": WRAPPER}) == ["unknown-macro at 4"]
    assert scan("WRAP(a)", {"wrap.h": WRAPPER}) == ["unknown-macro at 1"]


def test_the_nearest_of_two_headers_wins(scan):
    files = {f"{side}/include/t.h": f"#define T {side}" for side in "xy"}
    files |= {f"{side}/src/k.cc": '#include "t.h"\nADD_KERNEL(T)' for side in "xy"}
    assert scan("", files) == ["x", "y"]


def test_headers_that_include_each_other(scan):
    files = {"a.h": f'#pragma once\n#include "b.h"\n{WRAPPER}', "b.h": '#include "a.h"\n#define T b'}
    assert scan('#include "b.h"\nWRAP(T)', files | {"z.cc": '#include "a.h"\nWRAP(T)'}) == ["b", "b"]


def test_a_header_sees_its_includers_macros(scan):
    header = "#if WIDE\n#define T wide\n#else\n#define T narrow\n#endif"
    assert scan('#define WIDE 1\n#include "t.h"\nADD_KERNEL(T)', {"t.h": header}) == ["wide"]


def test_an_included_list_is_read_with_each_definition_of_its_macro(scan):
    text = '#define X(n) ADD_KERNEL(n)\n#include "ops.def"\n#undef X\n#include "ops.def"\n'
    text += '#if G\n#define X(n) ADD_KERNEL(n##_g)\n#include "ops.def"\n#endif'
    assert scan(text, {"ops.def": "X(a)\n#ifdef B\nX(b)\n#endif"}) == [
        *("a", ("b", "defined(B)")),
        *(("a_g", "G"), ("b_g", "defined(B) && G")),
    ]


def test_a_single_file_can_be_the_root(write):
    write("wrap.h", WRAPPER)
    write("other.cc", "ADD_KERNEL(other)")
    inventory = read_inventory(write("one.cc", '#include "wrap.h"\nWRAP(a)'), dialects=[Plain()])
    assert [(kernel.name, kernel.file) for kernel in inventory.kernels] == [("a", "one.cc")]


BUILDS = "#if defined(PADDLE_WITH_HIP)\nADD_KERNEL(hip)\n#elif AT(2)\nADD_KERNEL(T)\n#endif"


def test_a_profile_and_definitions_select_one_build(scan, write):
    files = {"xpu/x.cc": "ADD_KERNEL(xpu)"}
    assert scan(BUILDS, files, profile="rocm") == ["hip"]
    assert scan(BUILDS, define=["AT(n)=n < 3", "T=given"]) == ["given", "xpu"]
    write("own.toml", 'version = 1\nextends = "rocm"\nundefine = ["PADDLE_WITH_HIP"]\ndefine = ["AT(n)=1"]')
    assert scan(BUILDS, profile="own.toml") == ["T"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("version = 2", "unknown-version"),
        ("version = 1\ndefines = []", "unknown-key"),
        ("version = 1\ndefine = 'A'", "invalid-value"),
        ("version = 1\ndefine = ['-DA']", "invalid-value"),
        ("version = 1\nextends = 'cudda'", "invalid-value"),
        ("version = 1\nexclude_folders = ['a/b']", "invalid-value"),
    ],
)
def test_a_faulty_profile_is_refused(scan, text, code):
    with pytest.raises(InputError, match=rf"own.toml:\d+:\d+: .*\[{code}\]"):
        scan("", {"own.toml": text}, profile="own.toml")


@pytest.mark.parametrize("options", [{"profile": "cudda"}, {"define": ["1=2"]}, {"include": ["absent"]}])
def test_wrong_options_are_usage_errors(scan, options):
    with pytest.raises(UsageError):
        scan("", **options)


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(40)) + "ADD_KERNEL(M40)",
        "ADD_KERNEL(\n" + "".join(f"#if F{i}\nt{i},\n#endif\n" for i in range(40)) + ")",
        "".join(f"#if N{i}\n" for i in range(2000)) + "ADD_KERNEL(a)\n" + "#endif\n" * 2000,
        "".join(f"#ifdef C{i}\n#define C{i + 1}\n#endif\n" for i in range(2000))
        + "#ifdef C2000\nADD_KERNEL(a)\n#endif",
    ],
    ids=["expansion", "variants", "nesting", "chain"],
)
def test_past_a_limit_the_rest_is_still_listed(scan, text):
    *kernels, fault = scan(text + "\nADD_KERNEL(rest)")
    assert (kernels, fault.split()[0]) == (["rest"], "limit-exceeded")
