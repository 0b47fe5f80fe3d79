"""APIs whose names or types are in a tracing header's way, judged by compiling and running the result."""

import re

import pytest

from kernelwright import trace
from kernelwright.core.diagnostics import InputError
from kernelwright.trace.styles import STYLES

STRICT = ["-Wall", "-Wextra", "-Werror", "-O2", "-I."]
COMPILERS = [("gcc", "a.c"), ("g++", "a.cc")]
BOUNDS = ["NONE", "FIRST", "LAST", "LAST_", "NUMBER", "ANY", "RESERVED_1", "none", "cb_data"]

PLAIN_PROGRAM = """
#define API_TRACE_IMPLEMENTATION
#include "trace.h"
%s
static void kw_show(const api_trace_call_t* kw_call, void* kw_user) {
  char kw_text[2000];
  (void)kw_user;
  api_trace_format(kw_text, sizeof kw_text, kw_call);
  if (kw_call->phase == API_TRACE_EXIT) puts(kw_text);
}
int main(void) {
  api_trace_subscriber_t kw_subscriber = {kw_show, NULL};
  api_trace_subscribe(&kw_subscriber);
  %s
}
"""
HIP_PRELUDES = {
    "hip-cbstr": """
    #include "hip/hip_runtime_api.h"
    #include "trace.h"
    #define HIP_INIT_CB_API(f, ...) hip_cb_data_t d{}; INIT_CB_ARGS_DATA(f, d); \\
      __builtin_puts(hipApiString(HIP_API_ID_##f, &d));
    """,
    "hip-prof-str": """
    #include <sstream>
    namespace roctracer::hip_support::detail {
    template <class T> void operator<<(std::ostream& out, const T& value) {
      if constexpr (std::is_class_v<T>) out.operator<<(value.x); else out.operator<<(value);
    }
    }
    #define HIP_PROF_HIP_API_STRING 1
    #include "trace.h"
    #define HIP_INIT_API(f, ...) hip_api_data_t d{}; INIT_CB_ARGS_DATA(f, d); \\
      hipApiArgsInit(HIP_API_ID_##f, &d); __builtin_puts(hipApiString(HIP_API_ID_##f, &d));
    """,
}


@pytest.fixture
def plain(write, run):
    def run_plain(api, definitions, calls, compiler="gcc", name="a.c", flags=(), **options):
        header = trace.generate_header(write("api.h", api), **options)
        write("trace.h", header.text)
        run(compiler, *STRICT, *flags, write(name, PLAIN_PROGRAM % (definitions, calls)), "-o", "a")
        return run("./a").splitlines()

    return run_plain


@pytest.fixture(params=HIP_PRELUDES)
def hip(request, write, run):
    def run_hip(api, definitions, calls, **options):
        """The sources are labelled by `trace patch`."""
        style, header = request.param, write("hip/hip_runtime_api.h", f"#pragma once\n{api}")
        write("src/a.cpp", f"{HIP_PRELUDES[style]}\n{definitions}\nint main() {{ {calls} }}")
        trace.plan_patch(header, "src", style=style, **options).apply()
        assert not trace.plan_patch(header, "src", style=style, **options).changed
        result = trace.generate_header(header, style=style, sources="src", **options)
        assert {each.code for each in result.warnings} <= {"name-in-use"}
        write("trace.h", result.text)
        run("g++", "-Wall", "-Werror", "-I.", "src/a.cpp", "-o", "a")
        return run("./a").replace("( ", "(").splitlines()

    return run_hip


@pytest.mark.parametrize(("compiler", "name"), COMPILERS)
def test_plain_functions_may_be_named_like_the_bounds(plain, compiler, name):
    lines = plain(
        "".join(f"int {each}(int a);" for each in BOUNDS),
        "".join(f"int {f}(int a) {{ API_TRACE({f}, a); return API_TRACE_RESULT(a); }}" for f in BOUNDS),
        "".join(f"{each}(API_API_ID_NONE_ + API_API_ID_LAST);" for each in BOUNDS),
        compiler,
        name,
    )
    assert lines == [f"{each}(a=10) = 10" for each in BOUNDS]


def test_hip_functions_may_be_named_like_the_bounds(hip):
    lines = hip(
        "".join(f"void {each}(int a);" for each in [*BOUNDS, "fR0600"]),
        "".join(f"void {each}(int a) {{ HIP_INIT_API(a); }}\n" for each in [*BOUNDS, "fR0600"]),
        "".join(f"{each}(4);" for each in BOUNDS),
    )
    assert lines == [f"{each}(a=4)" for each in BOUNDS]


