"""Launch files are read exactly, and each mistake in one gets its line."""

import json

import pytest

from kernelwright.core.diagnostics import InputError
from kernelwright.ptx.launch import Pointer, Scalar, check_launch, fields
from kernelwright.ptx.launch_file import parse_launch, read_launch
from kernelwright.ptx.syntax import parse_module

LAUNCH = """{
  "grid": [2],
  "block": 32,
  "buffers": {
    "x": {"dtype": "int8", "shape": [64], "range": [-128, 128]}
  },
  "args": [
    {"s32": -1},
    {"ptr": "x", "offset": 4},
    {"s32": 7}
  ]
}"""


def test_a_launch_is_read(write):
    launch = read_launch(write("launch.json", LAUNCH))
    assert (launch.entry, launch.grid, launch.block) == (None, (2, 1, 1), (32, 1, 1))
    assert launch.arguments == (Scalar("s32", 0xFFFFFFFF), Pointer("x", 4), Scalar("s32", 7))
    assert launch.alignment(launch.arguments[1]) == 4


def test_a_structure_is_laid_out_as_in_c():
    members = [{"u8": 1}, {"struct": [{"u16": 2}, {"f64": 1.0}, {"u8": 3}]}, {"f32": 1}]
    (argument,) = parse_launch({"grid": 1, "block": 1, "args": [{"struct": members}]}).arguments
    assert [offset for offset, _ in fields(argument)] == [0, 8, 16, 24, 32]
    assert argument.size == 40


def test_expectations_are_not_evaluated(write, work):
    document = json.loads(LAUNCH) | {"expect": {"x": "open('evaluated', 'w')"}}
    assert read_launch(write("launch.json", json.dumps(document))).grid == (2, 1, 1)
    assert not (work / "evaluated").exists()


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"grid": [2]', '"gird": [2]', 2, "unknown key `gird`"),
        ('"grid": [2]', '"grid": [0]', 2, "from 1 to"),
        ('"grid": [2]', '"version": 2', 2, "newer"),
        ('"block": 32', '"block": [64, 32]', 3, "at most 1024 threads"),
        ('"block": 32', '"block": true', 3, "needs `block`"),
        ('"int8"', '"float"', 5, "`dtype` is one of"),
        ("[64]", "[-1]", 5, "`shape`"),
        ("[-128, 128]", "[0, 256]", 5, "within `int8`"),
        ('"range": [-128, 128]', '"values": [1]', 5, "64 numbers"),
        ('"range": [-128, 128]', '"align": 12', 5, "power of two"),
        ('"ptr": "x"', '"ptr": "y"', 9, "no buffer is named `y`"),
        ('"offset": 4', '"offset": 65', 9, "from 0 to 64"),
        ('"offset": 4', '"ofset": 4', 9, "unknown key"),
        ('{"s32": 7}', '{"s32": 2147483648}', 10, "argument 2: `s32` takes an integer"),
        ('{"s32": 7}', '{"s32": 1.5}', 10, "takes an integer"),
        ('{"s32": 7}', '{"f32": 1e39}', 10, "too large"),
        ('{"s32": 7}', '{"i32": 7}', 10, "argument 2 must be"),
        ('{"s32": 7}', '{"s32": 7,}', 10, "syntax-error"),
        ('{"s32": 7}', '{"struct": [' * 20 + "]}" * 20, 10, "limit-exceeded"),
    ],
)
def test_a_mistake_is_refused_with_its_line(write, old, new, line, words):
    with pytest.raises(InputError, match=words) as failure:
        read_launch(write("launch.json", LAUNCH.replace(old, new)))
    assert failure.value.diagnostics[0].span.line == line


@pytest.mark.parametrize(
    ("signature", "words"),
    [
        ("(.param .u32 a, .param .u64 b)", "has 2 parameters"),
        ("(.param .u64 a, .param .u64 b, .param .u32 c)", "argument 0 has 4 bytes"),
        ("(.param .u32 a, .param .u64 b, .param .f32 c)", "argument 2 is an integer"),
        ("(.param .u32 a, .param .u64 b, .param .b32 c) .reqntid 64", "requires a block"),
        ("(.param .u32 a, .param .u64 b, .param .b32 c) .maxntid 4, 4", "at most 16 threads"),
    ],
)
def test_a_launch_must_fit_its_entry(signature, words):
    entry = parse_module(f".version 8.0 .target sm_80 .entry k{signature} {{}}").entry()
    with pytest.raises(InputError, match=words):
        check_launch(parse_launch(json.loads(LAUNCH)), entry)
