"""Runs a job that calls libclang in a process of its own.

libclang has no limits of its own: a macro that doubles forty times takes all the machine's memory, and
an expression nested deeply enough overflows its stack. Neither can be stopped from inside the process.
"""

import gc
import os
import pickle
import sys
from collections.abc import Callable
from typing import NoReturn, TypeVar

from kernelwright.core.diagnostics import InputError, UsageError, error
from kernelwright.core.inputs import Dependencies, depend_on, depend_on_environment
from kernelwright.core.source import Span

Result = TypeVar("Result")

# The largest vendors' headers take a fifth of a second and 100 MB.
MAX_SECONDS = 10
MAX_BYTES = 768 << 20

_in_child = False


def too_much(header: str) -> InputError:
    limits = f"{MAX_SECONDS} s of CPU time, {MAX_BYTES >> 20} MiB of memory, or its stack"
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


def within_limits(call: Callable[[], Result]) -> Result:
    """Inside `confined`, hold `call` to the limits. Work on its result grows only as the header does."""
    if not _in_child:
        return call()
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
        return call()
    finally:
        for kind, limits in before.items():
            resource.setrlimit(kind, limits)
