"""Which file an `#include` means, in a tree whose build flags are unknown."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property


class IncludeResolver:
    """Paths are absolute and use `/`. An include is spelt with its opening `"` or `<`.

    The search goes as a compiler's would: beside the including file, then in `folders`. It goes
    on with the root; the folders above it, for a name that spells the way down to it, as
    `paddle/phi/core/x.h` does for the root `paddle/phi/kernels`; the nearest file of the tree whose
    path ends in the name; and a file in a subfolder whose path from the root the name ends in.
    """

    def __init__(
        self, root: str, files: Iterable[str], folders: Sequence[str], exists: Callable[[str], bool]
    ) -> None:
        """`files` are the tree's; `exists` answers for any other path."""
        self._files = set(files)
        self._folders = [folder.rstrip("/") + "/" for folder in [*folders, root]]
        self._exists_unlisted = exists
        self._by_folder: dict[str, dict[str, str | None]] = {}
        self._anywhere: dict[str, list[str]] = {}
        parts = root.rstrip("/").split("/")
        self._above = [("/".join(parts[:i]) + "/", parts[i] + "/") for i in range(len(parts) - 1, 0, -1)]

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in sorted(self._files):
            paths.setdefault(path.rpartition("/")[2], []).append(path)
        return paths

    def resolve(self, folder: str, include: str) -> str | None:
        """The file that `include` names in a file of `folder`, which has no closing `/`."""
        return next(iter(self.resolve_all(folder, [include])), None)

    def resolve_all(self, folder: str, includes: Collection[str]) -> list[str]:
        """The same for several, less those that name no known file."""
        known = self._by_folder.setdefault(folder, {})
        for include in includes:
            if include not in known:
                known[include] = self._resolve(folder, include)
        return list(filter(None, map(known.get, includes)))

    def _resolve(self, folder: str, include: str) -> str | None:
        if include[0] == '"':
            beside = _normal(f"{folder}/{include[1:]}")
            if self._exists(beside):
                return beside
        found = self._anywhere.get(include)
        if found is None:
            found = self._anywhere[include] = self._search(include)
        if len(found) > 1:
            return nearest(folder + "/", found)
        return found[0] if found else None

    def _exists(self, path: str) -> bool:
        return path in self._files or self._exists_unlisted(path)

    def _search(self, include: str) -> list[str]:
        name = include[1:].replace("\\", "/")
        for folder in [*self._folders, *(above for above, step in self._above if name.startswith(step))]:
            if self._exists(path := _normal(folder + name)):
                return [path]
        # A bare `<math.h>` is the system's, unless the tree has it in a folder meant for including.
        ending = f"/include/{name}" if include[0] == "<" and "/" not in name else f"/{name}"
        alike = self._by_base_name.get(name.rpartition("/")[2], ())
        if found := [path for path in alike if path.endswith(ending)]:
            return found
        # The root may be a folder that was copied out of its project, under another name.
        inside = [(path, path.removeprefix(self._folders[-1])) for path in alike]
        return [path for path, file in inside if "/" in file and name.endswith(f"/{file}")]


def nearest(path: str, candidates: Sequence[str]) -> str:
    """The first of `candidates` among those that share the deepest folder with `path`."""
    while path:
        path = path.rpartition("/")[0]
        folder = path + "/"
        for candidate in candidates:
            if candidate.startswith(folder):
                return candidate
    return candidates[0]


def _normal(path: str) -> str:
    return os.path.normpath(path).replace(os.sep, "/") if "./" in path or "//" in path else path
