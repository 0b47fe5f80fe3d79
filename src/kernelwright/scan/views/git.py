"""Reading a git repository with its plumbing commands, which change nothing in it."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import UsageError

LINK, SUBMODULE = "120000", "160000"


class Entry(NamedTuple):
    mode: str
    blob: str
    path: str  # From the top of the repository.


def _environment() -> dict[str, str]:
    """A hook has `GIT_DIR`, with which git takes whatever folder it runs in for the top of the work tree."""
    names = ("GIT_DIR", "GIT_WORK_TREE")
    environment = {name: value for name, value in os.environ.items() if name not in names}
    if all(name in os.environ for name in names):
        environment |= {name: os.path.abspath(os.environ[name]) for name in names}
    return environment


def _git(folder: str, *arguments: str, failure: str = "") -> str:
    command = ["git", "-C", folder, *arguments]
    try:
        result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=_environment())
    except FileNotFoundError:
        raise UsageError("reading a revision needs `git` on PATH") from None
    if result.returncode:
        raise UsageError(
            failure or f"git failed in `{folder}`: {result.stderr.decode(errors='replace').strip()}"
        )
    return os.fsdecode(result.stdout)


class Repository:
    """The one whose work tree holds `path`. Methods raise `UsageError`."""

    def __init__(self, path: str) -> None:
        folder = os.path.realpath(path)
        while not os.path.isdir(folder):  # It may be a file, or exist only in a revision.
            folder = os.path.dirname(folder)
        self.top = os.path.realpath(_git(folder, "rev-parse", "--show-toplevel").rstrip("\n"))

    def path_of(self, path: str | os.PathLike[str]) -> str:
        """As an `Entry` has it; empty for the top."""
        relative = os.path.relpath(os.path.realpath(path), self.top).replace(os.sep, "/")
        return "" if relative == "." else relative

    def _tree(self, revision: str) -> str:
        """As for `git checkout`, `A...B` is where the two parted."""
        unknown = f"git knows no revision `{revision}` in `{self.top}`"
        first, dots, second = revision.partition("...")
        if dots:
            sides = (first or "HEAD", second or "HEAD")
            failure = f"{unknown}; a shallow clone may lack the commit that both come from"
            revision = _git(self.top, "merge-base", "--end-of-options", *sides, failure=failure).strip()
        elif ".." in revision:
            unknown += "; give each end of a range on its own side"
        tree = f"{revision}^{{tree}}"
        return _git(self.top, "rev-parse", "--verify", "--end-of-options", tree, failure=unknown).strip()

    def entries(self, revision: str) -> list[Entry]:
        entries = []
        for line in _git(self.top, "ls-tree", "-r", "-z", self._tree(revision)).split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, _, blob = facts.split()
            # Git itself would refuse to check these out.
            if {"", ".", ".."}.isdisjoint(path.replace(os.sep, "/").split("/")):
                entries.append(Entry(mode, blob, path))
        return entries

    def renames(self, old: str | None, new: str | None) -> list[tuple[str, str]]:
        """Each moved file's path in the revisions `old` and `new`. One may be `None`, the work tree."""
        trees = [self._tree(revision) for revision in (old, new) if revision]
        command = ["diff-tree", "-r"] if old and new else ["diff-index", *([] if old else ["-R"])]
        fields = _git(self.top, *command, "-M", "--diff-filter=R", "--name-status", "-z", *trees, "--")
        parts = fields.split("\0")
        return list(zip(parts[1::3], parts[2::3], strict=True))

    def contents(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        if not entries:
            return
        # A file as git's input cannot fill up while its output waits to be read.
        with tempfile.TemporaryFile() as requests:
            requests.write("".join(f"{entry.blob}\n" for entry in entries).encode())
            requests.seek(0)
            command = ["git", "-C", self.top, "cat-file", "--batch", "--buffer"]
            with subprocess.Popen(command, stdin=requests, stdout=subprocess.PIPE, env=_environment()) as git:
                assert git.stdout
                for entry in entries:
                    size = git.stdout.readline().split()[2:]
                    if not size:
                        raise UsageError(
                            f"the repository lacks the content of `{entry.path}`; fetch it first"
                        )
                    yield entry, git.stdout.read(int(size[0]) + 1)[:-1]
