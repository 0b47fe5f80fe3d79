"""An inventory with one row for each registration."""

from typing import Any

from kernelwright.core.tables import csv_table, json_text, text_table
from kernelwright.scan.model import Inventory, Kernel

_CSV_COLUMNS = (
    "dialect",
    "scope",
    "name",
    "backend",
    "layout",
    "variant",
    "function",
    "dtypes",
    "when",
    "file",
    "line",
)


def inventory_json(inventory: Inventory) -> str:
    """`kernels`, each with its dialect's facts as further keys, and the `schemas` that the tree defines."""
    schemas = [
        {key: getattr(record, key) for key in ("dialect", "name", "when", "file", "line")}
        | {"schema": record.facts.get("schema")}
        for record in inventory.records
        if record.role == "schema"
    ]
    return json_text({"kernels": [kernel_json(kernel) for kernel in inventory.kernels], "schemas": schemas})


def kernel_json(kernel: Kernel) -> dict[str, Any]:
    signature = kernel.signature
    return {
        "dialect": kernel.dialect,
        "scope": kernel.scope,
        "name": kernel.name,
        "backend": kernel.backend,
        "layout": kernel.layout,
        "function": kernel.function,
        "dtypes": kernel.dtypes,
        "params": signature and [{"name": name, "type": kind} for name, kind, _ in signature.params],
        "when": kernel.when,
        "file": kernel.file,
        "line": kernel.line,
        **kernel.facts,
    }


def inventory_csv(inventory: Inventory) -> str:
    rows = [
        (
            *(k.dialect, k.scope, k.name, k.backend, k.layout, detail(k), k.function),
            " ".join(k.dtypes),
            k.when,
            k.file,
            k.line,
        )
        for k in inventory.kernels
    ]
    return csv_table(_CSV_COLUMNS, rows)


def inventory_table(inventory: Inventory) -> str:
    """For a terminal: by name, and without the columns that would say nothing."""
    from kernelwright.scan.support import full_name, sorted_dtypes

    # One line of source may register a kernel once for each dtype.
    merged: dict[object, Kernel] = {}
    for kernel in inventory.kernels:
        key = kernel[: Kernel._fields.index("function")], detail(kernel)
        earlier = merged.get(key)
        merged[key] = earlier._replace(dtypes=tuple({*earlier.dtypes, *kernel.dtypes})) if earlier else kernel
    kernels = sorted(merged.values(), key=lambda kernel: (full_name(kernel), kernel.backend))
    several = len({kernel.dialect for kernel in kernels}) > 1
    columns = {
        "kernel": [full_name(kernel) for kernel in kernels],
        "dialect": [kernel.dialect if several else "" for kernel in kernels],
        "backend": [kernel.backend for kernel in kernels],
        "variant": [detail(kernel) for kernel in kernels],
        "place": [f"{kernel.file}:{kernel.line}" for kernel in kernels],
        # In one last column, so that a few long lists do not widen every line.
        "dtypes and condition": [
            "  ".join(filter(None, [" ".join(sorted_dtypes(k.dtypes)), k.when and f"#if {k.when}"]))
            for k in kernels
        ],
    }
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    return text_table(list(shown), zip(*shown.values(), strict=True)) if kernels else ""


def detail(kernel: Kernel) -> str:
    """The kernel's variant, and whether it is out of reach."""
    from kernelwright.scan.support import variant_of

    return variant_of(kernel) + (", not listed" if kernel.facts.get("listed") is False else "")
