"""The table of Paddle's kernel signatures, as its `get_kernel_signatures.py` lays it out."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.core.tables import csv_table
from kernelwright.dialects.scan import paddle
from kernelwright.scan.inventory import read_inventory
from kernelwright.scan.model import Kernel
from kernelwright.scan.profiles import Profile


class SignatureTable(NamedTuple):
    """One kernel for each name in each scope, in the table's order."""

    rows: tuple[Kernel, ...]
    diagnostics: tuple[Diagnostic, ...]

    def csv(self) -> str:
        cells = ((row.name, row.signature.text if row.signature else "") for row in self.rows)
        return csv_table(("kernel_name", "kernel_signature"), cells)


def read_signatures(
    root: StrPath,
    *,
    exclude: Iterable[str] = (),
    profile: Profile | StrPath | None = None,
    define: Iterable[str] = (),
    include: Iterable[StrPath] = (),
    jobs: int | None = 1,
    cache: bool = True,
) -> SignatureTable:
    """The signatures in a Paddle checkout or kernels folder, less the kernels named in `exclude`.

    The other arguments are those of `read_inventory`, but one process is the default, since a build
    runs this beside other jobs. Raises `InputError` if there is no kernel.
    """
    folder = os.path.join(root, paddle.KERNELS_FOLDER)
    folder = folder if os.path.isdir(folder) else os.fspath(root)
    inventory = read_inventory(
        folder, profile=profile, define=define, include=include, dialects=["paddle"], jobs=jobs, cache=cache
    )
    if not inventory.kernels:
        fault = error("no-kernels", "no Paddle kernel is registered here", Span(folder, line=0))
        raise InputError(*inventory.diagnostics, fault)
    excluded = dict.fromkeys(exclude)
    chosen: dict[tuple[int, str], Kernel] = {}
    for kernel in sorted(inventory.kernels, key=_preference):
        listed = kernel.scope in paddle.SIGNATURE_SCOPES and kernel.name not in excluded
        if listed and kernel.facts["macro"] not in paddle.CLASS_MACROS:
            chosen.setdefault((paddle.SIGNATURE_SCOPES.index(kernel.scope), kernel.name), kernel)
    rows = tuple(chosen[key] for key in sorted(chosen))
    names = {kernel.name for kernel in inventory.kernels}
    unknown = [
        warning("unknown-kernel", f"there is no kernel `{name}` to exclude", None).suggest(name, names)
        for name in excluded
        if name not in names
    ]
    return SignatureTable(rows, (*_about(rows, inventory.diagnostics), *unknown))


def _preference(kernel: Kernel) -> tuple[bool, int]:
    order = paddle.BACKEND_PREFERENCE
    return kernel.signature is None, order.index(kernel.backend) if kernel.backend in order else len(order)


def _about(rows: Iterable[Kernel], diagnostics: Iterable[Diagnostic]) -> Iterable[Diagnostic]:
    """Leave out the warnings about what the table does not show."""
    empty = [row for row in rows if row.signature is None]
    for fault in diagnostics:
        if fault.code == "no-declaration" and (span := fault.span):
            if any(row.line == span.line and span.file.endswith(row.file) for row in empty):
                yield fault
        elif fault.code != "unknown-dtype":
            yield fault
