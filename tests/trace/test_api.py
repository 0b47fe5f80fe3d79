"""Reading a header: which functions count, their types, and what happens to bad input."""

import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from kernelwright.core.diagnostics import InputError, UsageError
from kernelwright.cxx import confinement
from kernelwright.trace import read_api
from kernelwright.trace.model import Kind, declare

TYPES = """
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
typedef unsigned char uuid[16];
typedef const int fixed;
typedef enum { LOW = -1, HIGH = 2, SAME = 2 } level;
typedef enum { TOP = 0xffffffffu } mask;
typedef struct { char tag; int bits : 3; union { int i; float f; }; double xs[2]; } record;
typedef struct queue* handle;
typedef int callback(int);
int scalars(bool b, signed char c, size_t n, fixed i, float f, long double d, level l, mask m);
int pointers(const char* s, char* restrict out, const float* x, handle h, record* r,
             callback cb, int (*g)(void));
int arrays(const uuid u, va_list ap, int n, float m[n][n], int (*rows)[3], const char id[8], const char s[]);
record by_value(record r, _Complex double z);
"""


def names(header, **options):
    return [function.name for function in read_api(header, **options).functions]


def refusal(header, **options):
    with pytest.raises(InputError) as failure:
        read_api(header, **options)
    return failure.value.diagnostics[0]


@pytest.fixture
def types(write):
    functions = read_api(write("types.h", TYPES)).functions
    return {each.name: {part.name: part.type for part in each.parameters} for each in functions}


def test_kinds(types):
    kinds = {name: " ".join(ctype.kind for ctype in each.values()) for name, each in types.items()}
    assert kinds == {
        "scalars": "bool signed unsigned signed float float enum enum",
        "pointers": "string pointer pointer pointer pointer function-pointer function-pointer",
        "arrays": "pointer pointer signed pointer pointer pointer string",
        "by_value": "record other",
    }


def test_enums_pointees_and_fields(types):
    assert types["scalars"]["l"].enumerators == (("LOW", -1), ("HIGH", 2), ("SAME", 2))
    assert types["scalars"]["m"].enumerators == (("TOP", 2**32 - 1),)
    assert types["pointers"]["x"].pointee.const
    assert types["pointers"]["h"].pointee.size == 0
    assert (types["arrays"]["u"].length, types["arrays"]["u"].pointee.const) == (16, True)
    fields = types["by_value"]["r"].fields
    layout = [(field.name, field.offset, field.bits) for field in fields]
    assert layout == [("tag", 0, 0), ("bits", 1, 3), ("", 4, 0), ("xs", 8, 0)]
    assert types["by_value"]["r"].alignment == 8
    assert (fields[2].type.union, fields[3].type.kind, fields[3].type.length) == (True, Kind.ARRAY, 2)


def test_gcc_can_declare_assign_and_pass_every_type_and_agrees_on_its_size(types, write, run):
    code = '#include "types.h"\n'
    for name, parameters in types.items():
        body = "".join(
            f"extern __typeof__({ctype.spelling}) {name}_{each}; {name}_{each} = {name}_{each};"
            f'_Static_assert(sizeof {name}_{each} == {ctype.size}, "{each}");\n'
            for each, ctype in parameters.items()
        )
        arguments = ", ".join(f"{name}_{each}" for each in parameters)
        code += f"void use_{name}(void) {{ {body} {name}({arguments}); }}"
    run("gcc", "-fsyntax-only", "-Werror", write("use.c", code))


@pytest.mark.parametrize(
    ("spelling", "declared"),
    [
        ("const char *", "const char *x"),
        ("int[2][3]", "int x[2][3]"),
        ("void (*)(int)", "void (*x)(int)"),
        ("void (*const)(int)", "void (*const x)(int)"),
        ("int *(*)[3]", "int *(*x)[3]"),
        ("void (*(*)(int))(char)", "void (*(*x)(int))(char)"),
        ("std::function<void (int)> &", "std::function<void (int)> &x"),
        ("typeof (*p) *", "typeof (*p) *x"),
    ],
)
def test_a_name_goes_where_c_wants_it(spelling, declared):
    assert declare(spelling, "x") == declared


