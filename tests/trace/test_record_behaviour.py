"""A traced program behaves as it does untraced, and every call is in the recording."""

import os
import re
import signal
import subprocess
from collections import Counter
from itertools import pairwise

import pytest
from support.lab import PROGRAMS

from kernelwright import trace
from kernelwright.trace.tracer import build
from kernelwright.trace.tracer.build import SOURCES


def outline(calls):
    return [(call.function, call.depth, call.duration_ns is not None) for call in calls]


def test_every_call_is_there_in_order_across_many_blocks(lab):
    calls = lab.record("client", "adds", 70_000).calls()
    assert [(call.arguments, call.result) for call in calls] == [
        ({"a": n, "b": 1}, n + 1) for n in range(70_000)
    ]
    assert all(a.start_ns + a.duration_ns <= b.start_ns for a, b in pairwise(calls))


def test_errno_passes_both_ways(lab):
    assert lab.record("client", "errno").counts()["lab_set_errno"] == 1


def test_a_thousand_variadic_arguments_arrive(lab):
    [call] = lab.record("client", "variadic").calls()
    assert (call.arguments, call.result) == ({"count": 1000}, 500)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_after_a_fatal_signal_the_last_call_is_unfinished(lab, number):
    rows = lab.record("client", "fatal", int(number), status=-number).report().functions
    assert [(row.name, row.calls, row.unfinished) for row in rows] == [
        ("lab_add", 40_000, 0),
        ("lab_raise", 1, 1),
    ]


def test_a_kill_at_any_moment_loses_no_call_and_repeats_none(native):
    for calls in range(1, 100_000, 8000):
        run = native.record("client", "killed", calls)
        assert run.counts()["lab_add"] - int(run.out) in (0, 1)


def test_time_without_a_steady_counter(native, monkeypatch):
    monkeypatch.setattr(build, "_has_steady_counter", lambda: False)
    recording = trace.open_recording(native.record("client", "sleep", 20).path, only="lab_sleep")
    assert recording.tick == pytest.approx(1, rel=0.01)
    assert trace.report(recording).functions[0].total_ns > 19.8e6


def test_blocks_that_bypass_the_page_cache(native, monkeypatch):
    monkeypatch.setattr(build, "_FLAGS", [*build._FLAGS, "-DSLOW_NANOSECONDS_PER_KIB=0"])
    assert [call.result for call in native.record("client", "adds", 90_000).calls()] == [*range(1, 90_001)]


def test_nesting_follows_tail_calls_and_callbacks(lab):
    found = [(call.function, call.depth) for call in lab.record("client", "nested").calls()]
    assert found == [
        *[("lab_tail", 0), ("lab_add", 1)],
        *[("lab_tail_call", 0), ("lab_call", 1), ("lab_add", 2)],
        ("lab_add", 0),
    ]


def test_depth_stops_counting_at_its_limit(lab):
    calls = lab.record("client", "deep").calls()
    assert [(call.depth, call.result) for call in calls] == [(min(n, 255), 600 - n) for n in range(600)]


def test_a_call_may_outlast_many_blocks(lab):
    run = lab.record("client", "long_call")
    [outer] = run.calls(only="lab_call")
    assert outer.result == 100_001
    assert Counter(call.depth for call in run.calls(only="lab_add")) == {1: 100_000, 0: 50_000}


def test_times_hold_past_the_range_of_a_block(native):
    outer, inner, after = native.record("client", "sleep", 2200).calls()
    assert 2.19e9 < inner.duration_ns <= outer.duration_ns <= after.start_ns - outer.start_ns < 100e9


def test_threads_keep_their_own_order_and_their_destructors_are_seen(lab):
    calls = lab.record("client", "threads").calls()
    threads = {call.thread for call in calls}
    assert len(threads) == 4
    assert [call.start_ns for call in calls] == sorted(call.start_ns for call in calls)
    for thread in threads:
        assert [call.arguments["a"] for call in calls if call.thread == thread] == [*range(49_999), -1]


