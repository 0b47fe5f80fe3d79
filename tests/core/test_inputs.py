import os

import pytest

from kernelwright.core import cache
from kernelwright.core.diagnostics import InputError
from kernelwright.core.documents import locate, parse_json, parse_toml, refuse_unknown_keys, require_version
from kernelwright.core.inputs import Dependencies, list_files, read_bytes, read_source
from kernelwright.core.source import Source


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    return caught.value.diagnostics[0]


def test_a_byte_order_mark_is_dropped_and_line_ends_are_kept(write):
    assert read_source(write("a", b"\xef\xbb\xbfx\r\n")).text == "x\r\n"


def test_a_byte_of_another_encoding_is_located(write):
    fault = refusal(read_source, write("a", b"\xef\xbb\xbfok\ncaf\xe9\n"))
    assert (fault.code, fault.span.line, fault.span.column) == ("not-utf8", 2, 4)


def test_utf16_is_named(write):
    assert "UTF-16" in refusal(read_source, write("a", "x".encode("utf-16")), strict=False).message


def test_size_is_limited_for_files_and_devices(write):
    assert refusal(read_bytes, write("a", "12345"), limit=4).code == "limit-exceeded"
    assert refusal(read_bytes, "/dev/zero", limit=4).code == "limit-exceeded"


def test_reads_are_recorded_even_when_they_fail(write):
    write("a", "")
    with Dependencies() as found:
        read_bytes("a")
        assert refusal(read_bytes, "missing").code == "unreadable-file"
    assert list(found.stamps) == ["a", "missing"]


@pytest.mark.parametrize(
    ("parse", "text", "code", "line"),
    [
        (parse_toml, "a = 1\nb = \n", "syntax-error", 2),
        (parse_toml, "a = 1\nb = [", "syntax-error", 2),
        (parse_toml, "a = " + "[" * 100_000, "limit-exceeded", 1),
        (parse_json, '{"a": 1,\n"b": }', "syntax-error", 2),
        (parse_json, '{"a": 1,\n"a": 2}', "duplicate-key", 2),
        (parse_json, "[" * 100_000, "limit-exceeded", 1),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_document_is_refused_with_its_line(parse, text, code, line):
    fault = refusal(parse, Source("a", text))
    assert (fault.code, fault.span.line) == (code, line)


def test_a_key_is_found_in_its_table_and_not_in_a_comment():
    assert locate(Source("a", "[x]\nkey = 1\n[y]\n# key = 0\nkey = 2\n"), "y", "key").line == 5


def test_an_unknown_key_gets_a_suggestion():
    fault = refusal(refuse_unknown_keys, Source("a", "\nouput = 1"), ["ouput"], ["output", "root"])
    assert (fault.span.line, fault.help) == (2, "did you mean `output`?")


@pytest.mark.parametrize("document", [{}, {"version": 2}, {"version": True}])
def test_only_known_versions_are_read(document):
    assert refusal(require_version, Source("a", ""), document, 1).code == "unknown-version"


def test_a_damaged_or_unwritable_cache_is_a_miss(work, write, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", "cache")
    cache.store("area", "key", b"payload")
    assert (cache.load("area", "key"), cache.load("area", "other")) == (b"payload", None)
    [entry] = (work / "cache/area").iterdir()
    os.truncate(entry, entry.stat().st_size - 1)
    assert cache.load("area", "key") is None
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", str(write("file", "")))
    cache.store("area", "key", b"payload")
    assert cache.load("area", "key") is None


def test_a_new_cache_entry_evicts_only_old_entries(work, write, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", "cache")
    cache.store("area", "old", b"payload")
    notes = write("cache/area/notes.txt", "")
    for path in notes.parent.iterdir():
        os.utime(path, (0, 0))
    cache.store("area", "recent", b"payload")
    cache.store("area", "new", b"payload")
    assert [cache.load("area", key) for key in ("old", "recent", "new")] == [None, b"payload", b"payload"]
    assert notes.exists()


def test_files_are_listed_in_order_without_hidden_ones_or_pipes(write):
    for name in ("t/b.yaml", "t/a/c.yaml", "t/a.yaml", "t/.git/d.yaml", "t/.#a.yaml", "t/e.txt"):
        write(name, "")
    os.mkfifo("t/pipe.yaml")
    assert list_files("t", (".yaml",)) == ["t/a.yaml", "t/b.yaml", "t/a/c.yaml"]
