"""Which files of a tree are source, and their text."""

import os
import stat

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.inputs import decode, depend_on
from kernelwright.core.source import Span
from kernelwright.core.stamps import Stamp, settled_stamp_of

MAX_SOURCE_BYTES = 64 << 20

HEADER_ENDINGS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".def")
SOURCE_ENDINGS = (*HEADER_ENDINGS, ".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".hip", ".mm", ".kps", ".xpu")

# A build folder or a virtual environment holds copies of the tree, and other projects.
_FOREIGN_MARKS = frozenset(["CMakeCache.txt", "pyvenv.cfg"])
# A pipe with a source's name must not block the scan.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def list_sources(root: str, endings: tuple[str, ...] = SOURCE_ENDINGS) -> tuple[list[str], list[Diagnostic]]:
    """The source files under the folder `root`, relative to it and sorted, and what hid others.

    A link to a folder is followed only if it leads to one that is not otherwise entered, and that
    does not hold the root: so a loop ends, and no file is listed twice.
    """
    files: list[str] = []
    faults: list[Diagnostic] = []
    real_root = os.path.realpath(root)
    entered: set[str] = set()
    starts = [""]
    for start in starts:  # Grows as links are found.
        real_start = os.path.realpath(os.path.join(root, start))
        if start and os.path.join(real_root, "").startswith(os.path.join(real_start, "")):
            continue
        pending, links = [(start, real_start)], list[str]()
        while pending:
            folder, real = pending.pop()
            if real in entered:
                continue
            entered.add(real)
            for entry in _entries(root, folder, faults):
                name = entry.name
                if name[0] == ".":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append((f"{folder}{name}/", os.path.join(real, name)))
                elif entry.is_symlink() and os.path.isdir(entry.path):
                    links.append(f"{folder}{name}/")
                elif name.endswith(endings):
                    files.append(folder + name)
        starts += sorted(links)
    return sorted(files), sorted(faults)


def _entries(root: str, folder: str, faults: list[Diagnostic]) -> list[os.DirEntry[str]]:
    path = os.path.join(root, folder[:-1]) if folder else root
    if folder and any(os.path.exists(os.path.join(path, mark)) for mark in _FOREIGN_MARKS):
        return []
    depend_on(path)
    try:
        with os.scandir(path) as listing:
            return list(listing)
    except OSError as failure:
        fault = error("unreadable-file", f"cannot list `{path}`: {failure.strerror}", Span(path, line=0))
        if not folder:
            raise InputError(fault) from None
        faults.append(fault)
        return []


def may_pass(failure: InputError) -> bool:
    """Whether the cause of a failed reading may go away and leave no trace in the file's stamp."""
    return any(fault.severity == "error" and fault.code == "unreadable-file" for fault in failure.diagnostics)


def read_text(path: str, shown: str) -> tuple[str, Stamp | None]:
    """A file's text, and its stamp from before the reading. Raises `InputError`, naming it as `shown`."""
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            status = os.fstat(descriptor)
            stamp = settled_stamp_of(status)
            if not stat.S_ISREG(status.st_mode):
                raise InputError(warning("unreadable-file", "this is not a regular file", Span(shown, 0)))
            if status.st_size > MAX_SOURCE_BYTES:
                message = f"the file is larger than {MAX_SOURCE_BYTES:,} bytes"
                raise InputError(error("limit-exceeded", message, Span(shown, 0)))
            text = decode(shown, os.read(descriptor, status.st_size), strict=False).text
        finally:
            os.close(descriptor)
    except OSError as failure:
        # A dangling link holds no kernel that could be missed.
        report = warning if os.path.islink(path) and not os.path.exists(path) else error
        message = f"cannot read `{shown}`: {failure.strerror}"
        raise InputError(report("unreadable-file", message, Span(shown, 0))) from None
    if "\0" in text:
        message = "the file holds NUL bytes, so it is not read as source"
        raise InputError(warning("binary-file", message, Span(shown, 0)))
    # As for a compiler, a lone carriage return ends a line.
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text, stamp
