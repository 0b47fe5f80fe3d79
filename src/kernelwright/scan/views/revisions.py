"""The inventory of a folder as a git revision has it. The work tree and the index are left alone."""

import os
import posixpath
import tempfile
from collections import Counter
from collections.abc import Iterable
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, UsageError, warning
from kernelwright.core.inputs import Dependencies, StrPath, depend_on_environment
from kernelwright.core.source import Span
from kernelwright.cxx.skimming import include_names
from kernelwright.scan.files import SOURCE_ENDINGS
from kernelwright.scan.inventory import read_inventory
from kernelwright.scan.model import Inventory
from kernelwright.scan.views.git import LINK, SUBMODULE, Entry, Repository

# A scan leaves out a folder that has one of the marks.
_COPIED_ENDINGS = (*SOURCE_ENDINGS, "/CMakeCache.txt", "/pyvenv.cfg")


def read_revision(
    root: StrPath, revision: str, *, include: Iterable[StrPath] = (), **build: Any
) -> Inventory:
    """What `read_inventory` would give if `revision` were checked out.

    `root` lies in a git work tree. Folders to `include` that the revision has are read from it too.
    """
    depend_on_environment()
    build["cache"] = False  # The copy has a new path each time.
    root = os.fspath(root)
    repository = Repository(root)
    inside, entries = repository.path_of(root), repository.entries(revision)
    if not _has(entries, inside):
        raise UsageError(f"`{root}` does not exist in the revision `{revision}`")
    with (
        tempfile.TemporaryDirectory(prefix="kernelwright-") as scratch,
        Dependencies(),
    ):  # The copy is no input.
        copy = os.path.join(os.path.realpath(scratch), os.path.basename(repository.top))
        try:
            _write_out(repository, entries, inside, copy)
            folders = [_in_copy(repository, entries, copy, folder) for folder in include]
        except OSError as failure:
            raise UsageError(f"cannot make a temporary copy of `{revision}`: {failure}") from None
        inventory = read_inventory(os.path.join(copy, inside).rstrip("/"), include=folders, **build)
    skipped = [
        warning("skipped-submodule", f"the submodule `{entry.path}` of `{revision}` is not read", None)
        for entry in entries
        if entry.mode == SUBMODULE and _is_under(entry.path, inside)
    ]
    faults = [_renamed(fault, copy + os.sep, f"{revision}:") for fault in inventory.diagnostics]
    return inventory._replace(root=root, diagnostics=(*faults, *skipped))


def roots_in(root: str, old: str | None, new: str | None) -> list[str | None]:
    """Where each of two revisions has `root`: in place, under another name, or nowhere.

    One revision may be `None`, for the work tree.
    """
    repository = Repository(root)
    sides = [repository.entries(revision) if revision else None for revision in (old, new)]

    def has(side: int, path: str) -> bool:
        entries = sides[side]
        return os.path.exists(os.path.join(repository.top, path)) if entries is None else _has(entries, path)

    inside = repository.path_of(root)
    roots = [root if has(side, inside) else None for side in (0, 1)]
    if not any(roots):
        raise UsageError(f"`{root}` exists neither in {revision_name(old)} nor in {revision_name(new)}")
    if not all(roots):
        present, absent = (0, 1) if roots[0] else (1, 0)
        moves = Counter(
            paths[absent].removesuffix(rest)
            for paths in repository.renames(old, new)
            if _is_under(paths[present], inside)
            and paths[absent].endswith(rest := paths[present].removeprefix(inside))
        )
        # A folder that both sides have has only handed over some files.
        if other := next((path for path, _ in moves.most_common() if not has(present, path)), None):
            roots[absent] = os.path.relpath(os.path.join(repository.top, other))
    return roots


def revision_name(revision: str | None) -> str:
    return f"the revision `{revision}`" if revision else "the work tree"


def _is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _has(entries: list[Entry], path: str) -> bool:
    return any(_is_under(entry.path, path) for entry in entries)


def _in_copy(repository: Repository, entries: list[Entry], copy: str, folder: StrPath) -> StrPath:
    inside = repository.path_of(folder)
    if not _has(entries, inside):
        return folder
    os.makedirs(copied := os.path.join(copy, inside), exist_ok=True)
    return copied


def _write_out(repository: Repository, entries: list[Entry], inside: str, copy: str) -> None:
    """The sources of the folder `inside`, and each file of the repository that they may include."""
    links = _links(repository, entries)
    files = [entry for entry in entries if entry.mode not in (LINK, SUBMODULE)]
    by_name: dict[str, list[str]] = {}
    for path in (*(entry.path for entry in files), *links):
        by_name.setdefault(posixpath.basename(path), []).append(path)
    unwritten = {entry.path: entry for entry in files}
    folders = _with_targets([inside], links)
    paths = [
        path
        for path in unwritten
        if path in folders or (path.endswith(_COPIED_ENDINGS) and any(_is_under(path, f) for f in folders))
    ]
    os.makedirs(os.path.join(copy, posixpath.dirname(inside) if inside in paths else inside), exist_ok=True)
    while wanted := [unwritten.pop(path) for path in paths if path in unwritten]:
        names: set[str] = set()
        for entry, content in repository.contents(wanted):
            os.makedirs(os.path.dirname(path := os.path.join(copy, entry.path)), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content)
            names.update(include_names(os.fsdecode(content).replace("\r", "\n")))
        included = {posixpath.basename(name[1:].replace("\\", "/")) for name in names}
        paths = [path for name in sorted(included) for path in by_name.pop(name, ())]
        paths += _with_targets([path for path in paths if path in links], links)
    for link in links:
        os.makedirs(os.path.dirname(os.path.join(copy, link)), exist_ok=True)
    for link, target in links.items():  # Last, so that nothing is written through one.
        os.symlink(os.path.join(copy, target), os.path.join(copy, link))


def _links(repository: Repository, entries: list[Entry]) -> dict[str, str]:
    """Each link's target: from the top if it is in the repository, and else absolute."""
    links = {}
    for entry, content in repository.contents([entry for entry in entries if entry.mode == LINK]):
        folder = os.path.dirname(os.path.join(repository.top, entry.path))
        target = os.path.normpath(os.path.join(folder, os.fsdecode(content)))
        links[entry.path] = target.removeprefix(repository.top + os.sep).replace(os.sep, "/")
    return links


def _with_targets(paths: list[str], links: dict[str, str]) -> list[str]:
    """`paths`, and where the links in and under them lead."""
    found, unfollowed = list(paths), dict(links)
    for path in found:  # Grows.
        found += [unfollowed.pop(link) for link in list(unfollowed) if _is_under(link, path)]
    return found


def _renamed(fault: Diagnostic, prefix: str, shown: str) -> Diagnostic:
    """With git's own spelling of a file in a revision, in place of the copy's path."""

    def rename(span: Span | None) -> Span | None:
        return span and span._replace(file=span.file.replace(prefix, shown, 1))

    related = tuple(each._replace(span=rename(each.span)) for each in fault.related)
    return fault._replace(
        message=fault.message.replace(prefix, shown), span=rename(fault.span), related=related
    )
