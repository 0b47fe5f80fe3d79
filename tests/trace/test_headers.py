"""Generated headers, judged by compiling and running them."""

import os
from pathlib import Path

import pytest

from kernelwright.core.diagnostics import InputError, UsageError
from kernelwright.trace import generate_header
from kernelwright.trace.styles import STYLES

STRICT = ["-Wall", "-Wextra", "-Werror"]
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

API = """
#pragma once
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
typedef enum { OK = 0, FINE = 0, BAD = -7 } status;
typedef struct { unsigned x, y; short z[2]; const char* note; union { int i; }; } dim;
typedef struct queue* queue_t;
status hipCopy(void* dst, const size_t size, const char* tag, unsigned char fill);
dim hipGrid(dim grid, bool wait, float scale, double exact);
void hipQuery(int* count, char* name, const dim* shape, void** out, queue_t queue, struct queue* raw);
void hipSync(void);
int hipOdd(void (*done)(int), int sizes[3], va_list rest, int cb_data, int, ...);
#ifdef __cplusplus
}
#endif
"""
DEFINITIONS = """
status hipCopy(void* to, size_t n, const char* label, unsigned char fill) {
  @(hipCopy, to, n, label, fill); %s
}
dim hipGrid(dim grid, bool wait, float scale, double exact) { @(hipGrid, grid, wait, scale, exact); %s }
void hipQuery(int* count, char* name, const dim* shape, void** out, queue_t queue, struct queue* raw) {
  @(hipQuery, count, name, shape, out, queue, raw);
}
void hipSync(void) { @(hipSync); }
int hipOdd(void (*done)(int), int sizes[3], va_list rest, int cb_data, int n, ...) {
  @(hipOdd, done, sizes, rest, cb_data, n);
  return 0;
}
"""
CALLS = """
  dim grid = {1, 2, {3, -4}, NULL, {0}};
  int count = 5;
  char name[] = "gfx";
  hipCopy((void*)16, 64, "a \\"b\\"", 200);
  hipCopy(NULL, 0, NULL, 0);
  hipGrid(grid, true, 0.1f, 0.1 + 0.2);
  hipQuery(%s, NULL, NULL, NULL, NULL);
  hipSync();
"""


def hip_program(write, style, macro, prelude, query):
    write("hip/hip_runtime_api.h", API)
    for name in ("hip/hip_deprecated.h", "amd_hip_gl_interop.h"):
        write(name, "")
    definitions = DEFINITIONS.replace("@", macro) % ("return OK;", "return grid;")
    write("src/a.cpp", f"{prelude}\n{definitions}int main() {{ {CALLS % query} }}")
    result = generate_header("hip/hip_runtime_api.h", style=style, sources="src")
    assert not result.warnings
    write("trace.h", result.text)


def test_cbstr_macros_read_the_definitions_names_and_the_string_shows_them(write, run):
    prelude = """
    #include <stdio.h>
    #include <stdlib.h>
    #include "hip/hip_runtime_api.h"
    #include "trace.h"
    #define HIP_INIT_CB_API(f, ...) hip_cb_data_t d{}; (void)d; INIT_CB_ARGS_DATA(f, d); \\
      const char* text = hipApiString(HIP_API_ID_##f, &d); puts(text); free((void*)text);
    static_assert(HIP_API_ID_hipCopy == 0 && HIP_API_ID_NUMBER == 5 && sizeof(hip_ops_record_t) == 64);
    """
    hip_program(write, "hip-cbstr", "HIP_INIT_CB_API", prelude, "NULL, NULL")
    run("g++", *STRICT, "-Wno-unused-variable", "-I.", "src/a.cpp", "-o", "a")
    assert run("./a").splitlines() == [
        'hipCopy( dst=0x10, size=64, tag=a "b", fill=200)',
        "hipCopy( dst=0, size=0, tag=NULL, fill=0)",
        "hipGrid( grid={x=1, y=2, z={3, -4}, note=0, ...}, wait=1, scale=0.1, exact=0.3)",
        "hipQuery( count=0, name=0, shape=0, out=0, queue=0, raw=0)",
        "hipSync()",
    ]


