"""Running a verb, and turning how it ended into messages and an exit status."""

import os
import sys
from collections.abc import Sequence

from kernelwright.cli import EXIT_BUG, EXIT_FAULTS, EXIT_USAGE
from kernelwright.cli.parser import module_of, parser_of
from kernelwright.cli.session import Session, show_messages
from kernelwright.core.diagnostics import InputError, UsageError, has_errors

_SIGNALLED = 128
_SIGINT, _SIGPIPE = 2, 13


def run_command(command: Sequence[str], arguments: Sequence[str], own_process: bool) -> int:
    try:
        if own_process:
            _unwind_on_termination()
        return _run(command, arguments, own_process)
    except InputError as failure:
        show_messages(failure.diagnostics, "auto")
        return EXIT_FAULTS
    except UsageError as failure:
        print(f"kernelwright: error: {failure}", file=sys.stderr)
        return EXIT_USAGE
    except BrokenPipeError:
        # The reader, `head` for one, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNALLED + _SIGPIPE
    except KeyboardInterrupt:
        return _SIGNALLED + _SIGINT
    except MemoryError:
        print("kernelwright: error: out of memory", file=sys.stderr)
        return EXIT_USAGE
    except SystemExit as request:
        return request.code if isinstance(request.code, int) else EXIT_USAGE
    except Exception:
        import traceback

        traceback.print_exc()
        print("kernelwright: this is a bug in kernelwright; please report it with the input", file=sys.stderr)
        return EXIT_BUG


def _run(command: Sequence[str], arguments: Sequence[str], own_process: bool) -> int:
    options = parser_of(command).parse(arguments)
    session = Session(options)
    session.own_process = own_process
    is_check = hasattr(options, "select")
    try:
        with session.outputs:
            with session.dependencies:
                _run_verb(command, session, is_check=is_check)
            if is_check:
                from kernelwright.cli.findings import publish_findings

                publish_findings(session)
            session.finish(_without_check(command, arguments) if session.outputs.check else "")
    except InputError as failure:
        session.report(failure.diagnostics)
        session.status = EXIT_FAULTS
    finally:
        show_messages(session.diagnostics, options.color)
    return session.status or (EXIT_FAULTS if has_errors(session.diagnostics) else 0)


def _run_verb(command: Sequence[str], session: Session, *, is_check: bool) -> None:
    """For a check, input that cannot be read is a finding, and is reported in the format asked for."""
    try:
        module_of(command).run(session.options, session)
    except InputError as failure:
        if not is_check:
            raise
        session.fatal += failure.diagnostics


def _without_check(command: Sequence[str], arguments: Sequence[str]) -> str:
    import shlex

    return shlex.join(["kernelwright", *command, *(word for word in arguments if word != "--check")])


def _unwind_on_termination() -> None:
    """A build tool stops its jobs with SIGTERM; unwinding removes the temporary files."""
    import signal

    if signal.getsignal(signal.SIGTERM) != signal.SIG_IGN:
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(_SIGNALLED + number))
