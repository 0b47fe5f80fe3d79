"""What to trace, and the tracer that results."""

import os
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error
from kernelwright.core.inputs import depend_on
from kernelwright.core.source import Span


class Request(NamedTuple):
    """Plain strings only, so that its `repr` can be the key of a cache."""

    apis: tuple[str, ...]
    header: str | None
    libraries: tuple[str, ...]  # Patterns of file names.
    resolvers: tuple[str, ...]
    overrides: tuple[str, ...]
    only: tuple[str, ...]
    exclude: tuple[str, ...]
    include: tuple[str, ...]
    define: tuple[str, ...]
    language: str | None
    prefix: tuple[str, ...]
    also: tuple[str, ...]


class Tracer(NamedTuple):
    plan: bytes
    description: bytes
    warnings: tuple[Diagnostic, ...] = ()


def library_patterns(library: str) -> list[str]:
    """The names under which a library may be loaded: with any version, and as a wheel's private copy."""
    names = [os.path.basename(library)]
    if "*" in library or not names[0]:
        if os.sep in library or not library:
            raise UsageError(
                f"`--library` takes a file, a file's name or a pattern of names, not `{library}`"
            )
        return [library]
    if os.sep in library or os.path.exists(library):
        _require_shared_library(library)
        names.append(os.path.basename(os.path.realpath(library)))
    patterns = []
    for name in names:
        stem, suffix, _ = name.partition(".so")
        patterns += [f"{stem}.so*", f"{stem}-*.so*"] if suffix else [name, f"{name}.so*", f"lib{name}.so*"]
    return list(dict.fromkeys(patterns))


def _require_shared_library(path: str) -> None:
    depend_on(path)
    place = Span(path, line=0)
    try:
        with open(path, "rb") as file:
            start = file.read(8)
    except OSError as failure:
        raise InputError(
            error("unreadable-file", f"cannot read `{path}`: {failure.strerror}", place)
        ) from None
    if not start.startswith(b"\x7fELF"):
        what = (
            "a static library, whose calls cannot be seen"
            if start == b"!<arch>\n"
            else "not a shared library"
        )
        raise InputError(error("untraceable-library", f"`{path}` is {what}", place))
