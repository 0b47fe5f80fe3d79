import json
import os

import pytest
from support.editing import replace, settle

NEW_FUNCTION = "mb_status mb_snrm2(int n);"


def findings(cli, *options):
    result = cli("check", "--format", "json", *options)
    return [(found["code"], found["file"]) for found in json.loads(result.out)["diagnostics"]]


def add_function(text=NEW_FUNCTION):
    replace("include/miniblas.h", "/* x = alpha", f"{text}\n/* x = alpha")


def repeat_key():
    replace("tests/suite.yaml", "incx: 1..3", "incx: 1\n    incx: 1..3")


def test_the_example_is_clean(miniblas, cli):
    cli("generate")
    assert cli("check") == (0, b"no findings; 4 checks run, 8 outputs compared\n", "")


def test_one_run_finds_the_drift_of_every_tool(miniblas, cli):
    cli("generate")
    add_function()
    repeat_key()
    replace("ops/ops.yaml", "float alpha = 1.0)", "double alpha = 1.0)")
    with open("kernels/cpu/dot_kernel.cc", "a") as file:
        file.write("PD_REGISTER_KERNEL(dot, CPU, ALL_LAYOUT, phi::DotKernel, float) {}\n")
    os.chdir("..")
    found = findings(cli, "miniblas")
    assert {
        ("untested-function", "include/miniblas.h"),
        ("duplicate-key", "tests/suite.yaml"),
        ("duplicate-registration", "kernels/cpu/dot_kernel.cc"),
        ("stale-output", "generated/miniblas_trace.h"),
    } <= set(found)
    text = cli("check", "miniblas")
    assert text.status == 1
    assert "miniblas/ops/ops.yaml:2:" in text.out
    assert "miniblas/kernels/cpu/axpy_kernel.cc:10:" in text.out


def test_arguments_are_checked_against_their_struct(miniblas, cli):
    cli("matrix", "struct", "tests/suite.yaml", "--dialect", "plain", "-o", "tests/arguments.h")
    replace("kernelwright.toml", "[check]", '[[matrix.check]]\nheader = "tests/arguments.h"\n[check]')
    assert findings(cli) == []
    replace("tests/common.yaml", "alpha: c_float", "alpha: c_double")
    assert "alpha" in cli("check").out


def test_the_cache_changes_no_finding(miniblas, cli, monkeypatch):
    (miniblas / "ptx/negate.shapes.json").unlink()
    settle()
    assert "warning" in cli("generate").err
    cached = cli("check")
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", str(miniblas / "empty"))
    assert cli("check") == cached


def test_only_outputs_that_git_would_commit_are_compared(miniblas, cli, run):
    run("git", "init", "-q")
    (miniblas / ".gitignore").write_text("generated/*\n!generated/*.csv\n")
    assert [code for code, _ in findings(cli)] == ["stale-output"]
    cli("generate")
    (miniblas / "generated/suite.data").write_text("old")
    assert findings(cli) == []


@pytest.mark.parametrize(
    ("record", "patterns", "untested"),
    [
        ("mb_snrm2", [], 0),
        ("SNRM2", [], 0),
        ("nrm2", [], 1),
        ("nrm2", ["--test-names", "mb_[sd]{function}"], 0),
    ],
)
def test_how_a_record_names_a_function(miniblas, cli, record, patterns, untested):
    add_function()
    replace("tests/suite.yaml", "Tests:\n", f"Tests:\n  - {{function: {record}}}\n")
    assert len(findings(cli, *patterns)) == untested


def test_rules_are_selected_and_ignored(miniblas, cli):
    add_function()
    repeat_key()
    assert [code for code, _ in findings(cli, "--select", "duplicate-key")] == ["duplicate-key"]
    replace("kernelwright.toml", "strict = true", 'ignore = ["duplicate-key"]')
    assert [code for code, _ in findings(cli)] == ["untested-function"]
    assert (cli("check").status, cli("check", "--strict").status) == (0, 1)


def test_input_that_was_not_read_never_passes(miniblas, cli):
    replace("tests/suite.yaml", "Tests:", "Tests: [")
    assert cli("check", "--select", "untested-function").status == 1


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"{NEW_FUNCTION}  // kernelwright: ignore[untested-function]", 0),
        (f"// kernelwright: ignore[unknown-key, untested-function]\n// A reason.\n{NEW_FUNCTION}", 0),
        (f"{NEW_FUNCTION}\n\n/* kernelwright: ignore-file[untested-function] */", 0),
        (f"{NEW_FUNCTION}  // kernelwright: ignore[unknown-key]", 1),
        (f"int mb_a(void);  // kernelwright: ignore[untested-function]\n{NEW_FUNCTION}", 1),
    ],
)
def test_a_comment_waives_a_finding(miniblas, cli, text, left):
    add_function(text)
    assert len(findings(cli)) == left


def test_a_baseline_survives_moved_lines_and_excuses_nothing_new(miniblas, cli):
    add_function()
    replace("kernelwright.toml", "strict = true", 'strict = true\nbaseline = "baseline.json"')
    assert cli("check", "--update-baseline").status == 0
    replace("include/miniblas.h", NEW_FUNCTION, f"\n\n\n    {NEW_FUNCTION}")
    os.chdir("tests")
    assert cli("check").status == 0
    os.chdir("..")
    repeat_key()
    assert findings(cli) == [("duplicate-key", "tests/suite.yaml")]


def test_a_stored_baseline_of_version_1_opens(miniblas, cli):
    add_function()
    entry = {"file": "include/miniblas.h", "code": "untested-function", "text": NEW_FUNCTION}
    (miniblas / "old.json").write_text(json.dumps({"version": 1, "findings": [entry]}))
    assert findings(cli, "--baseline", "old.json") == []


def test_a_check_that_could_not_run_keeps_the_baseline(miniblas, cli):
    (miniblas / "baseline.json").write_text("earlier")
    replace("tests/suite.yaml", "Tests:", "Tests: [")
    assert cli("check", "--baseline", "baseline.json", "--update-baseline").status == 1
    assert (miniblas / "baseline.json").read_text() == "earlier"


def test_github_annotations_are_one_line_each(miniblas, cli):
    repeat_key()
    [line] = cli("check", "--format", "github").out.splitlines()
    assert line.startswith("::warning file=tests/suite.yaml,line=")
    assert "title=duplicate-key::" in line
    assert "%0A" in line


def test_sarif_has_rules_and_places(miniblas, cli):
    add_function()
    [run] = json.loads(cli("check", "--format", "sarif").out)["runs"]
    [rule], [result] = run["tool"]["driver"]["rules"], run["results"]
    assert rule["id"] == result["ruleId"] == "untested-function"
    place = result["locations"][0]["physicalLocation"]
    lines = (miniblas / place["artifactLocation"]["uri"]).read_text().splitlines()
    assert lines[place["region"]["startLine"] - 1] == NEW_FUNCTION
