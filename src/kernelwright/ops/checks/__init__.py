"""The faults that the YAML shows alone. Each message names its operator."""

from collections.abc import Iterable

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic
from kernelwright.core.inputs import StrPath
from kernelwright.ops.catalog import Catalog, as_catalog
from kernelwright.ops.checks.backward import backward_faults
from kernelwright.ops.checks.compat import compat_faults
from kernelwright.ops.checks.definitions import definition_faults, duplicate_operators


def check(schemas: StrPath | Catalog) -> list[Diagnostic]:
    """Every finding on a folder of operator YAML, in the order of files and lines."""
    catalog = as_catalog(schemas)
    with CollectorPaused():
        found = [*catalog.diagnostics, *duplicate_operators(catalog), *compat_faults(catalog)]
        for operator in catalog.operators:
            found += definition_faults(operator)
            found += backward_faults(operator, catalog)
    return in_source_order(found)


def in_source_order(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Each finding once, by file and line."""
    return sorted(dict.fromkeys(found), key=lambda finding: finding.span or ())
