"""`kernelwright generate`. When nothing is stale it loads no tool, and does not even parse the project."""

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from kernelwright.cli import EXIT_FAULTS
from kernelwright.cli.options import add_check_flag, add_project
from kernelwright.cli.project import find_file
from kernelwright.cli.project.ledger import Entry, Ledger, load_ledger, store_ledger
from kernelwright.cli.session import Session, show_messages
from kernelwright.core.diagnostics import has_errors
from kernelwright.core.stamps import settled_stamp, stamp
from kernelwright.core.tables import plural, text_table

if TYPE_CHECKING:
    from kernelwright.cli.project.config import Job

Row = tuple[str, str, str, str]  # State, verb, output, summary.

_FRESH = "up to date"


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    add_check_flag(parser)
    parser.add_argument("--force", action="store_true", help="run every job, even if no input changed")
    parser.add_argument("-q", "--quiet", action="store_true", help="print no summary")


def run(options: Namespace, session: Session) -> None:
    path = find_file(options.project)
    ledger = Ledger(None, []) if options.force else load_ledger(path)
    folder = os.path.dirname(path)
    if ledger.config == stamp(path) and all(entry.is_fresh(folder) for entry in ledger.entries):
        rows = [_row(_FRESH, entry) for entry in ledger.entries]
    else:
        rows = _run_stale_jobs(path, ledger, session)
    if not options.quiet:
        print(_summary(rows), end="")


def _run_stale_jobs(path: str, ledger: Ledger, session: Session) -> list[Row]:
    from kernelwright.cli.project.config import read_project

    config = settled_stamp(path)
    project = read_project(path)
    earlier = {entry.key: entry for entry in ledger.entries}
    rows, entries = [], []
    for job in project.generators:
        entry = earlier.get(job.key)
        state, trusted = _FRESH, True
        if entry is None or not entry.is_fresh(project.folder):
            state, entry, trusted = _run(job, project.folder, session)
        rows.append(_row(state, entry))
        if trusted:
            entries.append(entry)
    store_ledger(path, Ledger(config if len(entries) == len(rows) else None, entries))
    return rows


def _run(job: "Job", folder: str, session: Session) -> tuple[str, Entry, bool]:
    """The job's state, what it made, and whether that can be trusted while its files stay as they are."""
    from kernelwright.cli.project.jobs import run_job

    done = run_job(job, folder, check=session.options.check)
    show_messages([*done.diagnostics, *done.fatal], session.options.color)  # Before the summary.
    outputs = [output.path for output in done.outputs.files]
    stamps = done.dependencies.stamps | {path: stamp(os.path.join(folder, path)) for path in outputs}
    entry = Entry(job.key, job.name, outputs, done.summary, stamps)
    changed = any(output.changed for output in done.outputs.files)
    if done.status or has_errors(done.diagnostics):
        session.status = max(session.status, done.status, EXIT_FAULTS)
        entry = entry._replace(outputs=[job.output])
        return "stale" if changed and session.options.check and not done.fatal else "failed", entry, False
    return "written" if changed else _FRESH, entry, done.dependencies.repeatable


def _row(state: str, entry: Entry) -> Row:
    first, *others = entry.outputs or [""]
    return (state, entry.name, f"{first} and {len(others)} more" if others else first, entry.summary)


def _summary(rows: list[Row]) -> str:
    states = [row[0] for row in rows]
    if set(states) <= {_FRESH}:
        return f"{plural(len(rows), 'output')} {_FRESH}\n"
    tally = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    return f"{text_table([], [row for row in rows if row[0] != _FRESH])}{tally}\n"
