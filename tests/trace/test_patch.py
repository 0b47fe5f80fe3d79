"""`trace patch`: the right label, in the right function, and no other byte changed."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.core.diagnostics import InputError
from kernelwright.core.source import Source
from kernelwright.trace import plan_patch
from kernelwright.trace.calls import find_calls

HEADER = """
#define hipGrab hipGrab_v2
typedef unsigned flags_t;
struct plan;
int hipOpen(int slot);
int hipClose(int slot);
int hipGrab(flags_t flags);
int hipRun(const struct plan* p);
int hipSync(void);
"""


@pytest.fixture
def patched(write):
    """`patched(text)` is the text after the patch, and the codes of the warnings."""
    write("api.h", HEADER)

    def patch(text, name="src/impl.cpp", **options):
        path = write(name, text)
        plan = plan_patch("api.h", "src", **options)
        plan.apply()
        assert not plan_patch("api.h", "src", **options).files
        data = path.read_bytes()
        return data if isinstance(text, bytes) else data.decode(), [each.code for each in plan.warnings]

    return patch


@pytest.mark.parametrize(
    ("head", "label"),
    [
        ('extern "C" __attribute__((visibility("default"))) int\nhipOpen(const int s) noexcept', "hipOpen"),
        ("namespace hip {}\nint hip::hipOpen(int s)", "hipOpen"),
        ('DEPRECATED("old") int hipOpen(signed /* { */ s = 0) try', "hipOpen"),
        ("#if NEW\nint hipOpen(int s)\n#else\nint hipOpen(int t)\n#endif", "hipOpen"),
        ("int hipGrab(uint32_t s)", "hipGrab_v2"),
        ("int hipRun(plan const* s)", "hipRun"),
        ("int Device::hipOpen(int s)", None),
        ("static int hipOpen(int s)", None),
        ("template <class T> int hipOpen(int s)", None),
        ("int hipOpen(long s)", None),
        ("int hipOpen(std::string s)", None),
        ("int hipOpen(int s, int t)", None),
    ],
)
def test_only_the_declared_function_is_labelled(patched, head, label):
    before = f"{head}\n{{ HIP_INIT_API(s); }}\n"
    after = before.replace("_API(", f"_CB_API({label}, ") if label else before
    assert patched(before) == (after, [] if label else ["unpatched-call"])


def test_text_that_is_not_a_call_stays(patched):
    noise = """
#define TRACE() HIP_INIT_API(slot) }
int hipOpen(int slot) {
  // HIP_INIT_API(slot); }
  /* HIP_INIT_API(slot); } */
  log("HIP_INIT_API(slot) }", '}', R"(} HIP_INIT_API(slot) ")", 1'000);
  MY_HIP_INIT_API(slot); HIP_INIT_API_INTERNAL(0, slot); HIP_INIT();
  [&] { if (slot) { @ } }();
}
"""
    after, warnings = patched(noise.replace("@", "HIP_INIT_API (f(slot, 1), ')');"))
    assert (after, warnings) == (noise.replace("@", "HIP_INIT_CB_API (hipOpen, f(slot, 1), ')');"), [])


def test_branches_that_each_open_a_brace(patched):
    text = """
