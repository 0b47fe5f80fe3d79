"""What a recording says of its own run: the processes and libraries, and what it could not see."""

import errno
import os
from collections.abc import Iterator
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, note, warning
from kernelwright.core.tables import plural, printable
from kernelwright.trace.recording.blocks import BlockFile
from kernelwright.trace.recording.layout import Header, Note, Stop

_NAMES_SHOWN = 5


class Coverage(NamedTuple):
    programs: dict[int, str]  # The last that ran in each process, by its ID.
    libraries: tuple[str, ...]
    undeclared: tuple[str, ...]  # Functions that a resolver gave out, and that are not recorded.
    stopped: str | None  # Why recording stopped before the program did.
    lost_calls: int
    warnings: tuple[Diagnostic, ...]


def read_coverage(file: BlockFile) -> Coverage:
    texts: dict[int, list[tuple[int, str]]] = {kind: [] for kind in Note}
    for block in file.notes:
        text = file.contents(block).rstrip(b"\0").decode(errors="backslashreplace")
        texts.setdefault(block.sequence, []).append((block.pid, printable(text)))
    libraries, untraceable, undeclared = (
        tuple(sorted({text for _, text in texts[kind]}))
        for kind in (Note.LIBRARY, Note.UNTRACEABLE, Note.UNDECLARED)
    )
    stopped = _reason_for_stopping(file.header)
    coverage = Coverage(dict(texts[Note.PROCESS]), libraries, undeclared, stopped, file.header.lost_calls, ())
    return coverage._replace(warnings=tuple(_warnings(file, coverage, untraceable)))


def _reason_for_stopping(header: Header) -> str | None:
    if header.stop == Stop.RUNNING:
        return None
    if header.stop == Stop.SIZE_LIMIT:
        return f"it reached its size limit of {header.size_limit:,} bytes"
    if header.stop == Stop.ABANDONED_CALLS:
        return "too many calls were left by `longjmp` or an exception"
    if header.stop_errno in (errno.ESTALE, errno.ENOENT):
        return "its file was moved or replaced"
    return f"it could not be written ({os.strerror(min(header.stop_errno, 4095))})"


def _warnings(file: BlockFile, coverage: Coverage, untraceable: tuple[str, ...]) -> Iterator[Diagnostic]:
    if coverage.stopped:
        message = f"recording stopped because {coverage.stopped}; {plural(coverage.lost_calls, 'later call')}"
        yield warning("recording-stopped", f"{message} went unrecorded", file.place)
    elif not coverage.programs and not file.blocks:
        fault = warning("unseen-calls", "no process loaded the tracer", file.place)
        yield fault.with_help("the program must be linked dynamically with glibc, and not be set-ID")
    elif not coverage.libraries and not untraceable and not file.blocks:
        names = printable(" or ".join(f"`{name}`" for name in file.description.libraries))
        fault = warning(
            "unseen-calls", f"no process loaded a library {names} with these functions", file.place
        )
        yield fault.with_help(
            "a static copy in the program cannot be seen; name another file with `--library`"
        )
    for library in untraceable:
        yield warning("unseen-calls", f"not all functions of `{library}` could be redirected", file.place)
    if names := ", ".join(f"`{name}`" for name in coverage.undeclared[:_NAMES_SHOWN]):
        more = ", ..." if len(coverage.undeclared) > _NAMES_SHOWN else ""
        count = plural(len(coverage.undeclared), "function")
        message = f"a resolver gave out {count} excluded or missing from the header: {names}{more}"
        yield note("unseen-calls", message, file.place)
