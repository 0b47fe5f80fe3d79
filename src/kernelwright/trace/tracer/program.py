"""Finds the program to run, and says beforehand what of it the tracer will not see."""

import mmap
import os
import stat
import struct
from collections.abc import Iterator, Mapping, Sequence

from kernelwright.core.diagnostics import Diagnostic, UsageError, warning
from kernelwright.core.source import Span

_ELF_64 = b"\x7fELF\x02"
_PROGRAM_HEADERS = struct.Struct("<32xQ14xHH")  # Their offset, size and number, in the ELF header.
_INTERPRETER = (3).to_bytes(4, "little")


def find_program(name: str, environment: Mapping[str, str]) -> str:
    folders = [""] if os.sep in name else os.get_exec_path(environment)
    for path in (os.path.join(folder, name) for folder in folders):
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise UsageError(f"cannot run `{name}`: " + ("not a program" if os.path.exists(name) else "not found"))


def blind_spots(program: str, static_markers: Sequence[str]) -> Iterator[Diagnostic]:
    place = Span(program, line=0)
    status = os.stat(program)
    if (status.st_mode & stat.S_ISUID and status.st_uid != os.getuid()) or (
        status.st_mode & stat.S_ISGID and status.st_gid != os.getgid()
    ):
        yield warning("unseen-calls", "the loader takes no tracer into a set-ID program", place)
    try:
        with open(program, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image:
            if image[: len(_ELF_64)] != _ELF_64:
                return
            start, size, count = _PROGRAM_HEADERS.unpack_from(image)
            if not any(image[start + size * n : start + size * n + 4] == _INTERPRETER for n in range(count)):
                yield warning(
                    "unseen-calls", "the program is linked statically; its calls cannot be seen", place
                )
            elif any(image.find(marker.encode()) >= 0 for marker in static_markers):
                message = "the program has its own, static copy of the library, whose calls cannot be seen"
                advice = "link it with the shared library, or trace the layer below (for CUDA, `--api cuda`)"
                yield warning("unseen-calls", message, place).with_help(advice)
    except (OSError, ValueError, struct.error):
        return  # A program that cannot be read may still run.