@pytest.mark.parametrize("style", STYLES)
def test_such_functions_keep_their_ids(write, style):
    def release(functions, previous):
        header = write("api_id.h", "".join(f"int {name}(int a);" for name in functions))
        result = trace.generate_header(header, style=style, previous=previous)
        return result.ids, write(f"{len(functions)}.h", result.text)

    first, oldest = release(["A", "B", *BOUNDS], None)
    second, middle = release(BOUNDS[::-1], oldest)
    assert second == {name: first[name] for name in BOUNDS}
    changes = trace.diff_headers(oldest, middle).changes
    assert [(each.kind, each.name) for each in changes] == [("removed", "A"), ("removed", "B")]
    added = ["RESERVED_0", "RESERVED_2", "NONE_"]
    third, newest = release([*added, *BOUNDS], middle)
    assert (second.items() <= third.items(), min(third[name] for name in added)) == (
        True,
        max(first.values()) + 1,
    )
    assert [each.kind for each in trace.diff_headers(middle, newest).changes] == ["added"] * 3


def own_names(write, style, pattern):
    header = write("api.h", "typedef enum { kw_a } kw_e; kw_e kw_f(kw_e kw_x);")
    text = re.sub(
        r'(?s)/\*.*?\*/|//[^\n]*|"[^"\n]*"|#include[^\n]*',
        "",
        trace.generate_header(header, style=style).text,
    )
    return sorted(set(re.findall(pattern, text)))


@pytest.mark.parametrize("form", ["int %s(int);", "enum { %s };", "typedef int %s;"])
@pytest.mark.parametrize("style", STYLES)
def test_the_api_may_declare_every_name_of_the_header(write, run, style, form):
    names = own_names(
        write, style, r"\b(?:api_trace|API_TRACE(?!_IMPL|_IN)|API_API|HIP_API_ID(?!_CONCAT)|hip(?!_supp))\w+"
    )
    declarations = "".join(form % name for name in names if "int)" in form or "enum0" not in name)
    api = f"#pragma once\ntypedef enum {{ kw_a }} kw_e; kw_e kw_f(kw_e kw_x); {declarations}"
    write("hip/hip_runtime_api.h", '#include "../api.h"')
    result = trace.generate_header(write("api.h", api), style=style)
    assert {each.code for each in result.warnings} == {"name-in-use"}
    write("trace.h", result.text)
    prelude = HIP_PRELUDES.get(style, '#define API_TRACE_IMPLEMENTATION\n#include "trace.h"')
    for compiler, name in COMPILERS[style != "plain" :]:
        run(compiler, "-fsyntax-only", "-I.", write(name, prelude))
    assert trace.generate_header("api.h", style=style, previous="trace.h").ids == result.ids


@pytest.mark.parametrize(("compiler", "name"), COMPILERS)
def test_parameters_may_have_every_name_of_the_header(plain, write, compiler, name):
    names = own_names(
        write, "plain", r"\b(?:api_trace\w+|API_API\w+|API_TRACE_E\w+|call|args|result|id|out)\b"
    )
    parameters = ", ".join(f"int {each}" for each in names)
    api = f"void kw_f({parameters});"
    values = ", ".join(map(str, range(len(names))))
    definition = f"void kw_f({parameters}) {{ API_TRACE(kw_f, {', '.join(names)}); }}"
    renamed = str(trace.generate_header(write("api.h", api)).warnings)
    assert "`API_TRACE_ENTER_`" in renamed
    shown = ", ".join(f"{each}={number}" for number, each in enumerate(names))
    assert plain(api, definition, f"kw_f({values});", compiler, name) == [f"kw_f({shown})"]


def test_an_api_may_declare_the_functions_just_as_the_header_does(write):
    api = "struct api_trace_subscriber_t; void api_trace_subscribe(const struct api_trace_subscriber_t*);"
    assert not trace.generate_header(write("api.h", api)).warnings


@pytest.mark.parametrize(("compiler", "name"), COMPILERS)
def test_macros_of_the_api_and_the_c_library_spoil_no_name(plain, compiler, name):
    api = """
    typedef struct { int rows; } shape;
    int f(int errno, int EOF, int later, int alias, shape s); int g(int a); int g_v2(int a);
    #define later (1 + 2)
    #define alias other
    #define g g_v2
    #define rows 8
    #define size 9
    #define text "x"
    #define unused __attribute__((unused))
    #define format
    """
    definitions = "int f(int a, int b, int c, int d, shape s) { API_TRACE(f, a, b, c, d, s); return 0; }"
    lines = plain(api, definitions, "shape s = {rows}; f(size, 2, later, sizeof text, s);", compiler, name)
    assert lines == ["f(errno_=9, EOF_=2, later_=3, alias=2, s={rows=8})"]


def test_a_macro_that_the_tracing_macro_cannot_avoid_is_named(write):
    with pytest.raises(InputError, match="defines `args` as a macro"):
        trace.generate_header(write("api.h", "int f(int a);\n#define args (void)"))


@pytest.mark.parametrize(
    "own", ["typedef int bool;", "typedef enum { false, true } bool;", "#define bool int"]
)
def test_a_c_api_may_have_its_own_bool(plain, own):
    definition = "bool f(bool a) { API_TRACE(f, a); return API_TRACE_RESULT(a); }"
    assert plain(f"{own}\nbool f(bool a);", definition, "f(2);") == ["f(a=2) = 2"]