def test_prof_str_prints_whole_strings_and_leaks_none(write, run):
    prelude = """
    #include <stdio.h>
    #include <sstream>
    namespace roctracer::hip_support::detail {
    template <class T> void operator<<(std::ostream& out, const T& value) {
      if constexpr (std::is_class_v<T>) out.put('?'); else out.operator<<(value);
    }
    }
    #define HIP_PROF_HIP_API_STRING 1
    #include "trace.h"
    #define HIP_INIT_API(f, ...) hip_api_data_t d{}; INIT_CB_ARGS_DATA(f, d); \\
      auto id = (hip_api_id_t)hipApiIdByName(hip_api_name(HIP_API_ID_##f)); hipApiArgsInit(id, &d); \\
      const char* text = hipApiString(id, &d); puts(text); free((void*)text); hipApiArgsFree(id, &d);
    """
    hip_program(write, "hip-prof-str", "HIP_INIT_API", prelude, "&count, name")
    run("g++", *SANITIZED, "-I.", "src/a.cpp", "-o", "a")
    lines = run("./a").splitlines()
    assert lines[0] == 'hipCopy(dst=0x10, size=64, tag=a "b", fill=200)'
    assert lines[3] == "hipQuery(count=5, name=gfx, shape=NULL, out=NULL, queue=0, raw=0)"
    run("gcc", *STRICT, "-fsyntax-only", "-I.", write("a.c", '#include "trace.h"\nhip_api_data_t data;\n'))


def test_prof_str_keeps_published_ids_and_members(write):
    old = "int hipOpen(int slot); int hipExt(long n, int m); int hipGetR0600(int* a, int* b);"
    write("old.h", generate_header(write("api.h", old), style="hip-prof-str").text)
    write("api.h", "int hipOpen(int index);\n#define hipGet hipGetR0600\nint hipGet(int* b, int* a);")
    write("src/a.cpp", "int hipExt(long count, int m) { HIP_INIT_API(hipExt, count, m); }")
    result = generate_header("api.h", style="hip-prof-str", sources="src", previous="old.h")
    assert result.ids == {"hipExt": 1, "hipGetR0600": 2, "hipOpen": 3}
    for line in (
        "cb_data.args.hipOpen.slot = (int)index;",
        "cb_data.args.hipExt.n = (long)count;",
        "// hipGetR0600[('int*', 'b'), ('int*', 'a')]",
        "HIP_API_ID_hipGet = HIP_API_ID_CONCAT(HIP_API_ID_,hipGet),",
    ):
        assert line in result.text


def test_hips_main_header_brings_its_companions(write):
    variants = "#ifndef HIP_INCLUDE_HIP_HIP_RUNTIME_PT_API_H\nint hipA_spt(void);\n#endif\n"
    variants += "#if USE_PROF_API\n#include <not_yet_generated.h>\n#endif\n"
    header = write("hip/include/hip/hip_runtime_api.h", f"int hipA(void);\n{variants}")
    write("hip/include/hip/hip_deprecated.h", "int hipB(void);")
    write("clr/hip/amd_detail/amd_hip_gl_interop.h", "int hipC(void);")
    assert list(
        generate_header(header, style="hip-prof-str", include=["clr"], define=["USE_PROF_API=1"]).ids
    ) == [
        "hipA",
        "hipB",
        "hipC",
    ]


@pytest.mark.parametrize("style", ["hip-cbstr", "hip-prof-str"])
def test_hips_styles_read_no_text_beyond_its_length(write, run, style):
    api = write("hip/hip_runtime_api.h", "void hipPut(const char* data, int size);")
    write("trace.h", generate_header(api, style=style).text)
    kind, text = (
        ("hip_cb_data_t", "hipApiString(HIP_API_ID_hipPut, &d)")
        if style == "hip-cbstr"
        else ("hip_api_data_t", "d.args.hipPut.data")
    )
    program = f"""
    #include <stdio.h>
    #include <stdlib.h>
    #include "trace.h"
    int main() {{
      const char* data = "abcdef"; int size = 2; {kind} d; INIT_CB_ARGS_DATA(hipPut, d); puts({text});
    }}
    """
    run("g++", "-I.", write("a.cc", program), "-o", "a")
    assert run("./a").strip() in ("ab", "hipPut( data=ab, size=2)")


def test_plain_reads_no_text_beyond_its_length(write, run):
    api = write("api.h", "void put(const char* data, int size);\nvoid bind(const char*, int);")
    write("trace.h", generate_header(api, macro="TRACE").text)
    program = """
    #define TRACE_IMPLEMENTATION
    #include "trace.h"
    void put(const char* data, int size) { TRACE(put, data, size); }
    void bind(const char* text, int size) { TRACE(bind, text, size); }
    static void show(const api_trace_call_t* call, void* user) {
      char text[99];
      api_trace_format(text, sizeof text, call);
      if (call->phase == API_TRACE_ENTER) puts(text);
    }
    int main(void) {
      api_trace_subscriber_t subscriber = {show, NULL};
      char unended[2] = {'a', 'b'};
      api_trace_subscribe(&subscriber);
      put(unended, 2), bind(unended, 2), bind("abc", -1);
    }
    """
    run("gcc", *SANITIZED, write("a.c", program), "-o", "a")
    assert run("./a").splitlines() == [
        'put(data="ab", size=2)',
        'bind(arg0="ab"..., arg1=2)',
        'bind(arg0="abc", arg1=-1)',
    ]


