"""The kernel by backend by dtype matrix, as Markdown and as a page."""

import json
from collections import Counter
from collections.abc import Collection
from functools import cache, lru_cache
from html import escape
from string import Template
from typing import Any, NamedTuple

from kernelwright.core.inputs import package_path, read_source
from kernelwright.core.tables import markdown_table
from kernelwright.cxx.conditions import ALWAYS, Condition
from kernelwright.scan.dtypes import sorted_dtypes
from kernelwright.scan.model import Inventory, Kernel, variant_of
from kernelwright.scan.support import ANY_DTYPE, Key, Support, builds_of, dtypes_of
from kernelwright.scan.views.selection import select_support

_SOMETIMES = "†"
_BACKEND_RANK = {"CPU": -2, "CUDA": -1, "GPU": -1, "Custom": 1}  # The rest lie between, by name.


class _Matrix(NamedTuple):
    backends: list[str]
    rows: dict[str, dict[str, Support]]  # By kernel, then by backend.


def _matrix(table: dict[Key, Support]) -> _Matrix:
    """The tree's main dialect comes first, and `__global__` functions last."""
    sizes = Counter(key.dialect for key in table)
    dialects = sorted(sizes, key=lambda dialect: (dialect == "cuda", -sizes[dialect], dialect))
    columns = sorted(
        {(key.dialect, key.backend) for key in table},
        key=lambda column: (dialects.index(column[0]), _BACKEND_RANK.get(column[1], 0), column[1]),
    )
    labels = {column: _label(*column, is_main=column[0] == dialects[0]) for column in columns}
    rows: dict[str, dict[str, Support]] = {}
    for key in sorted(table, key=lambda key: (dialects.index(key.dialect), key.name)):
        rows.setdefault(key.name, {})[labels[key.dialect, key.backend]] = table[key]
    return _Matrix(list(labels.values()), rows)


def _label(dialect: str, backend: str, *, is_main: bool) -> str:
    if is_main:
        return backend or dialect
    return "__global__" if dialect == "cuda" else f"{backend} ({dialect})".strip()


def inventory_markdown(inventory: Inventory, **filters: Collection[str]) -> str:
    """A table with a column for each backend. It holds no line numbers, so it changes only with support.

    `filters` are those of `select_kernels`. They choose rows and columns, and leave each cell whole.
    """
    matrix = _matrix(select_support(inventory, **filters))
    rows = [
        [name, *(_markdown_cell(row.get(each)) for each in matrix.backends)]
        for name, row in matrix.rows.items()
    ]
    text = markdown_table(["Kernel", *matrix.backends], rows)
    return f"{text}\n{_SOMETIMES} Only in some builds.\n" if _SOMETIMES in text else text


def _markdown_cell(support: Support | None) -> str:
    return _dtype_list(tuple(support.dtypes.items())) if support else ""


@lru_cache(maxsize=4096)
def _dtype_list(items: tuple[tuple[str, Condition], ...]) -> str:
    builds = dict(items)
    return ", ".join(
        ("yes" if dtype == ANY_DTYPE else dtype) + ("" if builds[dtype] is ALWAYS else _SOMETIMES)
        for dtype in sorted_dtypes(builds)
    )


def inventory_html(
    inventory: Inventory,
    *,
    title: str = "Kernel support",
    source_url: str = "",
    **filters: Collection[str],
) -> str:
    """One page that needs nothing else. `filters` are as for `inventory_markdown`.

    `source_url` links to the source: a template with `{file}` and `{line}`, or else the address of the
    root, to which `{file}#L{line}` is added. By default the page is taken to lie in the root.
    """
    link = source_url if "{file}" in source_url else (source_url or ".").rstrip("/") + "/{file}#L{line}"
    data = json.dumps(
        {"link": link, **_page_data(_matrix(select_support(inventory, **filters)))}, separators=(",", ":")
    )
    page, style, script = (
        read_source(package_path("scan", "views", "page", f"page.{kind}")).text
        for kind in ("html", "css", "js")
    )
    # Without `<`, nothing in the data can end the script that holds it.
    return Template(page).substitute(
        title=escape(title), style=style, script=script, data=data.replace("<", "\\u003c")
    )


def _page_data(matrix: _Matrix) -> dict[str, Any]:
    """Dtypes, backends and files are given once, and then by their position."""
    in_use: dict[str, set[str]] = {backend: set() for backend in matrix.backends}
    for row in matrix.rows.values():
        for backend, support in row.items():
            in_use[backend].update(support.dtypes)
    dtypes = {name: index for index, name in enumerate(sorted_dtypes(set().union(*in_use.values())))}
    backends = {name: index for index, name in enumerate(matrix.backends)}
    files: dict[str, int] = {}

    @cache  # Most kernels share a few lists.
    def numbers(names: tuple[str, ...]) -> list[int]:
        return sorted(map(dtypes.__getitem__, names))

    def site(kernel: Kernel) -> dict[str, Any]:
        return {
            "file": files.setdefault(kernel.file, len(files)),
            "line": kernel.line,
            "dtypes": numbers(dtypes_of(kernel)),
            "function": kernel.function,
            "variant": variant_of(kernel),
            "when": str(builds_of(kernel)),
        }

    def cell(backend: str, support: Support) -> dict[str, Any]:
        return {
            "backend": backends[backend],
            "typed": support.is_typed,
            "dtypes": numbers(tuple(support.dtypes)),
            "sometimes": [dtypes[name] for name, builds in support.dtypes.items() if builds is not ALWAYS],
            "sites": list(map(site, support.registrations)),
        }

    kernels = [
        {
            "name": name,
            "cells": [cell(backend, row[backend]) for backend in sorted(row, key=backends.__getitem__)],
        }
        for name, row in matrix.rows.items()
    ]
    return {
        "dtypes": list(dtypes),
        "untyped": dtypes.get(ANY_DTYPE),
        "backends": [
            {"name": name, "dtypes": sorted(map(dtypes.__getitem__, used))} for name, used in in_use.items()
        ],
        "files": list(files),
        "kernels": kernels,
    }
