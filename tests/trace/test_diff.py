"""`trace diff`: what is a break, and what is not."""

import json

import pytest

from kernelwright.trace import diff_headers, generate_header
from kernelwright.trace.styles import STYLES


def changes(old, new, **options):
    return [(each.kind, each.name, each.breaking) for each in diff_headers(old, new, **options).changes]


@pytest.mark.parametrize(
    ("old", "new", "kind", "breaking"),
    [
        ("", "int f(void);", "added", False),
        ("int f(void);", "", "removed", True),
        ("int f(int a);", "long f(int a);", "changed", True),
        ("int f(int a);", "int f(int a, int b);", "changed", True),
        ("int f(int a);", "int f(int a, ...);", "changed", True),
        ("int f(int a);", 'int f(int a) __asm__("f2");', "changed", True),
        ("typedef int n; int f(n a);", "typedef long n; int f(n a);", "changed", True),
        ("enum e {A, B}; int f(enum e a);", "enum e {A, C, B}; int f(enum e a);", "changed", True),
        (
            "struct s {int a;}; int f(struct s* p);",
            "struct s {int a, b;}; int f(struct s* p);",
            "changed",
            True,
        ),
        (
            "struct s {int a, b;}; int f(struct s* p);",
            "struct s {int b, a;}; int f(struct s* p);",
            "changed",
            True,
        ),
        ("struct s {int a;}; int f(struct s p);", "struct s {float a;}; int f(struct s p);", "changed", True),
        ("int f(const char* s);", "int f(char* s);", "changed", True),
        ("int f(char* s);", "int f(const char* s);", "changed", False),
        ("int f(char** s);", "int f(const char** s);", "changed", True),
        ("int f(int a);", "int f(int b);", "renamed", False),
        ("int f(int* dst, int* src);", "int f(int* src, int* dst);", "renamed", True),
    ],
)
def test_a_change_to_an_api(write, old, new, kind, breaking):
    assert set(changes(write("old.h", old), write("new.h", new))) == {(kind, "f", breaking)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int f(unsigned a, int b[]);", "typedef unsigned n; int f(const n a, int* b);"),
        ("enum e {A}; int f(enum e a);", "enum e {A, B}; int f(enum e a);"),
        ("typedef struct {int a;}* h; int f(h p);", "\n\ntypedef struct {int a;}* h; int f(h p);"),
        ("struct s {int a;}; int f(struct s* p);", "struct s; int f(struct s* p);"),
        (
            "struct s {int a, reserved[2];}; int f(struct s* p);",
            "struct s {int a, b, reserved;}; int f(struct s* p);",
        ),
        (
            "struct s {struct s* next;}; int f(struct s* p);",
            "struct s {union {struct s* next;};}; int f(struct s* p);",
        ),
    ],
)
def test_what_callers_cannot_notice_is_no_change(write, old, new):
    assert changes(write("old.h", old), write("new.h", new)) == []


def test_each_side_has_its_own_include_folders(write):
    for side, integer in (("old", "int"), ("new", "long")):
        write(f"{side}/lib/types.h", f"typedef {integer} index_t;")
        write(f"{side}/lib/api.h", "#include <lib/types.h>\nint f(index_t i);")
    found = changes("old/lib/api.h", "new/lib/api.h", old_include=["old"], new_include=["new"])
    assert found == [("changed", "f", True)]


@pytest.mark.parametrize("style", STYLES)
def test_generated_headers(write, style):
    write(
        "old.h", generate_header(write("api.h", "int b(int* x); int c(void); int d(void);"), style=style).text
    )
    write("api.h", "int a(void); int b(long* x); int c(void);")
    write("kept.h", generate_header("api.h", style=style, previous="old.h").text)
    write("fresh.h", generate_header("api.h", style=style).text)
    assert changes("old.h", "old.h") == []
    assert changes("old.h", "kept.h") == [
        ("changed", "b", True),
        ("removed", "d", True),
        ("added", "a", False),
    ]
    assert changes("old.h", "fresh.h", prefix=["a", "c"]) == [("moved", "c", True), ("reused", "a", True)]


def test_the_command_fails_only_on_a_break(write, cli):
    write("old.h", "enum hip_api_id_t { HIP_API_ID_a = 1, HIP_API_ID_RESERVED_2 = 2, HIP_API_ID_LAST = 2 };")
    write("grown.h", "enum hip_api_id_t { HIP_API_ID_a = 1, HIP_API_ID_b = 3 };")
    write("moved.h", "enum hip_api_id_t {\nHIP_API_ID_a = 2 };")
    assert cli("trace", "diff", "old.h", "grown.h").status == 0
    result = cli("trace", "diff", "old.h", "moved.h", "--format", "json")
    moved = {
        "kind": "moved",
        "name": "a",
        "detail": "ID 1 -> 2",
        "breaking": True,
        "file": "moved.h",
        "line": 2,
    }
    assert (result.status, json.loads(result.out)) == (1, {"changes": [moved], "breaks": 1})
    assert cli("trace", "diff", "old.h", write("api.h", "int a(void);")).status == 2


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("unsigned a : 1, b : 1;", "unsigned b : 1, a : 1;", True),
        ("int pad_h, pad_w;", "int pad_w, pad_h;", True),
        ("int padding;", "float padding;", True),
        ("int preserved;", "float preserved;", True),
        ("int pad0; char padding[4];", "int a, b;", False),
    ],
)
def test_only_spare_fields_may_change(write, old, new, breaks):
    text = "struct s { %s };\nvoid f(struct s* p);"
    assert bool(diff_headers(write("old.h", text % old), write("new.h", text % new)).breaks) == breaks


def test_an_array_parameter_that_grows_is_a_break(write):
    assert diff_headers(write("old.h", "void f(int a[3]);"), write("new.h", "void f(int a[4]);")).breaks