@pytest.mark.parametrize(("compiler", "name"), [("gcc", "a.c"), ("g++", "a.cc")])
def test_plain_reports_entry_and_exit_in_c_and_cxx(write, run, compiler, name):
    write("trace.h", generate_header(write("api.h", API), prefix="hip", macro="TRACE").text)
    prelude = """
    #define TRACE_IMPLEMENTATION
    #include "trace.h"
    static void show(const hip_trace_call_t* call, void* user) {
      char text[200], few[4];
      size_t length = hip_trace_format(text, sizeof text, call);
      if (hip_trace_format(few, sizeof few, call) != length || few[3]) abort();
      printf("%s%c%d %s\\n", (const char*)user, "><"[call->phase], (int)call->correlation_id, text);
      hipSync();
      errno = 0;
    }
    """
    definitions = DEFINITIONS.replace("@", "TRACE") % (
        "errno = 9; if (!n) hipSync(); return TRACE_RESULT(n ? OK : (status)-3);",
        "return grid;",
    )
    main = f"""int main(void) {{
      hip_trace_subscriber_t subscriber = {{show, (void*)"|"}};
      hipSync(); hip_trace_subscribe(&subscriber); {CALLS % "NULL, NULL"}
      hip_trace_subscribe(NULL); hipSync(); return errno + count + name[3] != 14; }}\n"""
    run(
        compiler,
        *STRICT,
        "-Wpedantic",
        "-Wshadow",
        *SANITIZED,
        write(name, prelude + definitions + main),
        "-o",
        "a",
    )
    lines = run("./a").splitlines()
    assert lines[:7] == [
        r'|>1 hipCopy(dst=0x10, size=64, tag="a \"b\"", fill=200)',
        r'|<1 hipCopy(dst=0x10, size=64, tag="a \"b\"", fill=200) = OK',
        "|>2 hipCopy(dst=NULL, size=0, tag=NULL, fill=0)",
        "|>3 hipSync()",
        "|<3 hipSync()",
        "|<2 hipCopy(dst=NULL, size=0, tag=NULL, fill=0) = -3",
        "|>4 hipGrid(grid={x=1, y=2, z={3, -4}, note=NULL, ...}, wait=true, "
        "scale=0.1, exact=0.30000000000000004)",
    ]
    assert len(lines) == 12


def test_plain_handles_references_constructors_and_exceptions(write, run):
    api = """
    struct Size { Size(int v = 1) : x(v) {} int x; private: int hidden = 0; };
    enum class Mode : unsigned char { Fast = 200 };
    struct Later;
    int& pick(Size size, int& out, Mode mode); void take(Later later);
    """
    write("trace.h", generate_header(write("include/my/lib.hpp", api)).text)
    code = """
    #define LIB_TRACE_IMPLEMENTATION
    #include "trace.h"
    int& pick(Size size, int& out, Mode mode) { LIB_TRACE(pick, size, out, mode); throw 1; }
    int main() {
      static int out;
      lib_trace_subscriber_t subscriber = {[](const lib_trace_call_t* call, void*) {
        char text[99]; lib_trace_format(text, sizeof text, call);
        if (call->phase == LIB_TRACE_EXIT && call->args.pick.out == &out) puts(text); }, nullptr};
      lib_trace_subscribe(&subscriber);
      try { pick(7, out, Mode::Fast); } catch (int) {}
    }
    """
    run("g++", *STRICT, "-Iinclude", write("a.cc", code), "-o", "a")
    shown = run("./a")
    assert shown.startswith("pick(size={x=7, ...}, out=0x")
    assert shown.endswith(", mode=Fast)\n")


def test_miniblas_sees_its_own_calls(miniblas, cli, run):
    options = ["include/miniblas.h", "--prefix", "mb_"]
    result = cli("trace", "header", *options, "--sources", "src", "-o", "generated/miniblas_trace.h")
    assert (result.status, result.err) == (0, "")
    assert cli("trace", "patch", *options, "src", "--style", "plain", "--check").status == 0
    run(
        "g++",
        *STRICT,
        "-I.",
        "-Iinclude",
        "-Igenerated",
        "src/miniblas.cc",
        "tests/trace_test.cc",
        "-o",
        "test",
    )
    run("./test")