def test_thousands_of_threads_at_once(native):
    run = native.record("client", "crowd")
    assert (run.counts(), run.report().threads) == ({"lab_add": 6000}, 2000)


def test_threads_that_follow_each_other_share_their_space(native):
    run = native.record("client", "relay")
    assert [call.arguments["a"] for call in run.calls()].count(-1) == run.report().threads == 3000
    assert run.path.stat().st_size < 3000 * 1000


def test_parent_and_child_of_a_fork_inside_a_call_keep_apart(lab):
    run = lab.record("client", "fork")
    [fork] = run.calls(only="lab_call")
    by_process = Counter(call.thread.pid for call in run.calls(only="lab_add"))
    assert by_process == {fork.thread.pid: 30_000, fork.result - 1: 20_000}


def test_a_fork_that_runs_no_handlers(native):
    assert sorted(
        Counter(call.thread.pid for call in native.record("client", "bare_fork").calls()).values()
    ) == [1000, 1001]


def test_exec_goes_on_in_the_same_recording(native):
    calls = native.record("client", "exec").calls()
    assert [call.arguments["a"] for call in calls] == [*range(10), *range(5)]
    assert len({call.thread.pid for call in calls}) == 1


def test_constructors_and_exit_handlers(lab):
    assert [call.arguments["a"] for call in lab.record("client", "lifetime").calls()] == [1, 2, 3]


def test_longjmp_leaves_calls_unfinished_and_nesting_right(lab):
    calls = lab.record("client", "longjmp", 1000).calls()
    assert outline(calls) == [("lab_call", 0, False)] * 1000 + [("lab_add", 0, True)]


def test_endless_longjmps_stop_the_recording_and_not_the_program(native):
    report = native.record("client", "longjmp", 1_100_000).report()
    assert "longjmp" in report.coverage.stopped
    assert report.functions[0].calls + report.coverage.lost_calls == 1_100_001


@pytest.mark.parametrize("flags", [[], ["-static-libgcc", "-static-libstdc++"]])
def test_exceptions_unwind_through_traced_calls(lab, flags):
    program = lab.build(f"throw{len(flags)}", "throw.cc", "-llab", *flags)
    run = lab.record(program, "exceptions")
    assert run.counts() == {"lab_call": 100, "lab_tail_call": 50, "lab_add": 1}
    assert run.calls()[-1].arguments["a"] == 100


def test_a_thread_may_exit_inside_a_call(lab):
    run = lab.record(lab.build("throw0", "throw.cc", "-llab"), "thread_exit")
    assert outline(run.calls()) == [("lab_tail_call", 0, False), ("lab_call", 1, False)]


def test_a_backtrace_reaches_the_callers(lab):
    assert lab.record("client", "backtrace").counts() == {"lab_call": 1}


