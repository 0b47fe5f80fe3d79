"""Running one job of a project."""

import contextlib
import os

from kernelwright.cli.parser import parser_of
from kernelwright.cli.project.config import Job
from kernelwright.cli.running import run_verb
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import Diagnostic, InputError, error
from kernelwright.core.outputs import is_stream
from kernelwright.core.source import Span


def run_job(job: Job, folder: str, *, check: bool = False) -> Session:
    """Run in the project's folder, so that no output depends on where the command was typed.

    The session's messages and findings name files as the caller sees them; its outputs and dependencies
    stay relative to `folder`. With `check`, nothing is written.
    """
    options = parser_of(job.command).parse(job.arguments)
    options.check = check
    session = Session(options)
    refresh = f"kernelwright generate {folder}".strip()
    with contextlib.chdir(folder or "."):
        try:
            with session.outputs:
                if "output" in job.settings and is_stream(str(job.settings["output"])):
                    raise InputError(error("invalid-value", "`output` must be a regular file", None))
                with session.dependencies:
                    run_verb(job.command, session, is_check=hasattr(options, "select"))
                session.finish(refresh)
        except InputError as failure:
            session.fatal += failure.diagnostics
            session.outputs.files.clear()
    for found in (session.diagnostics, session.findings, session.fatal):
        found[:] = [seen_from_outside(diagnostic, folder, job) for diagnostic in found]
    return session


def seen_from_outside(diagnostic: Diagnostic, folder: str, job: Job) -> Diagnostic:
    def moved(span: Span | None) -> Span | None:
        return span and span._replace(file=os.path.normpath(os.path.join(folder, span.file)))

    related = tuple(note._replace(span=moved(note.span)) for note in diagnostic.related)
    # A fault with no line, such as a missing file, is the fault of the table that names it.
    span = moved(diagnostic.span) if diagnostic.span and diagnostic.span.line else job.span
    return diagnostic._replace(span=span, related=related)