@pytest.mark.parametrize("style", STYLES)
def test_a_number_never_changes_its_meaning(write, cli, style):
    def release(*functions):
        write("api.h", "".join(f"int {name}(int a);\n" for name in functions))
        previous = ["--previous", "out.h"] * Path("out.h").exists()
        assert cli("trace", "header", "api.h", "--style", style, *previous, "-o", "out.h").status == 0
        return generate_header("api.h", style=style, previous="out.h").ids

    first = release("b", "c", "d")
    assert release("a", "c", "b") == {"a": first["d"] + 1, "b": first["b"], "c": first["c"]}
    release("b", "c")
    assert release("d", "c")["d"] == first["d"] + 2


@pytest.mark.parametrize(
    ("previous", "code"),
    [
        ("int f(void);", "not-a-generated-header"),
        ("// enum hip_api_id_t { HIP_API_ID_f = 1 };", "not-a-generated-header"),
        ("enum hip_api_id_t { HIP_API_ID_f = 1,", "syntax-error"),
        ("enum hip_api_id_t { HIP_API_ID_f = 1, HIP_API_ID_g };", "syntax-error"),
        ("enum hip_api_id_t { HIP_API_ID_f = 1, HIP_API_ID_g = HIP_API_ID_f + 1 };", "syntax-error"),
        ("enum hip_api_id_t {\n<<<<<<< HEAD\nHIP_API_ID_f = 1,\n=======\n};", "syntax-error"),
        ("enum hip_api_id_t { HIP_API_ID_f = 1, HIP_API_ID_g = 0x1 };", "duplicate-id"),
        ("enum hip_api_id_t { HIP_API_ID_f = 99999999999 };", "limit-exceeded"),
        ("enum hip_cb_id_t { HIP_API_ID_f = 0 };", "invalid-value"),
        (
            "// Generated by kernelwright, format 2\nenum hip_api_id_t { HIP_API_ID_f = 1 };",
            "unknown-version",
        ),
    ],
)
def test_a_doubtful_previous_header_is_refused(write, previous, code):
    with pytest.raises(InputError) as failure:
        generate_header(
            write("api.h", "int f(void);"), style="hip-prof-str", previous=write("old.h", previous)
        )
    assert failure.value.diagnostics[0].code == code


def test_faults_in_the_sources_are_reported(write):
    write("api.h", "int a(int x); int b(int x); int c(int x);")
    text = "int a(int x) { @(a, x); }\nint a_spt(int y) { @(a, y); }\nint b(int x) { @(a, x); }"
    write("src/a.cpp", text.replace("@", "HIP_INIT_API"))
    warnings = generate_header("api.h", style="hip-prof-str", sources="src").warnings
    found = {(each.code, each.span.file, each.span.line) for each in warnings}
    assert found == {
        ("wrong-label", "src/a.cpp", 3),
        ("other-parameter-names", "src/a.cpp", 2),
        ("untraced-function", "api.h", 1),
    }


def test_a_bad_header_leaves_the_output_and_no_input_is_overwritten(write, cli):
    write("out.h", "earlier")
    assert cli("trace", "header", write("api.h", "int f(nothing x);"), "-o", "out.h").status == 1
    assert Path("out.h").read_text() == "earlier"
    assert cli("trace", "header", write("api.h", "int f(int x);"), "-o", "api.h").status == 2
    with pytest.raises(UsageError):
        generate_header("api.h", macro="A;B")


@pytest.mark.parametrize("style", STYLES)
def test_output_is_the_same_from_any_folder_and_hash_seed(write, work, run, style):
    header = write("lib/api.h", API)
    command = ["kernelwright", "trace", "header", "--style", style]
    one = run(*command, header, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert one == run(
        *command, "api.h", cwd=work / "lib", env=os.environ | {"PYTHONHASHSEED": "2", "LC_ALL": "C"}
    )
    assert str(work) not in one


def test_a_struct_of_very_many_values_is_not_printed_in_full(write):
    structs = "".join(f"struct s{n + 1} {{ struct s{n} a, b; }};" for n in range(10))
    header = write("api.h", f"struct s0 {{ char c; }}; {structs} void f(struct s10 big);")
    assert '"f(big={...})"' in generate_header(header).text
