"""The command itself: what the program inherits, the cache, and wrong calls."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from support.lab import PROGRAMS, Run

from kernelwright import trace
from kernelwright.trace.tracer import generate

LAB = ["trace", "record", "--header", PROGRAMS / "lab.h", "--library", "liblab.so"]
OWN_VARIABLES = ("KERNELWRIGHT_RECORDING=", "LD_AUDIT=", "LD_PRELOAD=", "ASAN_OPTIONS=")


def record(*command, options=(), **keywords):
    words = ["kernelwright", *LAB, *options, "--", *command]
    return subprocess.run(words, capture_output=True, text=True, **keywords)


def counts(path="calls.trace"):
    return Run(0, "", path).counts()


def test_status_signal_and_streams_are_the_programs(native):
    done = record("sh", "-c", 'cat; echo err >&2; echo "$@"; exit 3', "sh", "--", "-o", "@x", input="in\n")
    assert (done.returncode, done.stdout, done.stderr) == (3, "in\n-- -o @x\n", "err\n")
    assert record(native.folder / "client", "fatal", "9").returncode == -signal.SIGKILL


def test_the_program_inherits_what_it_would_untraced(work):
    environment = {name: os.environ[name] for name in ("PATH", "KERNELWRIGHT_CACHE_DIR")}
    for command in (["env"], ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        lines = record(*command, env=environment).stdout.splitlines()
        plain = subprocess.run(command, env=environment, capture_output=True, text=True).stdout.splitlines()
        assert [line for line in lines if not line.startswith(OWN_VARIABLES)] == plain


def test_a_signal_that_was_ignored_stays_so(work):
    script = 'trap "" TERM INT HUP; exec "$@" grep ^SigIgn /proc/self/status'
    traced, plain = (
        subprocess.check_output(["sh", "-c", script, "sh", *prefix])
        for prefix in (["kernelwright", *LAB, "--"], [])
    )
    assert traced == plain


def test_python_runs_the_program_as_a_child(native, cli):
    command = [native.folder / "client", "status"]
    assert trace.record(command, "a b.trace", header=PROGRAMS / "lab.h", library="lab") == (3, ())
    assert cli(*LAB, "--", *command).status == 3
    assert counts("a b.trace") == counts() == {"lab_add": 3}


def test_a_recording_that_is_replaced_is_not_written_by_the_old_program(native):
    old = native.prepare([native.folder / "client", "adds", "5"])
    native.record("client", "adds", 7)
    assert (old.run().status, counts()) == (0, {"lab_add": 7})


def test_a_recording_opens_after_its_header_is_gone_and_an_edit_is_noticed(native, write, monkeypatch):
    header = write("own.h", "int lab_add(int first, int b);")
    time.sleep(0.05)  # A file that has only just changed is never trusted to the cache.
    native.record("client", "adds", 1, header=header)
    with monkeypatch.context() as patch:
        patch.delattr(generate, "generate_tracer")
        native.record("client", "adds", 1, header=header)
    write("own.h", "int lab_add(int other, int b);")
    run = native.record("client", "adds", 1, header=header)
    header.unlink()
    assert run.calls()[0].arguments == {"other": 0, "b": 1}


@pytest.fixture
def own_cache(native, work, monkeypatch):
    """It starts as a copy of the tests' cache, which spares compiling."""
    native.record("client", "adds", 1)
    cache = shutil.copytree(os.environ["KERNELWRIGHT_CACHE_DIR"], work / "cache")
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", str(cache))
    monkeypatch.setattr("tempfile.tempdir", str(work))
    return cache


def test_a_corrupt_cache_is_rebuilt(native, own_cache):
    for entry in own_cache.glob("trace/*"):
        entry.write_bytes(entry.read_bytes()[:-50] + b"\xff" * 50)
    assert native.record("client", "adds", 2).counts() == {"lab_add": 2}


