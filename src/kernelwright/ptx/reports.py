"""The results of `ptx stats`, `ptx run` and `ptx verify`, as tables and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from typing import TYPE_CHECKING, Any

from kernelwright.core.tables import json_text, plural, printable, text_table

if TYPE_CHECKING:
    from kernelwright.ptx.census import FunctionStats, ModuleStats
    from kernelwright.ptx.execution import Outcome
    from kernelwright.ptx.verification import Verification

_VALUES_SHOWN = 6
_ASSEMBLED = {"registers": "registers", "spilled": "spilled_bytes", "machine": "machine_instructions"}


def stats_table(stats: ModuleStats) -> str:
    """A row for each function. The name is last, since a C++ kernel's can fill a line."""
    assembled = _ASSEMBLED if stats.architecture else {}
    counts = ["params", "instructions", "loads", "stores", "atomics", *assembled]
    rows = [
        [
            function.kind,
            len(function.parameters),
            function.instructions,
            *(_accesses(function, kind) for kind in ("load", "store", "atomic")),
            *("-" if (value := getattr(function, field)) is None else value for field in assembled.values()),
            function.name,
        ]
        for function in stats.functions
    ]
    title = f"PTX {stats.version[0]}.{stats.version[1]} for {', '.join(stats.targets)}"
    title += f", assembled for {stats.architecture}" if stats.architecture else ""
    tables = [text_table(["kind", *counts, "name"], rows, right=counts)]
    if len(stats.functions) == 1:
        tables += _details(stats.functions[0])
    return "\n".join([printable(title) + "\n", *tables])


def _accesses(function: FunctionStats, kind: str) -> int:
    return sum(access.instructions for access in function.accesses if access.kind == kind)


def _details(function: FunctionStats) -> list[str]:
    parameters = [[at, item.size, item.declarator] for at, item in enumerate(function.parameters)]
    tables = [
        (["position", "bytes", "parameter"], parameters),
        (["access", "space", "bytes", "instructions"], [list(access) for access in function.accesses]),
    ]
    numeric = ("position", "bytes", "instructions")
    return [text_table(heading, rows, right=numeric) for heading, rows in tables if rows]


def stats_json(stats: ModuleStats) -> str:
    functions = [
        function._asdict()
        | {
            "parameters": [
                {"name": item.name, "type": item.type, "size": item.size} for item in function.parameters
            ],
            "accesses": [access._asdict() for access in function.accesses],
        }
        for function in stats.functions
    ]
    version = f"{stats.version[0]}.{stats.version[1]}"
    return json_text(
        {
            "isa": version,
            "targets": list(stats.targets),
            "architecture": stats.architecture,
            "functions": functions,
        }
    )


def _first_values(outcome: Outcome, name: str) -> Any:
    from kernelwright.ptx.interpreter.data import numbers_of

    return numbers_of(outcome.launch.buffers[name], outcome.buffers[name].reshape(-1)[:_VALUES_SHOWN])


def _totals(outcome: Outcome) -> dict[str, Any]:
    names = ("threads", "instructions", "requests")
    return {"entry": outcome.launch.entry, **{name: getattr(outcome, name) for name in names}}


def _per_thread(outcome: Outcome) -> list[str]:
    return [f"{total / outcome.threads:.2f}" for total in (outcome.instructions, outcome.requests)]


def run_table(outcome: Outcome) -> str:
    rows = []
    for name, buffer in outcome.launch.buffers.items():
        values = " ".join(map(str, _first_values(outcome, name)))
        rest = " ..." if outcome.buffers[name].size > _VALUES_SHOWN else ""
        rows.append([name, buffer.dtype, list(buffer.shape), outcome.written[name], values + rest])
    instructions, requests = _per_thread(outcome)
    title = f"{outcome.launch.entry}: {plural(outcome.threads, 'thread')}"
    title += f", each with {instructions} instructions and {requests} global requests\n\n"
    return title + text_table(
        ["buffer", "dtype", "shape", "bytes written", "values"], rows, right=["bytes written"]
    )


def run_json(outcome: Outcome) -> str:
    from hashlib import sha256

    buffers = [
        {
            "name": name,
            "dtype": buffer.dtype,
            "shape": list(buffer.shape),
            "written": outcome.written[name],
            "sha256": sha256(outcome.buffers[name].tobytes()).hexdigest(),
            # JSON has no number for a NaN or an infinity.
            "first": [
                value if isfinite(value) else str(value) for value in _first_values(outcome, name).tolist()
            ],
        }
        for name, buffer in outcome.launch.buffers.items()
    ]
    return json_text(_totals(outcome) | {"buffers": buffers})


def archive(outcome: Outcome) -> bytes:
    """The buffers as an `.npz` file. `numpy.savez` would put the time of day into it."""
    import io
    import zipfile

    from numpy.lib.format import write_array

    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        for name, contents in outcome.buffers.items():
            with file.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                write_array(member, contents)
    return data.getvalue()


def verification_table(result: Verification, files: Sequence[str]) -> str:
    outcomes = result.first, result.second
    rows = [[file, *_per_thread(outcome)] for file, outcome in zip(files, outcomes, strict=True)]
    counts = ["instructions a thread", "global requests a thread"]
    written = plural(sum(result.first.written.values()), "byte")
    title = f"{result.first.launch.entry}: the same results from {plural(result.first.threads, 'thread')}"
    return f"{title}, which write {written}\n\n" + text_table(["module", *counts], rows, right=counts)


def verification_json(result: Verification, files: Sequence[str]) -> str:
    outcomes = result.first, result.second
    kernels = [{"file": file} | _totals(outcome) for file, outcome in zip(files, outcomes, strict=True)]
    return json_text({"written": sum(result.first.written.values()), "kernels": kernels})
