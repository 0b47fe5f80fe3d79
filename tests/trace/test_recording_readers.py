"""Reports, dumps and exports, on recordings whose every figure is known."""

import json
import math
import random
import struct

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import recordings as made
from support.recordings import block, call, recording, say, shape

from kernelwright import trace
from kernelwright.trace.recording.spelling import as_yaml


@pytest.fixture
def sample(write):
    return write("calls.trace", made.sample())


def test_report_counts_and_charges_callers(cli, sample):
    rows = {
        row.pop("name"): row
        for row in json.loads(cli("trace", "report", "--format", "json").out)["functions"]
    }
    assert list(rows) == ["outer", "inner", "say", "shape"]
    assert list(rows["outer"].values()) == [2, 0, 1, 1000, 400, 1000, 1000, 1000, 1000, 1000]
    assert list(rows["inner"].values()) == [3, 1, 0, 660, 660, 60, 200, 400, 400, 400]


def test_report_as_a_table_and_as_csv(cli, sample):
    table = cli("trace", "report", "--sort", "calls").out.splitlines()
    assert " ".join(table[1].split()) == "inner 3 1 0 660 ns 660 ns 60 ns 200 ns 400 ns 400 ns 400 ns"
    assert table[-1] == "8 calls; 2 threads in 1 process"
    assert cli("trace", "report", "--format", "csv").out.splitlines()[1].startswith("outer,2,0,1,1000,400,")


def test_report_agrees_with_a_plain_sum_on_random_nesting(write):
    rng, calls, expected = random.Random(3), [], {"inner": ([], []), "outer": ([], [])}

    def add(start, depth):
        name, place, end, inside = rng.choice(["inner", "outer"]), len(calls), start + 1, 0
        calls.append(None)
        while depth < 6 and rng.random() < 0.45:
            inside += (took := add(end, depth + 1))
            end += took
        duration = end - start + int(rng.lognormvariate(6, 2))
        calls[place] = call(name, start, duration, depth=depth)
        expected[name][0].append(2 * duration)
        expected[name][1].append(2 * (duration - inside))
        return duration

    now = 0
    while len(calls) < 40_000:
        now += add(now, 0)
    blocks = [block(*calls[at : at + 3000], sequence=at // 3000) for at in range(0, len(calls), 3000)]
    rows = trace.report(trace.open_recording(write("t", recording(*blocks)))).functions
    assert len(rows) == 2
    for row in rows:
        totals, own = sorted(expected[row.name][0]), expected[row.name][1]
        assert (row.calls, row.total_ns, row.self_ns) == (len(totals), sum(totals), sum(own))
        assert (row.min_ns, row.max_ns) == (totals[0], totals[-1])
        exact = [totals[math.ceil(len(totals) * percent / 100) - 1] for percent in (50, 90, 99)]
        assert [row.p50_ns, row.p90_ns, row.p99_ns] == pytest.approx(exact, rel=0.004)


def test_dump_merges_threads_in_time(cli, sample):
    assert cli("trace", "dump").out.splitlines() == [
        "   0.000000000 [51] outer(n=1) = OK <1000 ns>",
        "   0.000000020 [51]   inner(n=2) = OK <200 ns>",
        '   0.000000100 [52] say(n=0, text="a\\"\\n\\xff", out=0x20, *out=42) = OK <2 ns>',
        "   0.000000120 [52] say(n=0, text=NULL, out=0x20) = NO <2 ns, failed>",
        "   0.000000400 [51]   inner(n=-3) = NO <400 ns, failed>",
        "   0.000001200 [51] outer(n=4) <unfinished>",
        "   0.000001220 [51]   inner(n=2) = OK <60 ns>",
        "   0.000001400 [52] shape(n=0, on=0.1, function={p=NULL, v=[3, -4]}) <2 ns>",
    ]


def test_json_lines_hold_the_same(cli, sample):
    lines = [json.loads(line) for line in cli("trace", "dump", "--format", "json").out.splitlines()]
    assert lines[2]["arguments"] == {"n": 0, "text": 'a"\n\\xff', "out": "0x20", "*out": 42}
    assert lines[5] == {
        "function": "outer",
        "arguments": {"n": 4},
        "result": None,
        "failed": False,
        "start_ns": 1200,
        "duration_ns": None,
        "depth": 0,
        "pid": 50,
        "tid": 51,
    }


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        (["--only", "s*", "--exclude", "shape"], [100, 120]),
        (["--thread", "52"], [100, 120, 1400]),
        (["--failed"], [120, 400, 1200]),
        (["--since", "0.5us", "--until", "1220ns"], [0, 400, 1200]),
        (["--min-duration", "400ns"], [0, 400, 1200]),
        (["--until", "0"], []),
    ],
)
def test_every_verb_filters_alike(cli, sample, options, starts):
    lines = cli("trace", "dump", "--format", "json", *options).out.splitlines()
    assert [json.loads(line)["start_ns"] for line in lines] == starts
    events = json.loads(cli("trace", "export", "--format", "chrome", *options).out)["traceEvents"]
    assert [round(event["ts"] * 1000) for event in events if "ts" in event] == starts
    rows = json.loads(cli("trace", "report", "--format", "json", *options).out)["functions"]
    assert sum(row["calls"] for row in rows) == len(starts)