def test_signal_handlers_may_call_at_any_moment(lab):
    run = lab.record("client", "signals")
    made, in_handlers = map(int, run.out.split())
    assert run.counts() == {"lab_add": made + in_handlers}
    text = "".join(trace.dump(trace.open_recording(run.path)))
    terms = re.findall(r"a=(-?\d+), b=-2\) = (-?\d+)", text)
    assert Counter(terms) == {(str(-n), str(-n - 2)): in_handlers // 50 for n in range(50)}
    assert all(int(a) + 1 == int(total) for a, total in re.findall(r"a=(\d+), b=1\) = (\d+)", text))


def test_recording_survives_jumps_out_of_signal_handlers(lab):
    run = lab.record("client", "signal_jumps")
    assert [call.result for call in run.calls(only="lab_tail")] == [42]
    assert not run.report().warnings


def test_coroutines_end_their_calls_in_any_order(lab):
    assert [call.result for call in lab.record("client", "coroutines").calls(only="lab_call")] == [1, 2]


def test_the_program_owns_every_descriptor(lab, work):
    assert lab.record("client", "descriptors").counts() == {"lab_add": 100_000}
    assert (work / "own.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("scene", "options", "reason"),
    [
        (["adds", 200_000], {"max_size": 1 << 20}, "size limit of 1,048,576 bytes"),
        (["file_limit"], {}, "File too large"),
        (["no_descriptors"], {}, "Too many open files"),
    ],
)
def test_recording_stops_and_the_program_goes_on(native, scene, options, reason):
    run = native.record("client", *scene, **options)
    report, terms = run.report(), [call.arguments["a"] for call in run.calls()]
    assert [(found.code, reason in found.message) for found in report.warnings] == [
        ("recording-stopped", True)
    ]
    assert len(terms) + report.coverage.lost_calls == 200_000
    assert terms[1:] in (list(range(1, len(terms))), list(range(len(terms) - 1)))
    assert run.path.stat().st_size <= 1 << 20


@pytest.mark.parametrize("kilobytes", [16, 300, 1500])
def test_a_full_disk_stops_only_the_recording(native, need, work, kilobytes):
    isolated = [need("unshare"), "--map-root-user", "--mount"]
    (work / "small").mkdir()
    mount = f"mount -t tmpfs -o size={kilobytes}k none small"
    if subprocess.run([*isolated, *mount.split()], capture_output=True).returncode:
        pytest.skip("needs to mount a small file system in a namespace of its own")
    record = f"kernelwright trace record --header {PROGRAMS}/lab.h --library liblab.so -o small/t"
    script = f"{mount} && {record} -- {native.folder}/client adds 200000 && cp small/t full.trace"
    subprocess.run([*isolated, "sh", "-c", script], check=True)
    recording = trace.open_recording("full.trace")
    assert "No space left" in recording.coverage.stopped
    terms = [call.arguments["a"] for call in trace.read_calls(recording)]
    assert terms == list(range(200_000 - recording.coverage.lost_calls))


def test_a_program_under_address_sanitizer_can_be_traced(native):
    program = native.build("client-asan", "client.c", "-llab", "-fsanitize=address", "-O0")
    assert native.record(program, "nested").counts()["lab_add"] == 3


def test_the_run_time_is_clean_under_the_sanitizers(native):
    names = [name for name in os.listdir(SOURCES) if name.endswith((".c", f"{os.uname().machine}.S"))]
    sources = [os.path.join(SOURCES, name) for name in names if name != "loader.c"]
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-fno-strict-aliasing"]
    # The library is already relocated here, so its dynamic section must have stayed writable.
    native.build("libwritable.so", "lab.c", "-Wl,-z,norelro", f"-Wl,--version-script={PROGRAMS}/lab.map")
    flags += ["-lwritable", f"-I{SOURCES}", "-D_GNU_SOURCE"]
    program = native.build("sanitized", "sanitized.c", *sources, *flags)
    run = native.record(
        program,
        "everything",
        library="libwritable.so",
        without=["LD_AUDIT", "LD_PRELOAD"],
        overrides=PROGRAMS / "overrides.toml",
    )
    assert run.counts()["lab_add"] == 4 * 80_000 + 1
    assert {
        call.arguments["*sizes"] == [0] * 3 and call.arguments["label"]
        for call in run.calls(only="lab_query")
    } == {"20x"}
    assert run.counts()["lab_private"] == run.counts()["lab_tail"] == 1


def test_the_run_time_compiles_without_a_warning(lab, run):
    sources = [os.path.join(SOURCES, name) for name in os.listdir(SOURCES) if name.endswith(".c")]
    flags = ["-Wall", "-Wextra", "-Wshadow", "-Werror", "-D_GNU_SOURCE", '-DKW_SONAME=""', "-ffreestanding"]
    assert run(lab.cc, "-fsyntax-only", *flags, *sources) == ""
