"""Odd files and folders, several processes, and the cache."""

import errno
import os
import random
import shutil
import time

import pytest

from kernelwright.core.diagnostics import InputError
from kernelwright.scan import files, read_inventory, sources


def registration(name, dtype="int"):
    return f"void K(int a);\nPD_REGISTER_KERNEL({name}, CPU, L, K, {dtype}) {{}}\n"


def summary(inventory):
    faults = [(fault.severity, fault.code, fault.span.file) for fault in inventory.diagnostics]
    return [kernel.name for kernel in inventory.kernels], faults


def test_links_lead_to_each_folder_once(write, work):
    write("tree/a/k.cc", registration("inside"))
    write("outside/k.cc", registration("linked"))
    write("beside.cc", registration("above"))
    links = {
        "a/loop": "..",
        "a/up": "../..",
        "again": "a",
        "out": "../outside",
        "out2": "../outside",
        "self": "self",
    }
    for name, target in links.items():
        (work / "tree" / name).symlink_to(target)
    (work / "outside/back").symlink_to("../tree")
    assert summary(read_inventory("tree")) == (["inside", "linked"], [])


def test_files_that_cannot_be_read_are_reported(write, work, monkeypatch):
    monkeypatch.setattr(files, "MAX_SOURCE_BYTES", 1000)
    write("good.cc", registration("good"))
    write("binary.cc", b"\x7fELF\0\0")
    write("huge.cc", " " * 1001)
    write("wide.cc", registration("wide").encode("utf-16"))
    (work / "dangling.cc").symlink_to("absent")
    os.mkfifo("pipe.cc")
    for _ in ("cold", "warm"):
        assert summary(read_inventory(".")) == (
            ["good"],
            [
                ("warning", "binary-file", "binary.cc"),
                ("warning", "unreadable-file", "dangling.cc"),
                ("error", "limit-exceeded", "huge.cc"),
                ("warning", "unreadable-file", "pipe.cc"),
                ("error", "not-utf8", "wide.cc"),
            ],
        )


def test_a_comment_that_swallows_the_last_kernels_is_reported(write):
    write("k.cc", "#include <a.h>\n" + registration("a") + "/* to do\n" + registration("b"))
    assert summary(read_inventory(".")) == (["a"], [("error", "syntax-error", "k.cc")])


def test_build_and_hidden_folders_are_left_out(write):
    for folder in ("src", "build", ".git", "env"):
        write(f"{folder}/k.cc", registration(folder.strip(".")))
    write("build/CMakeCache.txt", "")
    write("env/pyvenv.cfg", "")
    assert summary(read_inventory(".")) == (["src"], [])
    assert summary(read_inventory("build")) == (["build"], [])


def test_a_missing_root_is_an_error(work):
    with pytest.raises(InputError, match="cannot list `absent`"):
        read_inventory("absent")


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_change_nothing(write, ending):
    text = "#define R(n) \\ \n" + registration("n").replace("\n", "\\\n", 1) + "// é\n#if A\nR(a)\n#endif\n"
    write("k.cc", text)
    clean = read_inventory(".")
    write("k.cc", "\ufeff" + text.replace("\n", ending))
    assert read_inventory(".") == clean
    assert [(kernel.line, kernel.when) for kernel in clean.kernels] == [(6, "A")]


def test_several_processes_give_the_same_result(write):
    write("t.h", "#ifdef A\n#define T float\n#else\n#define T unknown\n#endif")
    for number in range(150):
        write(
            f"k{number}.cu", '#include "t.h"\n__global__ void f(int n) {}\n' + registration(f"k{number}", "T")
        )
    alone = read_inventory(".", jobs=1, cache=False)
    assert len(alone.kernels) == 450
    assert read_inventory(".", jobs=3) == alone
    assert read_inventory(".") == alone


def settled_scan(root, **options):
    time.sleep(0.025)  # Newer files are not trusted to the cache at all.
    return read_inventory(root, **options)


def test_only_a_changed_file_is_read_again(write, monkeypatch):
    write("t.h", "#define T float")
    for name in "ab":
        write(f"{name}.cc", '#include "t.h"\n' + registration(name))
    settled_scan(".")
    read, read_text = [], sources.read_text
    monkeypatch.setattr(
        sources, "read_text", lambda path, shown: read.append(shown) or read_text(path, shown)
    )
    assert (summary(settled_scan(".")), read) == ((["a", "b"], []), [])
    write("b.cc", registration("c"))
    assert (summary(settled_scan(".")), read) == ((["a", "c"], []), ["b.cc"])


