"""The inventory of a folder as a git revision has it. The work tree and the index are left alone."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, UsageError, warning
from kernelwright.core.inputs import Dependencies, StrPath, depend_on_environment
from kernelwright.core.source import Span
from kernelwright.scan.files import HEADER_ENDINGS, SOURCE_ENDINGS
from kernelwright.scan.inventory import read_inventory
from kernelwright.scan.model import Inventory

_LINK, _SUBMODULE = "120000", "160000"


class _Entry(NamedTuple):
    mode: str
    blob: str
    path: str  # From the top of the repository.


def read_revision(
    root: StrPath, revision: str, *, include: Iterable[StrPath] = (), **build: Any
) -> Inventory:
    """What `read_inventory` would give if `revision` were checked out.

    `root` lies in a git work tree. Folders to `include` that the revision has are read from it too.
    """
    depend_on_environment()
    build["cache"] = False  # The copy has a new path each time.
    root = os.fspath(root)
    top = _top_of(root)
    inside = _path_in(top, root)
    entries = _entries(top, revision)
    if not any(_is_under(entry.path, inside) for entry in entries):
        raise UsageError(f"`{root}` does not exist in the revision `{revision}`")
    # A header anywhere in the repository may be included.
    wanted = [
        entry
        for entry in entries
        if entry.mode == _LINK
        or (
            entry.mode != _SUBMODULE
            and entry.path.endswith(SOURCE_ENDINGS if _is_under(entry.path, inside) else HEADER_ENDINGS)
        )
    ]
    with (
        tempfile.TemporaryDirectory(prefix="kernelwright-") as scratch,
        Dependencies(),
    ):  # The copy is no input.
        copy = os.path.join(os.path.realpath(scratch), os.path.basename(top))
        if not any(entry.path == inside for entry in wanted):
            os.makedirs(os.path.join(copy, inside))
        try:
            _write_out(top, wanted, copy)
        except OSError as failure:
            raise UsageError(f"cannot make a temporary copy of `{revision}`: {failure}") from None
        folders = [_in_copy(top, copy, folder) for folder in include]
        inventory = read_inventory(os.path.join(copy, inside).rstrip("/"), include=folders, **build)
    skipped = [
        warning("skipped-submodule", f"the submodule `{entry.path}` of `{revision}` is not read", None)
        for entry in entries
        if entry.mode == _SUBMODULE and _is_under(entry.path, inside)
    ]
    faults = [_renamed(fault, copy + os.sep, f"{revision}:") for fault in inventory.diagnostics]
    return inventory._replace(root=root, diagnostics=(*faults, *skipped))


def _git(folder: str, *arguments: str, failure: str = "") -> bytes:
    try:
        result = subprocess.run(
            ["git", "-C", folder, *arguments], capture_output=True, stdin=subprocess.DEVNULL
        )
    except FileNotFoundError:
        raise UsageError("reading a revision needs `git` on PATH") from None
    if result.returncode:
        raise UsageError(
            failure or f"git failed in `{folder}`: {result.stderr.decode(errors='replace').strip()}"
        )
    return result.stdout


def _top_of(root: str) -> str:
    folder = os.path.realpath(root)
    while not os.path.isdir(folder):  # It may be a file, or exist only in the revision.
        folder = os.path.dirname(folder)
    return os.path.realpath(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\n")))


def _path_in(top: str, path: StrPath) -> str:
    relative = os.path.relpath(os.path.realpath(path), top).replace(os.sep, "/")
    return "" if relative == "." else relative


def _is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _in_copy(top: str, copy: str, folder: StrPath) -> StrPath:
    inside = _path_in(top, folder)
    copied = os.path.join(copy, inside)
    return copied if not inside.startswith("..") and os.path.isdir(copied) else folder


def _entries(top: str, revision: str) -> list[_Entry]:
    unknown = f"git knows no revision `{revision}` in `{top}`"
    tree = _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}", failure=unknown)
    entries = []
    for line in os.fsdecode(_git(top, "ls-tree", "-r", "-z", tree.decode().strip())).split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        mode, _, blob = facts.split()
        # Git itself would refuse to check these out.
        if {"", ".", ".."}.isdisjoint(path.replace(os.sep, "/").split("/")):
            entries.append(_Entry(mode, blob, path))
    return entries


def _write_out(top: str, entries: list[_Entry], copy: str) -> None:
    links: list[tuple[str, bytes]] = []
    # A file as git's input cannot fill up while its output waits to be read.
    with tempfile.TemporaryFile() as requests:
        requests.write("".join(f"{entry.blob}\n" for entry in entries).encode())
        requests.seek(0)
        command = ["git", "-C", top, "cat-file", "--batch", "--buffer"]
        with subprocess.Popen(command, stdin=requests, stdout=subprocess.PIPE) as git:
            assert git.stdout
            for entry in entries:
                size = git.stdout.readline().split()[2:]
                if not size:
                    raise UsageError(f"the repository lacks the content of `{entry.path}`; fetch it first")
                content, path = git.stdout.read(int(size[0]) + 1)[:-1], os.path.join(copy, entry.path)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                if entry.mode == _LINK:
                    links.append((path, content))
                else:
                    with open(path, "wb") as file:
                        file.write(content)
    # Last, so that nothing is written through one.
    for path, target in links:
        os.symlink(os.fsdecode(target), path)


def _renamed(fault: Diagnostic, prefix: str, shown: str) -> Diagnostic:
    """With git's own spelling of a file in a revision, in place of the copy's path."""

    def rename(span: Span | None) -> Span | None:
        return span and span._replace(file=span.file.replace(prefix, shown, 1))

    related = tuple(each._replace(span=rename(each.span)) for each in fault.related)
    return fault._replace(
        message=fault.message.replace(prefix, shown), span=rename(fault.span), related=related
    )
