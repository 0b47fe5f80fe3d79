"""Runs a job that calls libclang in a process of its own.

libclang has no limits of its own: a macro that doubles forty times takes all the machine's memory, and
an expression nested deeply enough overflows its stack. Neither can be stopped from inside the process.
"""

import gc
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, TypeVar

from kernelwright.core.diagnostics import InputError, UsageError, error
from kernelwright.core.inputs import Dependencies, depend_on, depend_on_environment
from kernelwright.core.source import Span

Result = TypeVar("Result")

# The largest vendors' headers take a fifth of a second and 100 MB.
MAX_SECONDS = 10
MAX_BYTES = 768 << 20
# Without coming to a new file; and as much again for each MiB of the largest file so far.
MAX_SECONDS_IN_PLACE = 1

_USUAL_SUM_SECONDS = 0.008
_PIPE_BYTES = 1 << 14  # The least that a system's pipes hold.

_in_child = False


def too_much(header: str) -> InputError:
    seconds = f"{MAX_SECONDS_IN_PLACE} s of CPU time in one file, {MAX_SECONDS} s in all"
    limits = f"{seconds}, {MAX_BYTES >> 20} MiB of memory, or its stack"
    fault = error("limit-exceeded", f"reading this header took the compiler past {limits}", Span(header))
    return InputError(fault.with_help("look for a macro that multiplies, or for very deep nesting"))


def confined(job: Callable[[], Result], header: str) -> Result:
    """The result of `job`, which must be plain data. What it raises and what it read are passed on."""
    threading = sys.modules.get("threading")
    # A fork copies other threads' locks, but not the threads that would release them.
    if not hasattr(os, "fork") or (threading and threading.active_count() > 1):
        return job()
    reading, writing = os.pipe()
    with open(reading, "rb") as answers, open(writing, "wb") as replies:
        try:
            child = os.fork()
        except OSError as failure:
            raise UsageError(f"cannot start a process to read `{header}`: {failure.strerror}") from None
        if child == 0:
            answers.close()
            _serve(job, replies.fileno())
        replies.close()
        try:
            result, raised, paths, repeatable = pickle.load(answers)
        except (EOFError, pickle.UnpicklingError):
            raise too_much(header) from None
        finally:
            _end(child)
    for path in paths:
        depend_on(path)
    if not repeatable:
        depend_on_environment()
    if raised:
        raise raised
    return result  # type: ignore[no-any-return]


def _serve(job: Callable[[], object], pipe: int) -> NoReturn:
    global _in_child
    _in_child = True
    gc.disable()  # A collection would copy each of the parent's pages, and run its finalisers twice.
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libclang reports its own crashes there.
        result = None
        raised: Exception | None = None
        with Dependencies() as read:
            try:
                result = job()
            except (InputError, UsageError) as failure:
                raised = failure
            except Exception:
                import traceback

                raised = RuntimeError(traceback.format_exc())
        with open(pipe, "wb") as stream:
            pickle.dump((result, raised, list(read.stamps), read.repeatable), stream)
    finally:
        os._exit(0)


def _end(child: int) -> None:
    import signal

    try:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    except (ProcessLookupError, ChildProcessError):
        pass  # The caller has told the system to collect its children.


def within_limits(call: Callable[[str | None], Result], given_bytes: int) -> Result:
    """Inside `confined`, hold `call` to the limits. Work on its result grows only as the header does.

    `call` may be given a path, to which the compiler must add a line for each file that it includes.
    `given_bytes` is the size of the text that it has from the start.
    """
    if not _in_child:
        return call(None)
    with _Watch(given_bytes) as log, _resource_limits():
        return call(log)


@contextmanager
def _resource_limits() -> Iterator[None]:
    import resource

    wanted = {resource.RLIMIT_CPU: MAX_SECONDS, resource.RLIMIT_CORE: 0}
    if os.path.exists("/proc/self/statm"):
        with open("/proc/self/statm") as sizes:
            wanted[resource.RLIMIT_AS] = int(sizes.read().split()[0]) * resource.getpagesize() + MAX_BYTES
    before = {kind: resource.getrlimit(kind) for kind in wanted}
    for kind, (soft, hard) in before.items():
        if soft == resource.RLIM_INFINITY or soft > wanted[kind]:
            resource.setrlimit(kind, (wanted[kind], hard))
    try:
        yield
    finally:
        for kind, limits in before.items():
            resource.setrlimit(kind, limits)


class _Watch:
    """Ends this process if the compiler works for long without coming to a new file.

    A real header takes long only because it includes much. One that multiplies stays where it is.
    """

    def __init__(self, given_bytes: int) -> None:
        self._largest = given_bytes
        self._names: set[bytes] = set()
        self._files: set[tuple[int, int]] = set()

    def __enter__(self) -> str | None:
        import threading

        self._reading, self._writing = os.pipe()
        self._done = threading.Event()
        log = f"/dev/fd/{self._writing}"
        if not os.access(log, os.W_OK):
            return None
        try:
            threading.Thread(target=self._run, daemon=True).start()
        except RuntimeError:
            return None  # The system allows no more threads. The other limits still hold.
        return log

    def __exit__(self, *failure: object) -> None:
        self._done.set()  # The pipe is closed with the process, so that no write to it can fail.

    def _run(self) -> None:
        try:
            self._wait_for_stall()
        finally:
            # Also if memory has run out: with no reader, the compiler would wait for ever.
            if not self._done.is_set():
                os._exit(0)

    def _wait_for_stall(self) -> None:
        os.set_blocking(self._reading, False)
        since, slowness, unread = time.process_time(), 0.0, b""
        # Most headers are read before the first look. A full pipe holds the compiler up.
        while not self._done.wait(0.001 if len(unread) >= _PIPE_BYTES // 2 else 0.02):
            unread = unread.rpartition(b"\n")[2]
            with suppress(BlockingIOError):
                unread += os.read(self._reading, _PIPE_BYTES)
            if self._note_files(set(unread.split(b"\n")[:-1])):
                since = time.process_time()
            allowed = MAX_SECONDS_IN_PLACE * (1 + self._largest / 2**20)
            if time.process_time() - since > allowed:
                slowness = slowness or _slowness()
                if time.process_time() - since > allowed * slowness:
                    return

    def _note_files(self, names: set[bytes]) -> bool:
        """Whether any is new. A file may have many names."""
        known = len(self._files)
        for name in names - self._names:
            # The compiler writes each name as the inside of a string literal.
            with suppress(OSError):
                status = os.stat(name.replace(b'\\"', b'"').replace(b"\\\\", b"\\"))
                self._files.add((status.st_dev, status.st_ino))
                self._largest = max(self._largest, status.st_size)
        self._names |= names
        return len(self._files) > known


def _slowness() -> float:
    """How many times as long this machine takes as one for which the limit was chosen; at least 1."""
    start = time.thread_time()
    sum(range(500_000))
    return max(1.0, (time.thread_time() - start) / _USUAL_SUM_SECONDS)