def test_the_api_is_the_header_and_what_it_includes_from_its_own_folder(write):
    write("lib/detail/inner.h", "int inner(void);\n")
    write("other/outer.h", "int outer(void);\n")
    write("lib/extra.h", "int extra(void);\n")
    text = '#include <stdio.h>\n#include "detail/inner.h"\n#include "../other/outer.h"\n'
    write(
        "lib/api.h", text + "int own(void);\nstatic inline int helper(void) { return 1; }\nint own(void);\n"
    )
    assert names("lib/api.h") == ["inner", "own"]
    assert names("lib/api.h", also=["lib/extra.h"], prefix=["ow", "ex"]) == ["own", "extra"]


def test_a_header_in_a_compiler_folder_owns_only_itself():
    if not Path("/usr/include/zlib.h").exists():
        pytest.skip("needs zlib's header")
    found = names("/usr/include/zlib.h")
    assert "deflate" in found
    assert "read" not in found


def test_names_equal_gccs(write, run):
    if not Path("/usr/include/sqlite3.h").exists():
        pytest.skip("needs SQLite's header")
    run("gcc", "-fsyntax-only", "-aux-info", "list", write("a.c", "#include <sqlite3.h>\n"))
    listed = set(re.findall(r"\b(sqlite3_\w+) \((?!\*)", Path("list").read_text()))
    assert set(names("/usr/include/sqlite3.h")) == listed


def test_a_header_that_uses_vector_intrinsics_is_read(write):
    text = "#ifdef __SSE2__\n#include <emmintrin.h>\n#endif\nint f(int);\n"
    assert names(write("api.h", text)) == ["f"]


def test_symbols_redeclarations_and_made_up_names(write):
    text = 'int f(); int f(int arg1, int); int f(int, int) __asm__("f_v2"); int g(); int h(int, ...);'
    f, g, h = read_api(write("api.h", text)).functions
    assert (f.symbol, [each.name for each in f.parameters]) == ("f_v2", ["arg1", "arg1_"])
    assert (g.prototyped, g.variadic, h.variadic) == (False, False, True)


def test_cxx_keeps_one_function_of_each_name(write):
    text = """
    int f(double);
    extern "C" { int f(int); }
    template <class T> int t(T); template <> int t(int);
    inline int helper() { return 1; }
    namespace detail { int hidden(); }
    struct S { int member(); }; S operator+(S, S); int operator_count(const S&);
    """
    api = read_api(write("api.hpp", text))
    assert [(each.name, each.symbol[:2]) for each in api.functions] == [("f", "f"), ("operator_count", "_Z")]
    assert [(each.code, each.span.line) for each in api.warnings] == [("overload-left-out", 2)]
    assert api.functions[1].parameters[0].type.reference


def test_defines_choose_the_branch(write):
    write("api.h", "#if WIDE == 2\nint wide(void);\n#else\nint narrow(void);\n#endif\n")
    assert (names("api.h"), names("api.h", define=["WIDE=2"])) == (["narrow"], ["wide"])
    with pytest.raises(UsageError, match="name of a macro"):
        read_api("api.h", define=["-o"])


def test_a_file_as_windows_saves_it(write):
    header = write("café dir/a.h", b"\xef\xbb\xbf// caf\xe9\r\n/* \xc3\xa9 */ int f(int a,\r\n int b);\r\n")
    (function,) = read_api(header).functions
    assert (function.prototype, function.location[1:3]) == ("int f(int a, int b)", (2, 13))
    assert refusal(write("wide.h", "int f(void);".encode("utf-16"))).code == "not-utf8"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("int f(void);\nint g(size_t n, int m);\n", 2, "unknown type name `size_t`"),
        ('\n#include "absent.h"\n', 2, "file not found"),
        ("int f(void);\nint g(int a,\n", 2, "ends inside a declaration"),
        ("int f(void);\nconst\n", 2, "ends inside a declaration"),
        ('#include "api.h"\n', 1, "nested too deeply"),
        (b"#error caf\xe9\n", 1, "caf"),
    ],
)
def test_an_error_stops_the_run_at_its_line(write, text, line, message):
    write("api.h", text)
    fault = refusal("api.h")
    assert (fault.code, fault.span.file, fault.span.line) == ("header-error", "api.h", line)
    assert message in fault.message


def test_an_unclosed_linkage_block_is_named(write):
    fault = refusal(write("api.h", 'extern "C" {\nint f();\n'), language="c++")
    assert (fault.span.line, fault.message) == (1, "this `{` is never closed")


