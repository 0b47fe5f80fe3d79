"""A report as a table, CSV or JSON."""

from kernelwright.core.tables import csv_table, json_text, plural, text_table
from kernelwright.trace.recording.statistics import FunctionTimes, Report

_HEADING = ("function", "calls", "failed", "unfinished", "total", "self", "min", "p50", "p90", "p99", "max")


def duration_text(nanoseconds: int | None) -> str:
    if nanoseconds is None:
        return "-"
    for unit, size in (("s", 10**9), ("ms", 10**6), ("us", 10**3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.2f} {unit}"
    return f"{nanoseconds} ns"


def report_table(report: Report) -> str:
    rows = [
        (row.name, *(f"{count:,}" for count in row[1:4]), *map(duration_text, row[4:]))
        for row in report.functions
    ]
    calls = plural(sum(row.calls for row in report.functions), "call")
    summary = (
        f"{calls}; {plural(report.threads, 'thread')} in {plural(report.processes, 'process', 'processes')}"
    )
    if report.coverage.stopped:
        summary += f"; incomplete, because {report.coverage.stopped}"
    return text_table(_HEADING, rows, right=_HEADING[1:]) + f"\n{summary}\n"


def report_csv(report: Report) -> str:
    return csv_table(FunctionTimes._fields, report.functions)


def report_json(report: Report) -> str:
    coverage = report.coverage
    return json_text(
        {
            "functions": [row._asdict() for row in report.functions],
            "threads": report.threads,
            "processes": report.processes,
            "libraries": coverage.libraries,
            "unrecorded_functions": coverage.undeclared,
            "stopped": coverage.stopped,
            "lost_calls": coverage.lost_calls,
        }
    )
