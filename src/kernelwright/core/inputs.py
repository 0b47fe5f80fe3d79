"""Reading files, and recording what was read for depfiles and for `generate`."""

import os
import sys
from contextvars import ContextVar

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Source, Span
from kernelwright.core.stamps import Stamp, settled_stamp

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 256 << 20
STANDARD_INPUT = "-"

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_PACKAGE = os.path.dirname(os.path.dirname(__file__))


class Dependencies:
    """Inside `with Dependencies() as found:`, every path that a result depends on is noted in `found`."""

    def __init__(self) -> None:
        self.stamps: dict[str, Stamp | None] = {}  # Files and folders, in the order first seen.
        self.repeatable = True  # False once the result depends on something that has no stamp.

    def __enter__(self) -> "Dependencies":
        self._token = _recording.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _recording.reset(self._token)


_recording: ContextVar[Dependencies | None] = ContextVar("dependencies", default=None)


def depend_on(path: StrPath) -> None:
    """Note a file that is read by other means, or a folder that is listed or searched, before doing so.

    It need not exist. A worker process records nothing: its parent calls this for it.
    """
    found = _recording.get()
    if found is not None and (name := os.fspath(path)) not in found.stamps:
        found.stamps[name] = settled_stamp(name)


def depend_on_stamps(stamps: dict[str, Stamp | None]) -> None:
    """`depend_on`, for a caller that took the settled stamps itself, each before it read the file."""
    if found := _recording.get():
        found.stamps.update(stamps | found.stamps)


def depend_on_environment() -> None:
    """Note that the result depends on more than files (a git revision, say), so it is never up to date."""
    if found := _recording.get():
        found.repeatable = False


def read_bytes(path: StrPath, *, named_at: Span | None = None, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's bytes, or standard input's for `-`. `named_at` is the place that asked for the file."""
    name = os.fspath(path)
    place = named_at or Span(name, line=0)
    try:
        if name == STANDARD_INPUT:
            depend_on_environment()
            data = sys.stdin.buffer.read(limit + 1)
        else:
            data = _read_file(name, limit)
    except (OSError, ValueError) as failure:
        reason = getattr(failure, "strerror", None) or failure
        raise InputError(error("unreadable-file", f"cannot read `{name}`: {reason}", place)) from None
    if data is None or len(data) > limit:
        raise InputError(error("limit-exceeded", f"`{name}` is larger than {limit:,} bytes", place))
    return data


def _read_file(name: str, limit: int) -> bytes | None:
    depend_on(name)
    with open(name, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            return None
        # A pipe or a device states no size, and may never end.
        return file.read() if size else file.read(limit + 1)


def decode(name: str, data: bytes, *, strict: bool = True, keep_bom: bool = False) -> Source:
    """UTF-8 text, with line ends as they are.

    Without `strict`, other bytes (a Latin-1 comment in C++) survive a round trip through `Outputs`.
    """
    if data.startswith(_UTF16_MARKS):
        raise InputError(error("not-utf8", "the file is UTF-16", Span(name)).with_help("save it as UTF-8"))
    encoding = "utf-8-sig" if not keep_bom and data.startswith(b"\xef\xbb\xbf") else "utf-8"  # The faster.
    try:
        return Source(name, data.decode(encoding, "strict" if strict else "surrogateescape"))
    except UnicodeDecodeError as failure:
        before = failure.object[: failure.start].decode()
        span = Source(name, failure.object.decode(errors="replace")).span(len(before))
        message = f"byte 0x{failure.object[failure.start]:02x} is not UTF-8"
        raise InputError(error("not-utf8", message, span).with_help("save the file as UTF-8")) from None


def read_source(
    path: StrPath,
    *,
    named_at: Span | None = None,
    limit: int = MAX_FILE_BYTES,
    strict: bool = True,
    keep_bom: bool = False,
) -> Source:
    name = os.fspath(path)
    data = read_bytes(name, named_at=named_at, limit=limit)
    return decode("<stdin>" if name == STANDARD_INPUT else name, data, strict=strict, keep_bom=keep_bom)


def list_files(root: str, endings: tuple[str, ...]) -> list[str]:
    """The files under a folder whose names have one of `endings`, sorted. Hidden names are left out."""

    def refuse(failure: OSError) -> None:
        message = f"cannot list `{failure.filename}`: {failure.strerror}"
        raise InputError(error("unreadable-file", message, Span(failure.filename, line=0)))

    paths: list[str] = []
    for folder, subfolders, names in os.walk(root, onerror=refuse):
        depend_on(folder)
        subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
        paths += [
            os.path.join(folder, name) for name in sorted(names) if name[0] != "." and name.endswith(endings)
        ]
    # Reading a pipe would block. A broken link stays, so that its reader reports it.
    return [path for path in paths if os.path.isfile(path) or not os.path.exists(path)]


def package_path(*parts: str) -> str:
    """The path of data shipped in the package. `importlib.resources` would double the start-up time."""
    return os.path.join(_PACKAGE, *parts)
