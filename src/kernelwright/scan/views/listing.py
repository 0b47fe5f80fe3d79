"""An inventory as a table with one row for each registration."""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

from kernelwright.core.tables import csv_table, text_table
from kernelwright.scan.dtypes import sorted_dtypes
from kernelwright.scan.model import Inventory, Kernel, full_name, variant_of

_FUNCTION = Kernel._fields.index("function")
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
    # One line of source may register a kernel once for each dtype.
    merged: dict[tuple[object, str], Kernel] = {}
    for kernel in inventory.kernels:
        key = kernel[:_FUNCTION], detail(kernel)
        if (earlier := merged.setdefault(key, kernel)) is not kernel:
            merged[key] = earlier._replace(dtypes=tuple({*earlier.dtypes, *kernel.dtypes}))
    rows = [(full_name(k), k.backend, variant, k) for (_, variant), k in merged.items()]
    if not rows:
        return ""
    for column in (1, 0):  # Twice as fast as one sort by pairs.
        rows.sort(key=itemgetter(column))
    names, backends, variants, kernels = zip(*rows, strict=True)
    dialects = [kernel.dialect for kernel in kernels]
    columns: dict[str, Sequence[str]] = {
        "kernel": names,
        "dialect": dialects if len(set(dialects)) > 1 else (),
        "backend": backends,
        "variant": variants,
        "place": [f"{kernel.file}:{kernel.line}" for kernel in kernels],
        # In one last column, so that a few long lists do not widen every line.
        "dtypes and condition": [_dtypes_and_condition(kernel.dtypes, kernel.when) for kernel in kernels],
    }
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    return text_table(list(shown), zip(*shown.values(), strict=True))


@lru_cache(maxsize=4096)
def _dtypes_and_condition(dtypes: tuple[str, ...], when: str) -> str:
    return "  ".join(filter(None, [" ".join(sorted_dtypes(dtypes)), when and f"#if {when}"]))


def detail(kernel: Kernel) -> str:
    """The kernel's variant, and whether it is out of reach."""
    return variant_of(kernel) + (", not listed" if kernel.facts.get("listed") is False else "")