int hipOpen(int slot) {
#ifdef A
  if (slot) {
#else
  if (!slot) {
#endif
  }
#if 0
  {
#endif
}
struct Queue { int hipClose(int slot) { HIP_INIT_API(slot); } };
int hipClose(int slot) { @ }
HIP_INIT_API(outside);
"""
    after, warnings = patched(text.replace("@", "HIP_INIT_API(\n slot);"))
    assert after == text.replace("@", "HIP_INIT_CB_API(hipClose,\n slot);")
    assert warnings == ["unpatched-call"] * 2


def test_a_byte_order_mark_and_latin_1_survive(patched):
    text = b"\xef\xbb\xbf#if 1\r\nint hipSync() { // caf\xe9\x0c\r\n  HIP_INIT%s;\r\n}\r\n#endif"
    assert patched(text % b"_API()")[0] == text % b"_CB_API(hipSync)"


def test_a_definition_off_by_a_const_counts_only_if_there_is_no_other(patched):
    near, exact = "int hipRun(struct plan* p) { %s }\n", "int hipRun(const struct plan* p) { %s }\n"
    bare, labelled = "HIP_INIT_API(p);", "HIP_INIT_CB_API(hipRun, p);"
    assert patched(near % bare) == (near % labelled, ["definition-differs"])
    assert patched(near % bare + exact % bare) == (near % bare + exact % labelled, ["unpatched-call"])


def test_c_sources_need_no_types_to_match(patched):
    text = "int hipOpen(local_int slot) { HIP_INIT%sslot); }"
    assert patched(text % "_API(", name="src/impl.c")[0] == text % "_CB_API(hipOpen, "


ROCM = """
int hipOpen(int slot) { HIP_INIT_API(hipOpen, slot); }
int hipClose(int slot) { HIP_INIT_API_NO_RETURN(%s, slot); }
int hipOpen(const char* path) { HIP_INIT_API(%s, path); }
int hipRun(const plan* p) { HIP_INIT_API(%sp); }
int hipSync() { HIP_INIT_API(%s); }
int hipGrab(flags_t f) { HIP_INIT_API(hipGrab, f); }
int hipOpen_spt(int slot) { HIP_INIT_API(hipOpen, slot); }
int hipPrivate() { HIP_INIT_API(hipPrivate); }
"""


def test_rocms_style_is_recognised_and_relabelled(patched):
    assert patched(ROCM % ("hipOpen", "hipOpen", "", "")) == (
        ROCM % ("hipClose", "NONE", "hipRun, ", "hipSync"),
        [],
    )


def test_the_older_style_never_adds_a_second_label(patched):
    text = "int hipOpen(int slot) { HIP_INIT_API(hipOpen, slot); }"
    assert patched(text, style="hip-cbstr") == (text, ["unpatched-call"])
    text = "int hipOpen(int slot) { HIP_INIT_CB_API(hipClose, slot); }"
    assert patched(text) == (text, ["wrong-label"])


def test_an_empty_plain_macro_is_filled_in(patched):
    text = "int hipOpen(int s) { TRACE(%s); }\nint hipClose(int t) { TRACE(%s, t); }"
    assert patched(text % ("", "hipOpen"), macro="TRACE") == (text % ("hipOpen, s", "hipClose"), [])
    assert patched(text % ("", "hipOpen"))[1] == ["no-tracing-macros"]


@pytest.mark.parametrize(("macro", "style"), [("TRACE", "plain"), ("HIP_INIT_API", "hip-prof-str")])
def test_a_variable_is_not_taken_for_a_stale_label(patched, macro, style):
    text = f"int hipOpen(int s) {{ int t = s; {macro}(%st); }}\nint hipClose(int s) {{ {macro}(%s, s); }}"
    after = patched(text % ("", "hipShut"), style=style, macro=macro if style == "plain" else None)
    assert after == (text % ("hipOpen, ", "hipClose"), [])


@pytest.mark.parametrize("parameter", ["int", "int UNUSED(s)"])
def test_no_value_is_made_up_for_a_parameter_without_a_name(patched, parameter):
    text = f"int hipOpen({parameter}) {{ TRACE(); }}"
    assert patched(text, name="src/impl.c", macro="TRACE") == (text, ["unpatched-call"])


@pytest.mark.parametrize(("inside", "after"), [("{", ""), ("", "{")])
def test_a_body_that_two_functions_share_keeps_its_label(patched, inside, after):
    heads = f"#if A\nint hipOpen(int s) {inside}\n#else\nint %s(int s) {inside}\n#endif\n{after}"
    text = heads + " TRACE(%s, s); }"
    assert patched(text % ("hipClose", "hipOpen"), macro="TRACE")[0] == text % ("hipClose", "hipOpen")
    assert patched(text % ("hipOpen", "hipClose"), macro="TRACE")[0] == text % ("hipOpen", "hipOpen")


@pytest.mark.parametrize(
    "broken",
    [
        "int hipOpen(int s) { HIP_INIT_API(s; }",
        "int hipOpen(int s) { if (s) { }\nint hipClose(int s) { HIP_INIT_API(s); }",
        'extern "C" { int hipOpen(int s) { if (s) { }\nint hipClose(int s) { HIP_INIT_API(s); } }',
        "int hipOpen(int s) { HIP_INIT_API(s); }\n/* never closed",
        "int hipOpen(int s) { HIP_INIT_API(s); }".encode("utf-16"),
    ],
)
def test_one_unreadable_file_leaves_all_unchanged(write, cli, broken):
    write("api.h", HEADER)
    good = write("src/a.cpp", "int hipSync() { HIP_INIT_API(); }")
    write("src/b.cpp", broken)
    result = cli("trace", "patch", "api.h", "src")
    assert (result.status, result.err[:12]) == (1, "src/b.cpp:1:")
    assert good.read_text() == "int hipSync() { HIP_INIT_API(); }"


def test_diff_and_check_change_nothing_and_the_diff_applies(write, cli, run):
    write("api.h", HEADER)
    before = (
        b"// \x0c\r\nint hipOpen(int s) {\r\n  HIP_INIT_API(s);\r\n}\r\nint hipSync() { HIP_INIT_API(); }"
    )
    source = write("my src/a.cpp", before)
    assert cli("trace", "patch", "api.h", "my src", "--check").status == 1
    write("change", cli("trace", "patch", "api.h", "my src", "--diff").data)
    assert source.read_bytes() == before
    run("patch", "--binary", "-p0", "-i", "change")
    assert source.read_bytes().count(b"_CB_API(hip") == 2
    assert cli("trace", "patch", "api.h", "my src", "--check").status == 0


def test_links_modes_and_repeated_folders(write, cli):
    write("api.h", HEADER)
    source = write("src/a.cpp", "int hipSync() { HIP_INIT_API(); }")
    source.chmod(0o640)
    Path("src/link.cpp").symlink_to("a.cpp")
    assert cli("trace", "patch", "api.h", "src", "./src", source).status == 0
    assert (source.read_text(), source.stat().st_mode & 0o777) == (
        "int hipSync() { HIP_INIT_CB_API(hipSync); }",
        0o640,
    )
    assert Path("src/link.cpp").is_symlink()
    with pytest.raises(InputError, match="absent"):
        plan_patch("api.h", "absent")


FILLERS = [
    "// }\n",
    "/* { */",
    '"{";',
    "'}';",
    "{ }",
    "if (a) { b; }",
    "\n#define B {\n",
    'R"x(})x";',
    "1'0;",
    "\r\n",
]
filler = st.lists(st.sampled_from(FILLERS), max_size=4).map(" ".join)


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(filler, filler, st.sampled_from(["%s", "namespace n { %s }", 'extern "C" { %s }'])),
        max_size=4,
    )
)
def test_each_call_is_found_in_its_own_function(functions):
    text = "\n".join(
        scope % f"int f{index}(int a) {{ {before} TRACE(a); {after} }}"
        for index, (before, after, scope) in enumerate(functions)
    )
    found = [call.definition.name for call in find_calls(Source("a.cpp", text), "TRACE")]
    assert found == [f"f{index}" for index in range(len(functions))]


def test_a_lone_carriage_return_ends_a_comment_and_is_kept(patched):
    text = b"int hipOpen(int slot) {  // Opens.\r  HIP_INIT_API(slot);\r}\r"
    assert patched(text) == (text.replace(b"API(slot", b"CB_API(hipOpen, slot"), [])