def test_a_restored_timestamp_does_not_hide_an_edit(write):
    path = write("k.cc", registration("a"))
    settled_scan(".")
    before = path.stat()
    path.write_text(registration("b"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert summary(settled_scan(".")) == (["b"], [])


def test_a_damaged_cache_is_a_miss(write, work, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", str(work / "cache"))
    write("tree/k.cc", registration("a"))
    first = settled_scan("tree")
    (entry,) = (work / "cache/scan").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9] + b"scribbled")
    assert read_inventory("tree") == first
    shutil.rmtree("cache")
    write("cache", "a file where the folder should be")
    assert read_inventory("tree") == first


def test_an_edit_stores_only_what_changed_and_only_for_its_own_whole(write, work, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", str(work / "cache"))
    for number in range(20):
        write(f"tree/k{number:02}.cc", registration("old"))
    settled_scan("tree")
    (whole,) = (work / "cache/scan").iterdir()
    before = whole.read_bytes()
    write("tree/k00.cc", registration("new"))
    assert settled_scan("tree").kernels[0].name == "new"
    assert whole.read_bytes() == before
    whole.unlink()  # The next scan writes another, and leaves the changes beside it.
    write("tree/k00.cc", registration("newest"))
    assert [settled_scan("tree").kernels[0].name for _ in range(2)] == ["newest", "newest"]


def test_a_header_that_failed_to_be_read_once_is_read_again(write, monkeypatch):
    write("t.h", "#define T float")
    write("k.cc", '#include "t.h"\n' + registration("a", "T"))
    open_file = os.open

    def failing(path, *arguments):
        if path.endswith("t.h"):
            raise OSError(errno.EIO, "Input/output error")
        return open_file(path, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", failing)
        assert ("error", "unreadable-file", "t.h") in summary(settled_scan("."))[1]
    inventory = settled_scan(".")
    assert (inventory.kernels[0].dtypes, inventory.diagnostics) == (("float32",), ())


_HEADERS = [
    *(f"#define T {dtype}" for dtype in ("float", "int")),
    *(f"#if {test}\n#define T float\n#endif" for test in "AB"),
    *(f'#include "{name}"' for name in ("t.h", "u.h", "top/out/t.h", "c.cc")),
    '#if A\n#include "u.h"\n#endif',
    '/*\n#include "u.h"\n*/',
    "#define W(n) PD_REGISTER_KERNEL(n, GPU, L, K, T) {}",
    "void K(int from_header);",
    "X(listed)",
    "X(other)",
    '#if B\n#include "u.h"\n#endif',
    '#include "absent.h"\n#if A\n#include "t.h"\n#endif',
    "#define D(n) void n(int made);\nD(K)",
    "",
]
_SOURCES = [
    f'#include "{header}"\n{use}'
    for header in ("t.h", "u.h", "top/out/t.h", "../out/u.h")
    for use in ("PD_REGISTER_KERNEL(k, CPU, L, K, T) {}", "W(w)", "#define T bool")
]
_SOURCES += [
    f'#define X(n) PD_REGISTER_KERNEL(n, CPU, L, K, int) {{}}\n#include "{h}"' for h in ("t.h", "u.h")
]
_FILES = [
    "src/t.h",
    "src/u.h",
    "src/sub/t.h",
    "src/k_kernel.h",
    "out/t.h",
    "out/u.h",
    "src/sub/b.cc",
    "src/a.cc",
    "src/c.cc",
]


def test_an_edit_rereads_only_the_files_that_entered_the_header(write, monkeypatch):
    write("t.h", "#if A\n#define T float\n#endif")
    write("plain.h", "")
    write("a.cc", '#include "t.h"\n#include "plain.h"\n' + registration("a", "T"))
    write("b.cc", '#include "t.h"\n' + registration("b"))
    settled_scan(".")
    read, read_text = set(), sources.read_text
    monkeypatch.setattr(sources, "read_text", lambda path, shown: read.add(shown) or read_text(path, shown))
    write("plain.h", "void f();")
    write("new.cc", "")
    settled_scan(".")
    assert read == {"plain.h", "new.cc"}
    write("t.h", "#if B\n#define T float\n#endif")
    assert settled_scan(".").kernels[0].when == "B"
    assert read == {"plain.h", "new.cc", "t.h", "a.cc"}


@pytest.mark.parametrize(("seed", "bystanders"), [(0, 0), (1, 0), (2, 60), (3, 60)])
def test_no_sequence_of_edits_makes_the_cache_stale(write, work, monkeypatch, seed, bystanders):
    monkeypatch.setattr("kernelwright.core.stamps._FINE_CLOCK_TICK", -(10**9))
    rng = random.Random(seed)
    (work / "top/src/sub").mkdir(parents=True)
    for number in range(bystanders):  # With these, most scans store only what has changed.
        write(f"top/src/other{number}.cc", "")
    for step in range(300):
        for name in rng.sample(_FILES, rng.choice([0, 1, 1, 1, 2])):
            if rng.random() < 0.1:
                (work / "top" / name).unlink(missing_ok=True)
            else:
                path = write(f"top/{name}", rng.choice(_SOURCES if name.endswith(".cc") else _HEADERS))
                os.utime(path, (step, step))  # Stands in for a clock that has moved on.
        options = {"include": ["top/src/sub"] * (seed % 2), "signatures": rng.random() < 0.7}
        assert read_inventory("top/src", **options) == read_inventory("top/src", cache=False, **options), step
