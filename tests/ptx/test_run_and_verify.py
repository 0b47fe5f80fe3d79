"""`ptx run` and `ptx verify`, on the sample kernels and through the command."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.ptx_snippets import kernel, launch

from kernelwright import ptx
from kernelwright.core.diagnostics import InputError
from kernelwright.ptx.interpreter.data import initial_contents, numbers_of
from kernelwright.ptx.launch_file import parse_launch

DATA = Path(__file__).parent / "data"
SAXPY, SAXPY_LAUNCH = DATA / "kernels/cuda_saxpy/kernel.ptx", DATA / "kernels/cuda_saxpy/launch.json"
STORE = "st.global.u32 [%mine], %id;"


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*/launch.json")), ids=lambda path: path.parent.name)
def test_each_sample_gives_its_expected_values(path):
    document = json.loads(path.read_text())
    outcome = ptx.run(path.with_name("kernel.ptx"), path)
    for name, expression in document["expect"].items():
        expected = eval(expression, {"np": np, **initial_contents(outcome.launch)})
        tolerance, found = document["tolerance"], outcome.buffers[name]
        np.testing.assert_allclose(found, np.reshape(expected, found.shape), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int8", "uint64", "bool"])
def test_random_data_stays_in_its_range_and_follows_the_seed(dtype):
    low, high = (0, 2) if dtype == "bool" else (3, 5)
    described = parse_launch(launch(5000 // 8, 8, dtype=dtype, range=[low, high]))
    first, again, other = (initial_contents(described, seed)["out"] for seed in (1, 1, 2))
    assert first.tobytes() == again.tobytes() != other.tobytes()
    values = numbers_of(described.buffers["out"], first)
    assert low <= values.min() < low + 0.1
    assert high - 1 <= values.max() < high


def test_run_reports_and_saves_the_buffers(cli, work):
    x = np.arange(4000, dtype=np.float32)
    np.save("x.npy", x)
    np.save("y.npy", -x)
    arguments = "ptx", "run", SAXPY, "--launch", SAXPY_LAUNCH, "--data", "x=x.npy", "--data", "y=y.npy"
    table = cli(*arguments, "--save", "after.npz").out
    assert "saxpy: 1,024 threads" in table
    assert table.splitlines()[-1].split() == [
        "y",
        "float32",
        "[4000]",
        "16000",
        "0.0",
        "1.5",
        "3.0",
        "4.5",
        "6.0",
        "7.5",
        "...",
    ]
    with np.load("after.npz") as saved:
        assert np.array_equal(saved["y"], 1.5 * x)
    assert cli(*arguments, "--save", "again.npz").status == 0
    assert (work / "again.npz").read_bytes() == (work / "after.npz").read_bytes()
    report = json.loads(cli(*arguments, "--format", "json").out)
    assert (report["requests"], [buffer["written"] for buffer in report["buffers"]]) == (12000, [0, 16000])


def test_wrong_data_is_refused(cli, write):
    np.save(write("x.npy", ""), np.zeros(4000))
    np.save(write("objects.npy", ""), np.array([{}]))
    for data, status, words in (
        ("x=x.npy", 2, "its data is float64"),
        ("xx=x.npy", 2, "no buffer `xx`"),
        ("x=objects.npy", 1, "unreadable-file"),
    ):
        result = cli("ptx", "run", SAXPY, "--launch", SAXPY_LAUNCH, "--data", data)
        assert (result.status, words in result.err) == (status, True), result.err


def test_a_fault_leaves_no_output(cli, write, work):
    short = write("launch.json", SAXPY_LAUNCH.read_text().replace('"s32": 4000', '"s32": 4001'))
    result = cli("ptx", "run", SAXPY, "--launch", short, "--save", "after.npz")
    assert result.status == 1
    assert (
        "at byte 16000 of `x`, which has 16000 bytes, in thread (32, 0, 0) of block (7, 0, 0)" in result.err
    )
    assert not (work / "after.npz").exists()


def test_a_baked_kernel_is_run_and_verified_through_its_manifest(cli, work):
    path = DATA / "kernels/mlir_add_v4_f32/kernel.ptx"
    options = "--launch", path.with_name("launch.json")
    cli("ptx", "specialize", path, *options, "--bake", "--manifest", "manifest.json", "-o", "baked.ptx")
    assert "--manifest" in cli("ptx", "verify", path, "baked.ptx", *options).err
    assert cli("ptx", "verify", path, "baked.ptx", *options, "--params", "1,6,11").status == 0
    options += ("--manifest", "manifest.json", "--format", "json")
    report = json.loads(cli("ptx", "verify", path, "baked.ptx", *options).out)
    assert [item["requests"] for item in report["kernels"]] == [12 * 1024, 3 * 1024]
    assert json.loads(cli("ptx", "run", "baked.ptx", *options).out)["requests"] == 3 * 1024


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        ({"version": 99, "entry": "saxpy", "params": []}, "newer"),
        ({"version": 1, "entry": "other", "params": []}, "one of `other`"),
        ({"version": 1, "entry": "saxpy", "params": [4]}, "`params`"),
    ],
)
def test_a_manifest_must_be_that_of_the_launch(manifest, words):
    with pytest.raises(InputError, match=words):
        ptx.run(SAXPY, SAXPY_LAUNCH, manifest=manifest)


def test_a_difference_names_the_element_and_the_stores():
    wrong = "@%p1 st.global.u32 [%mine], 0;"
    with pytest.raises(InputError) as failure:
        ptx.verify(kernel(STORE), kernel(f"{STORE}\nsetp.gt.u32 %p1, %id, 40;\n{wrong}"), launch(32, 2))
    (fault,) = failure.value.diagnostics
    assert (
        fault.message
        == "`out[41]` is 41 after the first kernel but 0 after the second; 23 of 64 elements differ"
    )
    assert [note.span.text for note in fault.related] == [STORE, STORE, wrong]
    assert all("thread (9, 0, 0) of block (1, 0, 0)" in note.message for note in fault.related)


def test_results_are_compared_by_their_bits():
    zero, minus_zero, nan = (kernel(f"st.global.u32 [%mine], {bits};") for bits in (0, 2**31, 0x7FFFFFFF))
    assert not ptx.verify(nan, nan, launch(dtype="float32")).warnings
    with pytest.raises(InputError, match=r"is 0\.0 after the first kernel but -0\.0"):
        ptx.verify(zero, minus_zero, launch(dtype="float32"))


def test_global_variables_are_compared_too():
    first, second = (kernel(body, ".global .u32 count = 1;") for body in ("", "st.global.u32 [count], 2;"))
    with pytest.raises(InputError, match="different bytes in `count`"):
        ptx.verify(first, second, launch())


def test_atomic_sums_may_differ_by_their_order_and_no_more():
    template = "{} cvt.rn.f32.u32 %f1, %t; sqrt.rn.f32 %f1, %f1; red.global.add.f32 [%out], %f1;"
    forward, backward, shifted = (
        kernel(template.format(x)) for x in ("", "xor.b32 %t, %t, 255;", "add.u32 %t, %t, 1;")
    )
    described = launch(256, dtype="float32")
    assert [warning.code for warning in ptx.verify(forward, backward, described).warnings] == [
        "unordered-sum"
    ]
    with pytest.raises(InputError, match="results-differ"):
        ptx.verify(forward, shifted, described)


def test_a_comparison_that_shows_nothing_says_so():
    assert [warning.code for warning in ptx.verify(kernel(""), kernel(""), launch()).warnings] == [
        "nothing-written"
    ]