def test_a_misspelt_function_or_time_is_refused(cli, sample):
    assert "did you mean `inner`" in cli("trace", "dump", "--only", "iner").err
    assert cli("trace", "dump", "--since", "5").status == cli("trace", "dump", "--format", "yaml").status == 2


def test_distinct_calls_ignore_addresses_and_outputs(cli, write):
    calls = [say(0, b"yes", 1), say(2, b"yes", 2, state=made.FAILED), say(4, None)]
    calls += [shape(6, math.nan, 0x10), shape(8, math.nan, 0x20), shape(10, 1e-5)]
    write("calls.trace", recording(block(*calls)))
    assert cli("trace", "dump", "--distinct", "--format", "yaml").out.splitlines() == [
        '- {function: say, n: 0, text: "yes", call_count: 2}',
        "- {function: say, n: 0, call_count: 1}",
        '- {function: shape, n: 0, "on": .nan, function_v_0: 3, function_v_1: -4, call_count: 2}',
        '- {function: shape, n: 0, "on": 1.0e-05, function_v_0: 3, function_v_1: -4, call_count: 1}',
    ]
    assert cli("trace", "dump", "--distinct").out.splitlines()[0] == '         2  say(n=0, text="yes")'
    last = json.loads(cli("trace", "dump", "--distinct", "--format", "json").out.splitlines()[2])
    assert last == {
        "function": "shape",
        "arguments": {"n": 0, "on": "nan", "function": {"v": [3, -4]}},
        "calls": 2,
    }


@given(
    st.text()
    | st.floats(allow_nan=False)
    | st.integers()
    | st.sampled_from(["1e3", "No", "~", "1:30", "no\n"])
)
def test_yaml_reads_each_scalar_back(value):
    assert yaml.load(f"{{key: {as_yaml(value)}}}", yaml.CSafeLoader) == {"key": value}


def test_a_very_long_name_is_still_a_yaml_key(cli, write):
    functions = [made.FUNCTIONS[0] | {"arguments": [made.N | {"name": "n" * 2000}]}]
    write("calls.trace", recording(block(call("inner", 0, 1)), functions=functions))
    assert yaml.safe_load(cli("trace", "dump", "--distinct", "--format", "yaml").out)[0]["n" * 2000] == 0


def test_chrome_export(cli, sample, work):
    assert cli("trace", "export", "-o", "calls.json").status == 0
    events = json.loads((work / "calls.json").read_bytes())["traceEvents"]
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == ["./app", "worker", "worker"]
    assert events[7] == {
        "name": "inner",
        "cat": "failed",
        "ph": "X",
        "ts": 0.4,
        "dur": 0.4,
        "pid": 50,
        "tid": 51,
        "args": {"n": -3, "return": "NO"},
    }


def perfetto_events(data):
    protos = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    packets = protos.Trace.FromString(data).packet
    tids = {each.track_descriptor.uuid: each.track_descriptor.thread.tid for each in packets}
    for packet in sorted(packets, key=lambda each: each.timestamp):
        if (event := packet.track_event).type:
            values = {each.name: getattr(each, each.WhichOneof("value")) for each in event.debug_annotations}
            yield (
                packet.timestamp,
                tids[event.track_uuid],
                protos.TrackEvent.Type.Name(event.type),
                event.name,
                values,
            )


def test_perfettos_own_classes_read_the_export(cli, sample):
    events = list(perfetto_events(cli("trace", "export").data))
    assert [(time, kind[5:], name) for time, tid, kind, name, _ in events if tid == 51] == [
        *[(0, "SLICE_BEGIN", "outer"), (20, "SLICE_BEGIN", "inner"), (220, "SLICE_END", "")],
        *[(400, "SLICE_BEGIN", "inner"), (800, "SLICE_END", ""), (1000, "SLICE_END", "")],
        *[(1200, "INSTANT", "outer"), (1220, "SLICE_BEGIN", "inner"), (1280, "SLICE_END", "")],
    ]
    assert events[2][4] == {"n": 0, "text": 'a"\n\\xff', "out": 0x20, "*out": 42, "return": "OK"}


