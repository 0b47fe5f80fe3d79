"""The one writer: atomic, only if changed, and all outputs or none."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

from kernelwright.core.diagnostics import UsageError
from kernelwright.core.inputs import StrPath

Chunk = bytes | bytearray | memoryview | str
# A chunk is used up before the next is asked for, so a generator may refill one buffer.
Content = Chunk | Iterable[Chunk]
_Bytes = bytes | bytearray | memoryview

STANDARD_OUTPUT = "-"

_BLOCK = 1 << 20
_MAX_LINKS = 40


class Output(NamedTuple):
    path: str  # As it was given.
    changed: bool  # Its bytes differ from the earlier file's, or there was none.
    in_place: bool  # It may be one of the inputs.


class Outputs:
    """Stages each file beside its target; leaving the `with` block without an exception puts all in place.

    With `check`, nothing is written, and `files` says which are stale.
    """

    def __init__(self, *, check: bool = False) -> None:
        self.check = check
        self.files: list[Output] = []
        self._staged: dict[str, str] = {}  # The temporary file of each target.
        self._targets: set[str] = set()
        self._touched: list[str] = []

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if failure is None:
                self.commit()
        finally:
            self.discard()

    def write(
        self,
        path: StrPath | None,
        content: Content,
        *,
        executable: bool = False,
        in_place: bool = False,
        size: int = 0,
    ) -> None:
        """Write to a file, or to standard output for None or `-`. Text is written as UTF-8.

        Room for `size` bytes is taken first, which halves the cost of a large file and finds a full disk.
        """
        name = STANDARD_OUTPUT if path is None else os.fspath(path)
        chunks = _as_bytes(content)
        try:
            if not is_stream(name):
                self.files.append(Output(name, self._write_file(name, chunks, executable, size), in_place))
            elif self.check:
                raise UsageError("`--check` compares files: name a regular file as the output")
            else:
                _write_through(name, chunks)
        except BrokenPipeError:
            raise
        except OSError as failure:
            raise UsageError(f"cannot write `{name}`: {failure.strerror}") from None

    def touch(self, path: str) -> None:
        """Keep an empty file newer than all the outputs, whether or not they changed."""
        self.write(path, b"")
        self._touched.append(path)

    def commit(self) -> None:
        try:
            for target, temporary in list(self._staged.items()):
                os.replace(temporary, target)
                del self._staged[target]
            for target in self._touched:
                os.utime(target)
        except OSError as failure:
            raise UsageError(f"cannot write `{target}`: {failure.strerror}") from None

    def discard(self) -> None:
        while self._staged:
            try:
                os.unlink(self._staged.popitem()[1])
            except OSError:
                pass  # It could not be made, and that failure is the one to report.

    def _write_file(self, name: str, chunks: Iterator[_Bytes], executable: bool, size: int) -> bool:
        target = os.path.realpath(name)  # A symbolic link stays a link.
        if target in self._targets:
            raise UsageError(f"two outputs are both written to `{name}`")
        self._targets.add(target)
        if not os.path.lexists(target):
            self._stage(target, chunks, None, executable, size)
            return True
        with open(target, "rb") as earlier:
            mode = stat.S_IMODE(os.fstat(earlier.fileno()).st_mode)
            # Comparing as the chunks come keeps a large unchanged output off the disk altogether.
            same, differing = _common_prefix(earlier, chunks)
            if differing is None and not earlier.read(1) and (mode & stat.S_IXUSR or not executable):
                return False
            whole = chain(_first_bytes(earlier, same), [differing or b""], chunks)
            self._stage(target, whole, mode, executable, size)
            return True

    def _stage(
        self, target: str, chunks: Iterable[_Bytes], mode: int | None, executable: bool, size: int
    ) -> None:
        if self.check:
            for _ in chunks:
                pass  # Making them may still find a fault in the input.
            return
        folder = os.path.dirname(target)
        os.makedirs(folder, exist_ok=True)
        temporary = self._staged[target] = os.path.join(folder, f".kernelwright-{os.urandom(6).hex()}.tmp")
        with open(temporary, "xb") as file:
            if mode is None:
                mode = stat.S_IMODE(os.fstat(file.fileno()).st_mode)  # As the umask made it.
            # Whoever may read an executable may run it.
            os.chmod(temporary, mode | (mode & 0o444) >> 2 if executable else mode)
            _reserve(file.fileno(), size)
            if sum(map(file.write, chunks)) < size:
                file.truncate()


def _reserve(descriptor: int, size: int) -> None:
    if size > _BLOCK and sys.platform == "linux":
        try:
            os.posix_fallocate(descriptor, 0, size)
        except OSError as failure:
            import errno

            if failure.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
                raise


def write_file(path: StrPath | None, content: Content, *, executable: bool = False, size: int = 0) -> bool:
    """Write one output, and say whether a file changed."""
    with Outputs() as outputs:
        outputs.write(path, content, executable=executable, size=size)
    return any(output.changed for output in outputs.files)


def is_stream(name: str) -> bool:
    """Standard output, a pipe or a device: written through, and never replaced."""
    if _descriptor(name) is not None:
        return True
    return os.path.exists(name) and not os.path.isfile(name)


def _descriptor(name: str) -> int | None:
    """The open file that a name such as /dev/stdout stands for, even if that is a regular file."""
    if name == STANDARD_OUTPUT:
        return 1
    for _ in range(_MAX_LINKS):
        folder, last = os.path.split(name)
        if last.isdecimal() and os.path.realpath(folder) in ("/dev/fd", f"/proc/{os.getpid()}/fd"):
            return int(last)
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


def _write_through(name: str, chunks: Iterator[_Bytes]) -> None:
    descriptor = _descriptor(name)
    if descriptor == 1:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    # Opening /dev/fd/N anew would truncate a file that the shell opened for appending.
    with open(name if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.writelines(chunks)


def _as_bytes(content: Content) -> Iterator[_Bytes]:
    for chunk in [content] if isinstance(content, Chunk) else content:
        if isinstance(chunk, str):
            yield chunk.encode("utf-8", "surrogateescape")
        elif isinstance(chunk, memoryview):
            yield chunk.cast("B") if chunk.nbytes else b""
        else:
            yield chunk


def _common_prefix(earlier: BinaryIO, chunks: Iterator[_Bytes]) -> tuple[int, _Bytes | None]:
    """The size of the leading chunks that `earlier` starts with, and the first chunk that differs."""
    same = 0
    for chunk in chunks:
        # `==` would compare a memoryview one element at a time.
        if not earlier.read(len(chunk)).startswith(chunk):
            return same, chunk
        same += len(chunk)
    return same, None


def _first_bytes(file: BinaryIO, size: int) -> Iterator[bytes]:
    file.seek(0)
    for start in range(0, size, _BLOCK):
        yield file.read(min(_BLOCK, size - start))
