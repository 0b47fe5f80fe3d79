"""Looking up the names in a list of files, as rocSPARSE's `filename` is."""

import glob
import os
from collections.abc import Sequence
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.core.inputs import depend_on
from kernelwright.core.yaml_data import Seq


def find_files(
    entries: Seq, folder: str, extensions: Sequence[str], found: list[Diagnostic]
) -> tuple[list[Any], list[int]]:
    """The names that the entries stand for, and the entry that each came from."""
    names: list[Any] = []
    sources: list[int] = []
    depend_on(folder)
    for index, entry in enumerate(entries):
        matched = _look_up(entry, folder, extensions) if type(entry) is str and "\0" not in entry else [entry]
        if not matched:
            message = f"`{entry}` is not in the matrices folder `{folder}`, so its cases are skipped"
            found.append(warning("missing-matrix", message, entries.span(index)))
        names += matched
        sources += [index] * len(matched)
    return names, sources


def _look_up(entry: str, folder: str, extensions: Sequence[str]) -> list[str]:
    entry_path = f"{folder}/{entry}"
    depend_on(entry_path if os.path.isdir(entry_path) else os.path.dirname(entry_path))
    if not glob.has_magic(entry) and not os.path.exists(entry_path):
        return [entry] if any(os.path.exists(entry_path + ending) for ending in extensions) else []
    pattern = f"{glob.escape(entry)}/*" if os.path.isdir(entry_path) else entry
    names = []
    for path in sorted(glob.glob(f"{glob.escape(folder)}/{pattern}")):
        name = path.removeprefix(folder).lstrip("/")
        names += _look_up(name, folder, extensions) if os.path.isdir(path) else [os.path.splitext(name)[0]]
    if not names and any(glob.glob(f"{glob.escape(folder)}/{entry}{ending}") for ending in extensions):
        return [entry]
    return names
