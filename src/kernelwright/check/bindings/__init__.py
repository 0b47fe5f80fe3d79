"""The schemas of PyTorch and Paddle extensions against the functions bound to them, with no build."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from kernelwright.check.bindings.ledger import Ledger
from kernelwright.check.bindings.paddle import CustomOperators, check_custom_operator
from kernelwright.check.bindings.pytorch import BoundFunctions, TorchChecker
from kernelwright.check.places import scan_gaps
from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, InputError, error, note
from kernelwright.core.inputs import StrPath, decode, read_bytes
from kernelwright.core.source import Span
from kernelwright.ops.pytorch.fakes import Fake, may_register_fakes, read_fakes
from kernelwright.scan.files import list_sources
from kernelwright.scan.inventory import read_inventory

MAX_PYTHON_BYTES = 16 << 20


class BindingReport(NamedTuple):
    diagnostics: tuple[Diagnostic, ...]
    checked: int  # Operators whose every function and fake was compared in full.
    unchecked: int


def check_bindings(root: StrPath, **build: Any) -> BindingReport:
    """Check the extension in a folder, or in one C++ file.

    `build` is as for `scan.read_inventory`: `profile`, `define`, `include`, `jobs` and `cache`.
    """
    with CollectorPaused():
        inventory = read_inventory(root, dialects=[BoundFunctions(), CustomOperators()], **build)
        ledger = Ledger(inventory.root)
        ledger.findings += scan_gaps(inventory.diagnostics)
        torch = TorchChecker(inventory.records, ledger)
        for kernel in inventory.kernels:
            if kernel.dialect == CustomOperators.name:
                check_custom_operator(kernel, ledger)
            else:
                torch.check_function(kernel)
        for file, fake in _fakes(inventory.root, ledger):
            torch.check_fake(fake, file)
        torch.finish()
    if not ledger.compared and not ledger.doubted and not ledger.findings:
        message = f"`{inventory.root}` has no `TORCH_LIBRARY` or `PD_BUILD_OP` operator"
        raise InputError(error("no-kernels", message, Span(inventory.root, line=0)))
    return BindingReport(
        ledger.distinct_findings(), len(ledger.compared - ledger.doubted), len(ledger.doubted)
    )


def _fakes(root: str, ledger: Ledger) -> Iterator[tuple[str, Fake]]:
    for file in list_sources(root, (".py",))[0] if os.path.isdir(root) else ():
        path = ledger.places.shown(file)
        try:
            data = read_bytes(path, limit=MAX_PYTHON_BYTES) if os.path.isfile(path) else b""
            if may_register_fakes(data):
                yield from ((file, fake) for fake in read_fakes(decode(path, data)))
        except InputError as failure:
            # It may be a template, or written for a later Python than this one.
            ledger.findings += [
                note(
                    "unchecked-file", f"the fake functions here are not checked: {fault.message}", fault.span
                )
                for fault in failure.diagnostics
            ]
