"""Keeps a generated tracer until a file that it was made from changes."""

import marshal
import os
from collections.abc import Sequence

from kernelwright.core import cache
from kernelwright.core.diagnostics import Diagnostic
from kernelwright.core.inputs import Dependencies, depend_on
from kernelwright.core.source import Span
from kernelwright.core.stamps import stamp
from kernelwright.trace.tracer.hints import Hints, include_folders
from kernelwright.trace.tracer.request import Request, Tracer

_COMPILER_VARIABLES = ("CC", "CXX", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


def cached_tracer(request: Request, ready: Sequence[Hints]) -> Tracer:
    environment = [os.environ.get(name) for name in _COMPILER_VARIABLES]
    paths = [request.header or os.sep, *request.include, *request.also, *request.overrides]
    folder = None if all(map(os.path.isabs, paths)) else os.getcwd()
    key = repr((request, ready, list(map(include_folders, ready)), environment, folder, os.uname().machine))
    stamps, tracer = _load(key)
    if tracer is None or any(stamp(path) != known for path, known in stamps.items()):
        from kernelwright.trace.tracer.generate import generate_tracer

        with Dependencies() as read:
            tracer = generate_tracer(request, ready)
        stamps = dict(read.stamps)
        if read.repeatable:
            warnings = [(*found[:3], found.span and tuple(found.span)) for found in tracer.warnings]
            cache.store("trace", key, marshal.dumps((stamps, tracer.plan, tracer.description, warnings)))
    for path in stamps:
        depend_on(path)
    return tracer


def _load(key: str) -> tuple[dict[str, object], Tracer | None]:
    if (data := cache.load("trace", key)) is None:
        return {}, None
    stamps, plan, description, warnings = marshal.loads(data)
    found = [
        Diagnostic(severity, code, text, span and Span(*span)) for severity, code, text, span in warnings
    ]
    return stamps, Tracer(plan, description, tuple(found))
