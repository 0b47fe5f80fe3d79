"""The kernel by backend by dtype matrix, as Markdown and as a page."""

import json
from collections import Counter
from collections.abc import Collection
from html import escape
from string import Template
from typing import Any, NamedTuple

from kernelwright.core.inputs import package_path, read_source
from kernelwright.core.tables import markdown_table
from kernelwright.cxx.conditions import ALWAYS
from kernelwright.scan.model import Inventory, Kernel
from kernelwright.scan.support import (
    ANY_DTYPE,
    Support,
    builds_of,
    dtypes_of,
    sorted_dtypes,
    support_by_key,
    variant_of,
)

_SOMETIMES = "†"


class _Matrix(NamedTuple):
    backends: list[str]
    rows: dict[str, dict[str, Support]]  # By kernel, then by backend.


def _matrix(inventory: Inventory, only: Collection[str]) -> _Matrix:
    table = support_by_key(inventory.kernels)
    wanted = {backend.lower() for backend in only}
    # A registration for every backend must not bring back the columns that a filter left out.
    keys = [key for key in table if not wanted or key.backend.lower() in wanted] or list(table)
    columns = list(dict.fromkeys((key.dialect, key.backend) for key in keys))
    uses = Counter(backend for _, backend in columns)
    dialects = list(dict.fromkeys(dialect for dialect, _ in columns))
    columns.sort(
        key=lambda column: (dialects.index(column[0]), column[1] != "CPU", _is_custom(column[1]), column[1])
    )
    labels = {
        (dialect, backend): backend
        if backend and uses[backend] == 1
        else _label(dialect, backend, dialects[0])
        for dialect, backend in columns
    }
    rows: dict[str, dict[str, Support]] = {}
    for key in sorted(keys, key=lambda key: (dialects.index(key.dialect), key.name)):
        rows.setdefault(key.name, {})[labels[key.dialect, key.backend]] = table[key]
    return _Matrix(list(labels.values()), rows)


def _is_custom(backend: str) -> bool:
    return backend == "Custom"


def _label(dialect: str, backend: str, first_dialect: str) -> str:
    if dialect == first_dialect:
        return backend or dialect
    return "__global__" if dialect == "cuda" else f"{backend} ({dialect})".strip()


def inventory_markdown(inventory: Inventory, *, backend: Collection[str] = ()) -> str:
    """A table with a column for each backend. It holds no line numbers, so it changes only with support."""
    matrix = _matrix(inventory, backend)
    rows = [
        [name, *(_markdown_cell(row.get(each)) for each in matrix.backends)]
        for name, row in matrix.rows.items()
    ]
    text = markdown_table(["Kernel", *matrix.backends], rows)
    return f"{text}\n{_SOMETIMES} Only in some builds.\n" if _SOMETIMES in text else text


def _markdown_cell(support: Support | None) -> str:
    if support is None:
        return ""
    return ", ".join(
        ("yes" if dtype == ANY_DTYPE else dtype) + ("" if support.dtypes[dtype] is ALWAYS else _SOMETIMES)
        for dtype in sorted_dtypes(support.dtypes)
    )


def inventory_html(
    inventory: Inventory,
    *,
    title: str = "Kernel support",
    source_url: str = "",
    backend: Collection[str] = (),
) -> str:
    """One page that needs nothing else.

    `source_url` links to the source: a template with `{file}` and `{line}`, or else the address of the
    root, to which `{file}#L{line}` is added. By default the page is taken to lie in the root.
    """
    link = source_url if "{file}" in source_url else (source_url or ".").rstrip("/") + "/{file}#L{line}"
    data = json.dumps({"link": link, **_page_data(_matrix(inventory, backend))}, separators=(",", ":"))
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

    def site(kernel: Kernel) -> dict[str, Any]:
        texts = {"function": kernel.function, "variant": variant_of(kernel), "when": str(builds_of(kernel))}
        return {
            "file": files.setdefault(kernel.file, len(files)),
            "line": kernel.line,
            "dtypes": sorted(dtypes[name] for name in dtypes_of(kernel)),
            **{key: text for key, text in texts.items() if text},
        }

    def cell(backend: str, support: Support) -> dict[str, Any]:
        return {
            "backend": backends[backend],
            "typed": support.is_typed,
            "always": [dtypes[name] for name, builds in support.dtypes.items() if builds is ALWAYS],
            "sometimes": [dtypes[name] for name, builds in support.dtypes.items() if builds is not ALWAYS],
            "sites": [site(kernel) for kernel in support.registrations],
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
