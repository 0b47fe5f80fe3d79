"""`ptx replace`: the call that AKG's driver makes."""

import json
import shutil

import pytest
from support.ptx_passes import DATA

from kernelwright import ptx
from kernelwright.ptx.toolchain import assemble

CASES = json.loads((DATA / "cases" / "index.json").read_text())
REFUSED = {
    "allocated_pointer_used": "reads the allocated pointer `k_param_0`",
    "shapes_empty": "shapes.json:",
    "shapes_not_numbers": "row 0, item 1",
    "shapes_too_many": "describe 15 parameters, but `k` has 10",
}
BROKEN_PROMISES = {"nc_aliased_arguments"}
MOST_REQUESTS = {"plain_v4": 2, "load_store_adjacent": 2, "eight_loads": 4, "f64_x4": 4, "already_vector": 4}
FILES = ("kernel.ptx", "shapes.json")


@pytest.fixture
def plain(work):
    for name in FILES:
        shutil.copy(DATA / "cases" / "plain_v4" / name, work)


def replaced(folder, **options):
    """The result, and the requests of each thread before and after."""
    entry = json.loads((folder / "launch.json").read_text())["entry"]
    result = ptx.replace(folder / "kernel.ptx", folder / "shapes.json", entry=entry, **options)
    runs = ptx.verify(
        folder / "kernel.ptx", ptx.parse_module(result.text), folder / "launch.json", params=result.params
    )
    return result, *(run.requests / run.threads for run in runs[:2])


@pytest.mark.parametrize("name", sorted(CASES.keys() - REFUSED.keys() - BROKEN_PROMISES))
def test_case_keeps_its_results_and_assembles(name, need):
    result, before, after = replaced(DATA / "cases" / name, nc="nc" in CASES[name]["flags"])
    assert after <= MOST_REQUESTS.get(name, before)
    assert [warning.code for warning in result.warnings] == ["shapes-left-over"] * (name == "shapes_too_few")
    need("ptxas")
    assert assemble(ptx.parse_module(result.text), disassemble=False)


@pytest.mark.parametrize("name", REFUSED)
def test_case_is_refused(name, cli, work):
    result = cli("ptx", "replace", *[DATA / "cases" / name / file for file in FILES], "out.ptx")
    assert result.status == 1
    assert REFUSED[name] in result.err
    assert not (work / "out.ptx").exists()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("add_v4_f32", 3), ("bias_relu_x4_dyn", 3), ("reduce_rows_dyn", 13), ("slice_offset_x4_dyn", 5)],
)
def test_requests_left_in_compiled_kernels(name, expected):
    result, _, after = replaced(DATA / "kernels" / f"mlir_{name}")
    assert after == expected
    assert ".nc" not in result.text


def test_nc_is_the_callers_word():
    assert replaced(DATA / "cases" / "nc_skipped", nc=True)[0].text.count("ld.global.nc") > 0


def test_dynamic_shapes_keep_the_signature_and_fold_nothing():
    result, _, after = replaced(DATA / "kernels" / "mlir_add_v4_f32", dynamic_shape=True)
    assert (result.params, after) == (tuple(range(15)), 3)
    assert not replaced(DATA / "cases" / "shapes_too_few", dynamic_shape=True)[0].warnings
    assert "param_5]" in replaced(DATA / "kernels" / "mlir_transpose_x4_dyn", dynamic_shape=True)[0].text


def test_flags_are_positional(cli, plain, work):
    assert cli("ptx", "replace", *FILES, "out.ptx", "none", "dynamic_shape").err == ""
    assert "k_param_9" in (work / "out.ptx").read_text()
    assert "[misplaced-flag]" in cli("ptx", "replace", *FILES, "out.ptx", "dynamic_shape").err
    assert "k_param_9" not in (work / "out.ptx").read_text()


def test_a_missing_shape_file_copies_the_input_and_says_so(cli, plain, work):
    result = cli("ptx", "replace", "kernel.ptx", "none.json", "out.ptx")
    assert (result.status, "[no-shape-file]" in result.err) == (0, True)
    assert (work / "out.ptx").read_bytes() == (work / "kernel.ptx").read_bytes()


def test_the_output_may_be_the_input(cli, plain, work):
    assert cli("ptx", "replace", *FILES, "kernel.ptx").status == 0
    assert "ld.global.v4" in (work / "kernel.ptx").read_text()


def test_several_entries_need_a_name(cli, work):
    result = cli("ptx", "replace", *[DATA / "cases" / "two_entries" / file for file in FILES], "out.ptx")
    assert (result.status, "[ambiguous-entry]" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ("[[0, 16, 1],\n [0, 4]]", "shapes.json:2:2: error: row 1 is not"),
        ("[[0, 16, 1],\n 7]", "shapes.json:2:2: error: row 1 is not"),
        ("[[0, 16, true]]", "item 2 is not"),
        ("[[0, 16.0, 1]]", "item 1 is not"),
        ("[[0, 18446744073709551616, 1]]", "item 1 is not"),
        ("[]", "no rows"),
        ("{}", "no rows"),
    ],
)
def test_bad_shapes(cli, plain, write, shapes, message):
    write("shapes.json", shapes)
    result = cli("ptx", "replace", *FILES, "out.ptx")
    assert (result.status, message in result.err) == (1, True), result.err


def test_input_cut_short(cli, plain, write, work):
    write("kernel.ptx", (work / "kernel.ptx").read_text()[:-60])
    assert cli("ptx", "replace", *FILES, "out.ptx").status == 1
