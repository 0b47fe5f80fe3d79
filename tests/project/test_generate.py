import os
import re
import shutil
import subprocess
import sys

import pytest
from support.editing import replace, settle

from kernelwright.cli.project import jobs


@pytest.fixture
def generate(miniblas, cli, monkeypatch):
    """Runs `generate` on an up-to-date project, and returns the verbs that it ran."""
    settle()
    assert cli("generate").status == 0
    settle()
    ran, run_job = [], jobs.run_job
    monkeypatch.setattr(jobs, "run_job", lambda job, *a, **k: ran.append(job.name) or run_job(job, *a, **k))

    def run(*options):
        ran.clear()
        assert cli("generate", *options).status == 0
        return ran

    return run


def outputs(folder):
    return {path.name: path.read_bytes() for path in (folder / "generated").iterdir()}


def test_the_summary_names_each_output(miniblas, cli):
    result = cli("generate")
    assert result.err == ""
    assert set(re.findall(r"generated/(\S+)", result.out)) == set(outputs(miniblas))
    assert set(re.findall(r"^written +(\w+)", result.out, re.M)) == {"scan", "ops", "trace", "matrix", "ptx"}


def test_nothing_runs_when_nothing_changed(generate):
    assert generate() == []
    assert len(generate("--force")) == 8


def test_an_edited_include_is_seen_behind_a_restored_time(generate):
    before = os.stat("tests/common.yaml")
    replace("tests/common.yaml", "alpha: 1.0", "alpha: 2.0")
    os.utime("tests/common.yaml", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert generate() == ["matrix expand", "matrix struct"]


def test_a_new_source_file_is_seen(miniblas, generate):
    (miniblas / "kernels/cpu/copy.cc").write_text("PD_REGISTER_KERNEL(copy, CPU, ALL_LAYOUT, F, float) {}\n")
    assert generate() == ["scan signatures", "scan list"]
    assert b"copy" in outputs(miniblas)["kernel_signatures.csv"]


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 5)])
def test_a_lost_or_edited_output_is_made_again(miniblas, generate, damage):
    earlier = outputs(miniblas)
    damage("generated/suite.data")
    assert generate() == ["matrix expand"]
    assert outputs(miniblas) == earlier


def test_an_edited_table_runs_alone(generate):
    replace("kernelwright.toml", 'namespace = "suite"', 'namespace = "tests"')
    assert generate() == ["matrix struct"]


def test_a_fault_stops_one_job_and_is_not_forgotten(miniblas, generate, cli):
    earlier = outputs(miniblas)
    replace("ops/op_compat.yaml", "bool use_mkldnn", "boool use_mkldnn")
    os.unlink("generated/suite.data")
    for _ in range(2):
        result = cli("generate")
        assert (result.status, "ops/op_compat.yaml:" in result.err) == (1, True)
        assert outputs(miniblas) == earlier


def test_check_writes_nothing(miniblas, generate, cli):
    earlier = outputs(miniblas)
    replace("tests/suite.yaml", "incx: 1..3", "incx: 1..4")
    for _ in range(2):
        result = cli("generate", "--check")
        assert (result.status, "`generated/suite.data` is stale" in result.err) == (1, True)
    assert outputs(miniblas) == earlier


def test_outputs_are_the_same_for_any_folder_seed_locale_and_cache(miniblas, cli, tmp_path):
    other = shutil.copytree(miniblas, tmp_path / "é other")
    cli("generate")
    environment = {
        "PYTHONHASHSEED": "7",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "KERNELWRIGHT_CACHE_DIR": os.devnull,
    }
    subprocess.run(["kernelwright", "generate", other], cwd="/", env=os.environ | environment, check=True)
    assert outputs(other) == outputs(miniblas)


def test_two_builds_share_a_cache_and_a_damaged_one_changes_nothing(miniblas, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", str(tmp_path / "cache"))
    builds = [subprocess.Popen(["kernelwright", "generate", "-q"]) for _ in range(2)]
    assert [build.wait() for build in builds] == [0, 0]
    entries = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9] + b"corrupted")
    assert subprocess.run(["kernelwright", "generate", "--check"]).returncode == 0


def test_without_the_trace_extra_everything_else_is_made(miniblas):
    program = "import sys; sys.modules['clang'] = None; import kernelwright.__main__"
    result = subprocess.run([sys.executable, "-c", program, "generate"], capture_output=True, text=True)
    assert result.returncode == 2
    assert 'pip install ".[trace]"' in result.stderr
    assert len(outputs(miniblas)) == 7