SHADOWING = (
    "typedef struct { int x; } dim; void f(dim first, const dim* dim, int dim__val, const char* strdup)"
)


@pytest.mark.parametrize(("compiler", "name"), COMPILERS)
def test_a_plain_parameter_may_be_named_like_a_type(plain, compiler, name):
    api = "typedef struct { int x; } dim; void f(dim first, dim dim);"
    definition = "void f(dim first, dim dim) { API_TRACE(f, first, dim); }"
    lines = plain(api, definition, "dim d = {3}; f(d, d);", compiler, name)
    assert lines == ["f(first={x=3}, dim={x=3})"]


def test_a_hip_parameter_may_be_named_like_a_type_or_a_member(hip, write):
    definition = SHADOWING.partition("dim; ")[2] + "{ HIP_INIT_API(first, dim, dim__val, strdup); }"
    [line] = hip(f"{SHADOWING};", definition, 'dim d = {3}; f(d, nullptr, 5, "s");')
    assert re.fullmatch(r"f\(first=({x=3}|3), dim=(0|NULL), dim__val_?=5, strdup=s\)", line)


def test_a_member_is_compared_whatever_c_and_cxx_call_its_type(write):
    old = "enum api_trace_id_t { API_API_ID_f = 1 }; union { struct { dim dim; } f; } args;"
    new = trace.generate_header(write("api.h", "typedef int dim; void f(dim dim);")).text
    assert not trace.diff_headers(write("old.h", old), write("new.h", new)).changes


CONSTANT = """
typedef struct { const int x; } fixed;
typedef struct { int x; fixed inner[2]; } outer;
typedef struct { const char code[2]; int x; } coded;
"""


@pytest.mark.parametrize(("compiler", "name"), COMPILERS)
def test_plain_copies_structs_with_const_members(plain, compiler, name):
    api = CONSTANT + "outer f(fixed a, const outer b, coded c, int n); int g(int n);"
    definitions = """
    outer f(fixed a, const outer b, coded c, int n) { API_TRACE(f, a, b, c, n); return API_TRACE_RESULT(b); }
    int g(int n) { API_TRACE(g, n); return API_TRACE_RESULT(n++); }
    """
    calls = "fixed a = {1}; outer b = {2, {{3}, {4}}}; coded c = {{5, 6}, 7}; g(f(a, b, c, 8).inner[1].x);"
    flags = ["-Wpedantic", "-Wshadow", "-Wcast-qual", "-fsanitize=address,undefined"]
    shown = "{x=2, inner={{x=3}, {x=4}}}"
    assert plain(api, definitions, calls, compiler, name, flags) == [
        f"f(a={{x=1}}, b={shown}, c={{code={{5, 6}}, x=7}}, n=8) = {shown}",
        "g(n=4) = 4",
    ]


def test_plain_copies_a_type_that_is_const_by_its_typedef(plain):
    api = "typedef const struct { int x; } key; typedef const int number; void f(key k, number n);"
    definition = "void f(key k, number n) { API_TRACE(f, k, n); }"
    assert plain(api, definition, "key k = {1}; f(k, 2);") == ["f(k={x=1}, n=2)"]


CLASSES = """
#include <memory>
#include <string>
struct Owner { int x; ~Owner(); };
struct View { int x; int& target; };
struct Holder { Owner owner; std::unique_ptr<int> kept; };
"""
CLASS_PARAMETERS = "Owner a, View b, const std::string c, std::unique_ptr<int> d_, Holder e"


def test_plain_keeps_the_address_of_a_class_that_cannot_be_copied(plain):
    api = f"{CLASSES} std::string f({CLASS_PARAMETERS});"
    definitions = f"""Owner::~Owner() {{}}
    std::string f({CLASS_PARAMETERS}) {{
      API_TRACE(f, a, b, c, d_, e);
      if (api_trace_scope.call.args.f.c != &c) abort();
      return c;
    }}"""
    calls = 'int n = 0; f({1}, {2, n}, "text", nullptr, {{3}, {}});'
    [line] = plain(api, definitions, calls, "g++", "a.cc", language="c++")
    assert re.sub("0x[0-9a-f]+", "@", line) == "f(a=@, b={x=2, target=@}, c=@, d_=@, e=@)"


def test_hips_styles_copy_such_types_too(hip):
    api = (
        CONSTANT + "struct Owner { int x; ~Owner() {} }; void f(fixed a, const outer* b, Owner c, Owner* e);"
    )
    definition = "void f(fixed a, const outer* b, Owner c, Owner* e) { HIP_INIT_API(a, b, c, e); }"
    [line] = hip(api, definition, "outer b = {2, {{3}, {4}}}; f({1}, &b, {5}, nullptr);", language="c++")
    assert re.sub("0x[0-9a-f]+", "@", line) in ("f(a={x=1}, b=@, c=@, e=0)", "f(a=1, b=2, c=@, e=0)")