def test_perfetto_values_that_vary_in_size(cli, write):
    rows = [(0, b""), (-(1 << 31), b"x" * 300), (200, b"y"), ((1 << 31) - 1, b"")]
    write(
        "calls.trace",
        recording(block(*(say(10**n, text, n=number) for n, (number, text) in enumerate(rows)))),
    )
    events = [values for *_, values in perfetto_events(cli("trace", "export").data) if values]
    assert [(values["n"], values["text"].encode()) for values in events] == rows


def test_what_a_kill_leaves_is_whole(cli, write):
    """A place that was never written, a copy that was cut short, and a block that was being emptied."""
    calls = [call("inner", n, 1, n=n) for n in range(20)]
    torn = block(*calls)[:100].ljust(len(block(*calls)), b"\0")
    idle = block(*calls, thread=2, kind=made.IDLE)
    write("calls.trace", recording(block(*calls, kind=made.MAPPED), bytes(64 * 500), torn, idle))
    result = cli("trace", "dump")
    assert (result.status, result.err, len(result.out.splitlines())) == (0, "", 20)


def overwritten(data, at, new):
    return data[:at] + new + data[at + len(new) :]


FIRST, SECOND = block(call("inner", 0, 1)), block(say(0, b"abcd"), sequence=1, ticks=10)
WHOLE = recording(FIRST, SECOND)
LAST = len(WHOLE) - len(SECOND)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(WHOLE[:-70], id="cut short"),
        pytest.param(overwritten(WHOLE, LAST, b"junk"), id="magic"),
        pytest.param(overwritten(WHOLE, LAST + 8, struct.pack("<I", 9999)), id="size"),
        pytest.param(overwritten(WHOLE, LAST + 12, struct.pack("<I", 9999)), id="count"),
        pytest.param(overwritten(WHOLE, LAST + 20, struct.pack("<I", 5)), id="missing block"),
        pytest.param(overwritten(WHOLE, LAST + 32, b"\xff" * 8), id="clock"),
        pytest.param(overwritten(WHOLE, LAST + 68, struct.pack("<H", 77)), id="function"),
        pytest.param(overwritten(WHOLE, LAST + 70, struct.pack("<H", 77)), id="values"),
        pytest.param(overwritten(WHOLE, LAST + 104, struct.pack("<H", 7777)), id="slot"),
    ],
)
def test_damage_is_an_error_that_keeps_the_old_output_unless_salvaged(cli, write, data):
    write("calls.trace", data)
    earlier = write("out.txt", "earlier")
    result = cli("trace", "dump", "-o", earlier)
    assert (result.status, "calls.trace: error" in result.err, earlier.read_text()) == (1, True, "earlier")
    result = cli("trace", "dump", "--salvage")
    assert (result.status, "warning: the recording is damaged" in result.err) == (0, True)
    assert "inner(n=0)" in result.out


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "not-a-recording"),
        (b'{"traceEvents": []}' * 9, "not-a-recording"),
        (recording(version=2), "unknown-version"),
        (WHOLE[:200], "damaged-recording"),
        (recording(types=made.TYPES[:2]), "damaged-recording"),
        (recording(types=[{"kind": "address", "size": 0}, *made.TYPES[1:]]), "damaged-recording"),
        (recording(types=[*made.TYPES, {"kind": "array", "size": 8, "element": 6}]), "damaged-recording"),
        (
            recording(
                types=made.TYPES
                + [{"kind": "record", "size": 4, "members": [["a", n, 0], ["b", n, 0]]} for n in range(5, 45)]
            ),
            "damaged-recording",
        ),
    ],
    ids=[
        "empty",
        "json",
        "newer",
        "no description",
        "unknown type",
        "empty address",
        "type holds itself",
        "type explodes",
    ],
)
def test_what_cannot_be_read_at_all(cli, write, data, code):
    result = cli("trace", "report", "--salvage", write("t", data))
    assert (result.status, f"[{code}]" in result.err) == (1, True)


def test_a_folder_or_a_missing_file(cli, work):
    assert "[not-a-recording]" in cli("trace", "report", work).err
    assert "[unreadable-file]" in cli("trace", "report").err