@pytest.mark.parametrize(
    "text",
    [
        "#define D(x) x x\n" + "D(" * 40 + ";" + ")" * 40,
        "enum { a = " + "!" * 500_000 + "1 };",
        "void f(int " + "*" * 100 + "p);",
        "struct s0 { char c; };"
        + "".join(f"struct s{n + 1} {{ struct s{n} a, b; }};" for n in range(30))
        + "void f(struct s30 s);",
    ],
    ids=["macro", "stack", "depth", "fields"],
)
def test_a_header_past_the_limits_is_refused(write, monkeypatch, text):
    if threading.active_count() > 1:
        pytest.skip("the limits need a process with one thread")
    monkeypatch.setattr(confinement, "MAX_BYTES", 200 << 20)
    assert refusal(write("api.h", text)).code == "limit-exceeded"


DOUBLING = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))


@pytest.fixture
def only_the_limit_in_place(monkeypatch):
    """It is made short, and the others long."""
    if threading.active_count() > 1:
        pytest.skip("the limits need a process with one thread")
    monkeypatch.setattr(confinement, "MAX_SECONDS_IN_PLACE", 0.1)
    monkeypatch.setattr(confinement, "MAX_SECONDS", 3600)
    monkeypatch.setattr(confinement, "MAX_BYTES", 4 << 30)


@pytest.mark.parametrize(
    "text",
    [
        f"#define A0 int f(void);\n{DOUBLING}A40",
        '#if __INCLUDE_LEVEL__ < 40\n#include "./api.h"\n#include "sub/../api.h"\n#endif\n',
    ],
    ids=["macro", "include"],
)
def test_a_header_that_multiplies_in_little_memory_is_refused(write, only_the_limit_in_place, text):
    write("sub/other.h", "")
    assert refusal(write("api.h", text)).code == "limit-exceeded"


def test_a_header_may_take_long_over_many_files(write, only_the_limit_in_place):
    for number in range(150):
        write(f'a"\\b/{number}.h', "A15\n")
    parts = "".join(f"#include <{number}.h>\n" for number in range(150))
    header = write("api.h", f"#define A0\n{DOUBLING}{parts}int f(void);")
    assert [each.name for each in read_api(header, include=['a"\\b']).functions] == ["f"]


def test_a_slow_machine_gets_more_time(write, only_the_limit_in_place, monkeypatch):
    monkeypatch.setattr(confinement, "_USUAL_SUM_SECONDS", 1e-6)
    assert read_api(write("api.h", f"#define A0\n{DOUBLING}A21 int f(void);")).functions


def test_the_depfile_lists_included_files(write, cli):
    write("inc/inner.h", "typedef int status;\n")
    write("api.h", "#include <inner.h>\nstatus f(void);\n")
    assert cli("trace", "api", "api.h", "-I", "inc", "-o", "list", "--depfile", "list.d").status == 0
    assert {Path(word).name for word in Path("list.d").read_text().split()} >= {"api.h", "inner.h", "inc"}


def test_a_header_can_come_through_a_pipe(run):
    assert "piped" in run("kernelwright", "trace", "api", "-", input="int piped(void);")


def test_a_missing_extra_or_compiler_is_named(write, monkeypatch):
    write("api.h", "int f(void);\n")
    script = "import sys; sys.modules['clang'] = None; from kernelwright.cli import main; "
    script += "sys.exit(main(sys.argv[1:]))"
    result = subprocess.run([sys.executable, "-c", script, "trace", "api", "api.h"], capture_output=True)
    assert (result.returncode, b'pip install ".[trace]"' in result.stderr) == (2, True)
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(UsageError, match="no-such-compiler"):
        read_api("api.h")


def test_a_system_header_that_declares_nothing_owns_what_is_named_after_it(write, work, monkeypatch):
    for name, text in {
        "pack.h": '#include "pack/base.h"\n#include "pack_more.h"\n#include "package.h"',
        "pack/base.h": "int pack_open(void);",
        "pack_more.h": "int pack_close(void);",
        "package.h": '#include "package_more.h"\nint package_own(void);',
        "package_more.h": "int package_other(void);",
    }.items():
        write(f"system/{name}", text)
    monkeypatch.setenv("CC", f"cc -isystem {work}/system")
    names = [[each.name for each in read_api(f"system/{name}.h").functions] for name in ("pack", "package")]
    assert names == [["pack_open", "pack_close"], ["package_own"]]
