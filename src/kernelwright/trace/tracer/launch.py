"""Starts a recording, and runs a program into it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from kernelwright.core.diagnostics import Diagnostic, UsageError
from kernelwright.core.inputs import Dependencies, StrPath, depend_on
from kernelwright.core.outputs import is_stream, write_file
from kernelwright.trace.recording.layout import BLOCK_ALIGNMENT, HEADER, MAGIC, VERSION, Header, round_up
from kernelwright.trace.tracer.build import FILE_PREFIX, runtime_library
from kernelwright.trace.tracer.caching import cached_tracer
from kernelwright.trace.tracer.hints import read_hints, ready_api_path
from kernelwright.trace.tracer.program import blind_spots, find_program
from kernelwright.trace.tracer.request import Request, Tracer, library_patterns

DEFAULT_MAX_SIZE = 16 << 30

Names = StrPath | Sequence[StrPath]


class Recorded(NamedTuple):
    status: int  # As in `subprocess`: minus the signal's number if one ended the program.
    warnings: tuple[Diagnostic, ...]


class Launch(NamedTuple):
    """A recording that is ready, and how to run the program so that it goes there."""

    program: str
    command: tuple[str, ...]
    environment: dict[str, str]
    warnings: tuple[Diagnostic, ...]

    def run(self) -> Recorded:
        import subprocess

        try:
            done = subprocess.run(
                self.command, executable=self.program, env=self.environment, close_fds=False
            )
        except OSError as failure:
            raise UsageError(f"cannot run `{self.command[0]}`: {failure.strerror}") from None
        return Recorded(done.returncode, self.warnings)

    def replace_process(self) -> NoReturn:
        """Become the program, so that signals, the terminal and the exit status are its own."""
        import signal

        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        try:
            os.execve(self.program, list(self.command), self.environment)
        except OSError as failure:
            raise UsageError(f"cannot run `{self.command[0]}`: {failure.strerror}") from None


def record(command: Sequence[StrPath], output: StrPath, **options: Any) -> Recorded:
    """Run `command` to its end, and record its calls in `output`. See `prepare_recording` for `options`."""
    return prepare_recording(command, output, **options).run()


def prepare_recording(
    command: Sequence[StrPath],
    output: StrPath,
    *,
    api: Names = (),
    header: StrPath | None = None,
    library: Names = (),
    resolver: Names = (),
    overrides: Names = (),
    only: Names = (),
    exclude: Names = (),
    max_size: int = DEFAULT_MAX_SIZE,
    environment: Mapping[str, str] | None = None,
    include: Names = (),
    define: Names = (),
    language: str | None = None,
    prefix: Names = (),
    also: Names = (),
) -> Launch:
    """Make the tracer and an empty recording. The keywords are the options of `trace record`."""
    words, path = _strings(command), os.fspath(output)
    if not words:
        raise UsageError("name the program to run, after `--`")
    if not (api or header) or (header and not library):
        raise UsageError("say what to trace: `--api NAME`, or `--header FILE` with `--library FILE`")
    environment = dict(os.environ if environment is None else environment)
    with Dependencies() as inputs:
        depend_on(program := find_program(words[0], environment))
        patterns = tuple(pattern for name in _strings(library) for pattern in library_patterns(name))
        request = Request(
            apis=_strings(api),
            header=None if header is None else os.fspath(header),
            libraries=patterns,
            resolvers=_strings(resolver),
            overrides=_strings(overrides),
            only=_strings(only),
            exclude=_strings(exclude),
            include=_strings(include),
            define=_strings(define),
            language=language,
            prefix=_strings(prefix),
            also=_strings(also),
        )
        ready = [read_hints(ready_api_path(name), ready=True) for name in request.apis]
        tracer = cached_tracer(request, ready)
    runtime = runtime_library()
    if is_stream(path):
        raise UsageError(f"a recording is written in place, so `{path}` must be a regular file")
    if os.path.exists(path) and any(os.path.exists(n) and os.path.samefile(n, path) for n in inputs.stamps):
        raise UsageError(f"the output `{path}` is also an input")
    identity = _start_recording(path, tracer, max_size)
    _add_tracer(environment, runtime, f"{identity:x}:{os.path.realpath(path)}")
    unseen = blind_spots(program, [marker for hints in ready for marker in hints.static_markers])
    return Launch(program, words, environment, (*tracer.warnings, *unseen))


def _strings(names: Names) -> tuple[str, ...]:
    return tuple(os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names))


def _start_recording(path: str, tracer: Tracer, max_size: int) -> int:
    """Write everything but the blocks, as a new file, and give its identity."""
    identity = int.from_bytes(os.urandom(8), "little")
    plan = round_up(HEADER.size, BLOCK_ALIGNMENT)
    description = plan + len(tracer.plan)
    end = round_up(description + len(tracer.description), BLOCK_ALIGNMENT)
    if not end < max_size < 1 << 63:
        raise UsageError(
            f"the size limit must be above the {end:,} bytes that describe the API, and below 2^63"
        )
    places = plan, description, len(tracer.description), end, end, end
    header = Header(MAGIC, VERSION, os.sysconf("SC_PAGE_SIZE"), identity, max_size, *places)
    start = HEADER.pack(*header).ljust(plan, b"\0") + tracer.plan + tracer.description
    write_file(path, start.ljust(end, b"\0"))
    return identity


def _add_tracer(environment: dict[str, str], runtime: str, setting: str) -> None:
    environment["KERNELWRIGHT_RECORDING"] = setting
    for variable in ("LD_AUDIT", "LD_PRELOAD"):
        others = [
            name for name in environment.get(variable, "").split(":") if name and FILE_PREFIX not in name
        ]
        environment[variable] = ":".join([runtime, *others])
    # AddressSanitizer stops if a library is loaded before its own, in case that one defines `malloc`.
    options = ["verify_asan_link_order=0", environment.get("ASAN_OPTIONS")]
    environment["ASAN_OPTIONS"] = ":".join(filter(None, options))
