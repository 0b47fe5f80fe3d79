"""Running one job of a project."""

import contextlib
import os
import shlex
from collections.abc import Callable

from kernelwright.cli import EXIT_FAULTS, EXIT_USAGE
from kernelwright.cli.parser import module_of, parser_of
from kernelwright.cli.project.config import Job
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error
from kernelwright.core.outputs import is_stream
from kernelwright.core.source import Span


def run_job(job: Job, folder: str, *, check: bool = False) -> Session:
    """Run the job's verb. With `check`, nothing is written."""

    def run_verb(session: Session) -> None:
        if job.output and not job.writes_folder and is_stream(job.output):
            raise UsageError(f"the output `{job.output}` is not a regular file")
        module_of(job.command).run(session.options, session)

    return run_step(job, folder, run_verb, check=check)


def run_step(job: Job, folder: str, step: Callable[[Session], None], *, check: bool = False) -> Session:
    """Run `step` with the job's options in the project's folder, so that no output depends on the caller's.

    The session's diagnostics name files as the caller sees them; its outputs and dependencies stay
    relative to `folder`.
    """
    options = parser_of(job.command).parse(job.arguments)
    options.check = check
    session = Session(options)
    with contextlib.chdir(folder or "."):
        try:
            with session.outputs:
                with session.dependencies:
                    step(session)
                session.finish(shlex.join(["kernelwright", "generate", *([folder] if folder else [])]))
        except InputError as failure:
            session.fatal += failure.diagnostics
            session.status = EXIT_FAULTS
        except UsageError as failure:
            session.fatal.append(error("cannot-run", str(failure), None))
            session.status = EXIT_USAGE
    for found in (session.diagnostics, session.findings, session.fatal):
        found[:] = [_seen_from_outside(diagnostic, folder, job) for diagnostic in found]
    return session


def _seen_from_outside(diagnostic: Diagnostic, folder: str, job: Job) -> Diagnostic:
    def moved(span: Span | None) -> Span | None:
        return span and span._replace(file=os.path.normpath(os.path.join(folder, span.file)))

    related = tuple(note._replace(span=moved(note.span)) for note in diagnostic.related)
    # A file that is not there has no line to show, but the table that names it has.
    span = diagnostic.span
    is_in_a_file = span and (span.line or os.path.exists(os.path.join(folder, span.file)))
    return diagnostic._replace(span=moved(span) if is_in_a_file else job.span, related=related)