@pytest.mark.parametrize("name", ["with space", "with:colon", "file/below"])
def test_a_cache_that_cannot_hold_the_tracer(native, own_cache, work, write, monkeypatch, name):
    write("file", "A folder cannot be made below this, even by root.")
    if "/" not in name:
        own_cache.rename(work / name)
    monkeypatch.setenv("KERNELWRIGHT_CACHE_DIR", str(work / name))
    assert native.record("client", "adds", 2).counts() == {"lab_add": 2}


def test_two_runs_share_an_empty_cache(native, work):
    environment = os.environ | {"KERNELWRIGHT_CACHE_DIR": str(work / "empty")}
    commands = [["kernelwright", *LAB, "-o", n, "--", native.folder / "client", "adds", n] for n in "12"]
    runs = [subprocess.Popen(command, env=environment) for command in commands]
    assert [run.wait() for run in runs] == [0, 0]
    assert [counts(n)["lab_add"] for n in "12"] == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (LAB, 2, "name the program"),
        ([*LAB, "--", "no-such-program"], 2, "not found"),
        ([*LAB[:4], "--", "true"], 2, "say what to trace"),
        (["trace", "record", "--api", "opncl", "--", "true"], 2, "did you mean `opencl`"),
        ([*LAB, "--only", "lab_ad", "--", "true"], 2, "did you mean `lab_add`"),
        ([*LAB, "--exclude", "*", "--", "true"], 2, "no function is left"),
        ([*LAB, "--resolver", "lab_add", "--", "true"], 2, "not a resolver"),
        ([*LAB, "--max-size", "100", "--", "true"], 2, "size limit"),
        ([*LAB, "--max-size", "5X", "--", "true"], 2, "not a size"),
        ([*LAB, "-o", "/dev/null", "--", "true"], 2, "regular file"),
        ([*LAB, "--overrides", "o.toml", "-o", "o.toml", "--", "true"], 2, "also an input"),
        ([*LAB, "--library", "./libx.a", "--", "true"], 1, "a static library"),
        ([*LAB, "--library", "./libnone.so", "--", "true"], 1, "cannot read"),
        ([*LAB, "--prefix", "none_", "--", "true"], 1, "declares no function"),
    ],
)
def test_a_wrong_call_is_explained_and_keeps_the_last_recording(cli, write, arguments, status, words):
    earlier = write("calls.trace", "earlier")
    write("libx.a", "!<arch>\n")
    write("o.toml", "version = 1")
    result = cli(*arguments)
    assert (result.status, words in result.err, earlier.read_text()) == (status, True, "earlier"), result.err


def test_a_programs_calls_into_miniblas_become_its_tests(miniblas, cli, run):
    assert (
        cli(
            "trace",
            "header",
            "include/miniblas.h",
            "--style",
            "plain",
            "--prefix",
            "mb_",
            "-o",
            "miniblas_trace.h",
        ).status
        == 0
    )
    run("c++", "-shared", "-fPIC", "-I.", "-Iinclude", "src/miniblas.cc", "-o", "libminiblas.so")
    run("cc", "-Iinclude", "client/power_iteration.c", "./libminiblas.so", "-lm", "-o", "power")
    assert (
        trace.record(
            ["./power"], "calls.trace", header="include/miniblas.h", library="./libminiblas.so"
        ).status
        == 0
    )
    assert cli("trace", "dump", "--distinct", "--format", "yaml", "-o", "log.yaml").status == 0
    shown = cli("matrix", "show", "log.yaml", "-t", "tests/log_template.yaml", "--format", "jsonl")
    assert (shown.status, shown.err) == (0, "")
    tests = [json.loads(line) for line in shown.out.splitlines()]
    assert [(test["function"], test["n"], test["incx"], test["alpha"]) for test in tests] == [
        *[(name, 48, 1, 1.0) for name in ("mb_saxpy", "mb_sdot", "mb_sgemv")],
        ("mb_sscal", 48, 0, 0.5),
    ]
    expanded = cli("matrix", "expand", "log.yaml", "-t", "tests/log_template.yaml")
    assert (expanded.status, expanded.data.count(b"mb_s")) == (0, 4)
