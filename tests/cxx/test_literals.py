import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.cxx import literals

AWKWARD = [
    "",
    'a"b\\',
    "??/ ???=",
    "é1算\U0001f600",
    "\x001\n\t\r\x7f",
    "*/ x /* /*/",
    "a\\ ",
    "a??/",
]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_compiler_reads_back_literals_and_ignores_comments(tmp_path):
    lines = []
    for text in AWKWARD:
        literal, comment = literals.string_literal(text), literals.comment_text(text)
        lines += [
            f"/* {comment} */ // {comment}",
            f"fwrite({literal}, 1, sizeof({literal}), stdout);",
        ]
    source = tmp_path / "main.cc"
    source.write_text("#include <stdio.h>\nint main() {\n" + "\n".join(lines) + "\n}\n", "utf-8")
    flags = ["-trigraphs", "-Wall", "-Werror"]
    subprocess.run(["g++", *flags, source, "-o", tmp_path / "main"], check=True)
    printed = subprocess.run([tmp_path / "main"], check=True, capture_output=True).stdout
    assert printed == "".join(f"{text}\0" for text in AWKWARD).encode()


@settings(derandomize=True)
@given(st.text())
def test_a_spelt_string_is_ascii_and_reads_back(text):
    spelt = literals.string_literal(text)
    assert spelt.isascii()
    assert literals.read_string(spelt) == text


@pytest.mark.parametrize(
    ("spelling", "text"),
    [
        ('"a"\n  "b"', "ab"),
        ('R"x(a)"\\n)x" u8"\\x41\\101\\u00e9"', 'a)"\\nAAé'),
        ('"a\\\nb"', "ab"),
        ('"a" b', None),
        ('"a', None),
        ('"\\x100"', None),
        ('"\\UFFFFFFFF"', None),
        ("", None),
    ],
)
def test_strings(spelling, text):
    assert literals.read_string(spelling) == text


def test_numbers_and_characters():
    integers = {"0": 0, "010": 8, "0x1Fu": 31, "0b11": 3, "1'000ULL": 1000, "08": None, "1f": None}
    floats = {".5f": 0.5, "2.": 2.0, "1e-5": 1e-5, "0x1.8p1": 3.0, "1": None, "1.0x": None}
    characters = {"'a'": 97, "L'\\n'": 10, "'\\xff'": 255, "U'é'": 233, "'ab'": None, "''": None}
    assert {text: literals.read_integer(text) for text in integers} == integers
    assert {text: literals.read_float(text) for text in floats} == floats
    assert {text: literals.read_character(text) for text in characters} == characters
