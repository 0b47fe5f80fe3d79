"""Fuzz the readers of recordings, and of overrides."""

import json
import sys
import tempfile
from pathlib import Path

import yaml
from harness import REPOSITORY, Target, main

from kernelwright import trace
from kernelwright.core.diagnostics import UsageError, raise_if_errors
from kernelwright.trace.recording.report_text import report_json, report_table
from kernelwright.trace.tracer.abi import SystemV
from kernelwright.trace.tracer.hints import read_hints
from kernelwright.trace.tracer.meanings import meaning_of, unused_rules
from kernelwright.trace.tracer.plan import FunctionPlan, Traced, pack_plan
from kernelwright.trace.tracer.type_table import TypeTable

sys.path.append(str(REPOSITORY / "tests"))
from support import recordings

PROGRAMS = REPOSITORY / "tests/trace/programs"
FUNCTIONS = trace.read_api(PROGRAMS / "lab.h").functions
SAMPLE = recordings.sample()
BLOCKS_START = len(recordings.recording()) - 256
DESCRIPTION = json.dumps({"types": recordings.TYPES, "functions": recordings.FUNCTIONS}).encode()


def read_everything(data: bytes, *, salvage: bool = True) -> None:
    recording = trace.open_recording(saved(data), salvage=salvage)
    report = trace.report(recording)
    report_table(report).encode()
    json.loads(report_json(report))
    calls = list(trace.read_calls(recording))
    lines = "".join(trace.dump(recording, "json")).splitlines()
    assert len(calls) == len([json.loads(line) for line in lines])
    assert len(calls) == "".join(trace.dump(recording)).encode().count(b"\n")
    assert recording.file.damage or len(calls) == sum(row.calls for row in report.functions)
    distinct = list(trace.distinct_calls(recording))
    assert sum(each.calls for each in distinct) == len(calls)
    log = yaml.load("".join(trace.dump_distinct(distinct, "yaml")), yaml.CSafeLoader) or []
    assert len(log) == len(distinct)
    json.loads(b"".join(trace.export(recording, "chrome")))
    b"".join(trace.export(recording))


def read_overwritten(data: bytes) -> None:
    """Keeping the length leaves most blocks in place, and so reaches the calls."""
    same = next((n for n, (a, b) in enumerate(zip(data, SAMPLE[BLOCKS_START:], strict=False)) if a != b), 0)
    at = BLOCKS_START + same
    piece = data[same : same + 1 + len(data) % 8]
    read_everything(SAMPLE[:at] + piece + SAMPLE[at + len(piece) :], salvage=len(data) % 3 > 0)


def read_description(data: bytes) -> None:
    try:
        parts = json.loads(data)
        start = recordings.recording(SAMPLE[BLOCKS_START + 256 :], **parts)
    except (ValueError, TypeError, RecursionError):
        return
    read_everything(start)


def read_overrides(data: bytes) -> None:
    hints = read_hints(saved(data))
    raise_if_errors(unused_rules(FUNCTIONS, hints))
    types = TypeTable(SystemV)
    try:
        traced = [
            Traced(each, meaning_of(each, hints), each.name in hints.resolvers, False) for each in FUNCTIONS
        ]
        pack_plan([FunctionPlan(each, SystemV(), types, {}) for each in traced], [])
    except UsageError as failure:
        assert "not a resolver" in str(failure)  # noqa: PT017


with tempfile.NamedTemporaryFile() as scratch:

    def saved(data: bytes) -> str:
        Path(scratch.name).write_bytes(data)
        return scratch.name

    main(
        {
            "recording": Target(read_everything, [SAMPLE]),
            "blocks": Target(read_overwritten, [SAMPLE[BLOCKS_START:]]),
            "description": Target(read_description, [DESCRIPTION]),
            "overrides": Target(read_overrides, [(PROGRAMS / "overrides.toml").read_bytes()]),
        }
    )
