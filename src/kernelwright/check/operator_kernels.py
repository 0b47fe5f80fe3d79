"""Paddle's operator definitions against the kernels that a tree registers.

The generated API casts a kernel to the signature that the YAML implies, so no compiler compares them.
"""

import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from kernelwright.check.kernel_definitions import read_kernels
from kernelwright.check.places import Places, scan_gaps
from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, error, note
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.cxx.signatures import Param
from kernelwright.dialects.ops import paddle
from kernelwright.dialects.scan.paddle import KERNELS_FOLDER
from kernelwright.ops.catalog import Catalog, as_catalog
from kernelwright.ops.checks import in_source_order
from kernelwright.ops.model import KernelCall, Operator
from kernelwright.ops.parameters import Comparison, Wording
from kernelwright.ops.signatures import compare_kernel
from kernelwright.scan.inventory import read_inventory
from kernelwright.scan.model import Kernel


class KernelReport(NamedTuple):
    """The counts are of the definitions that name a kernel."""

    diagnostics: tuple[Diagnostic, ...]
    checked: int  # Each of its kernels was compared in full, or is known to be missing.
    unchecked: int
    elsewhere: int  # In a plugin or in one build: the definitions that have no kernel there.


def check_kernels(schemas: StrPath | Catalog, kernels: StrPath, **build: Any) -> KernelReport:
    """Compare each definition with each backend's function. `ops.check` has the YAML's own faults.

    `build` is as for `scan.read_inventory`: `profile`, `define`, `include`, `jobs` and `cache`.
    """
    with CollectorPaused():
        catalog = as_catalog(schemas)
        checker = _Checker(catalog, kernels, build)
        outcomes = [checker.check(operator) for operator in catalog.operators if operator.kernels]
    counts = (outcomes.count(outcome) for outcome in ("checked", "unchecked", "elsewhere"))
    return KernelReport(tuple(in_source_order(checker.findings)), *counts)


def add_registrations(descriptions: list[dict[str, Any]], kernels: StrPath, **build: Any) -> list[Diagnostic]:
    """Give each kernel in `ops.describe`'s result its `registrations`. Returns what may hide others."""
    inventory = read_kernels(kernels, **build)
    places = Places(inventory.root)
    by_name = _by_name(inventory.kernels)
    for kernel in (each for described in descriptions for each in described["kernels"]):
        kernel["registrations"] = [
            {
                "backend": found.backend,
                "layout": found.layout,
                "function": found.function,
                "dtypes": list(found.dtypes),
                "params": found.params and [{"name": item.name, "type": item.type} for item in found.params],
                "when": found.when,
                "file": places.shown(found.file),
                "line": found.line,
            }
            for found in by_name.get(kernel["name"], ())
        ]
    return scan_gaps(inventory.diagnostics)


def _by_name(kernels: Iterable[Kernel]) -> dict[str, list[Kernel]]:
    """At run time the registry is one flat map, whatever a kernel's scope."""
    by_name: dict[str, list[Kernel]] = {}
    for kernel in kernels:
        by_name.setdefault(kernel.name, []).append(kernel)
    return by_name


def _by_params(kernels: Iterable[Kernel]) -> Iterable[list[Kernel]]:
    """Backends whose functions take the same after their context share their findings."""
    groups: dict[tuple[Param, ...], list[Kernel]] = {}
    for kernel in kernels:
        if kernel.signature:
            groups.setdefault(kernel.signature.params[1:], []).append(kernel)
    return groups.values()


def _old_style_kernels(kernels_folder: str, build: dict[str, Any]) -> set[str]:
    """The names that a checkout registers outside its kernels folder."""
    checkout, is_checkout, below = os.path.abspath(kernels_folder).rpartition(KERNELS_FOLDER)
    folder = os.path.join(checkout, paddle.OLD_OPERATORS_FOLDER)
    if not is_checkout or below or not os.path.isdir(folder):
        return set()
    return {kernel.name for kernel in read_inventory(folder, dialects=["paddle"], **build).kernels}


class _Checker:
    def __init__(self, catalog: Catalog, root: StrPath, build: dict[str, Any]) -> None:
        inventory = read_kernels(root, **build)
        self.kernels = _by_name(inventory.kernels)
        self.declarations = _by_name(inventory.records)
        self.uncalled = self.kernels.keys() - {
            call.name for each in catalog.operators for call in each.kernels
        }
        self.old_style = _old_style_kernels(inventory.root, build)
        self.places = Places(inventory.root)
        self.findings = scan_gaps(inventory.diagnostics)
        self.has_gaps = bool(self.findings)
        is_plugin = all(kernel.facts["macro"] in paddle.OUTSIDE_MACROS for kernel in inventory.kernels)
        self.is_partial = is_plugin or bool(build.get("profile") or build.get("define"))

    def check(self, operator: Operator) -> Literal["checked", "unchecked", "elsewhere"]:
        """Adds the operator's findings."""
        whole = [self._compare_all(operator, call) for call in operator.kernels if call.name in self.kernels]
        missing = [call.name for call in operator.kernels if call.name not in self.kernels]
        if self.is_partial and not whole:
            return "elsewhere"
        if missing and not self.is_partial:
            self.findings.append(self._unregistered(operator, missing))
            whole.append(self.findings[-1].severity != "note")
        return "checked" if all(whole) else "unchecked"

    def _unregistered(self, operator: Operator, names: list[str]) -> Diagnostic:
        span = operator.span_in("kernel.func", names[0])
        if self.old_style.issuperset(names):
            reason = f"its kernel is in {paddle.OLD_OPERATORS_FOLDER}"
            return note("unchecked-operator", f"`{operator.name}` is not checked: {reason}", span)
        listed = " or ".join(f"`{name}`" for name in names if name not in self.old_style)
        fault = error("unregistered-kernel", f"no kernel {listed} is registered for `{operator.name}`", span)
        if self.has_gaps or operator.role.variant not in paddle.EAGER_VARIANTS:
            return fault._replace(severity="note").with_help("it may be registered where the scan cannot see")
        if "composite" in operator.texts:
            return fault._replace(severity="warning").with_help("only its composite rule can run")
        return fault.suggest(names[0], [name for name in self.uncalled if name[:5] == names[0][:5]])

    def _compare_all(self, operator: Operator, call: KernelCall) -> bool:
        """Whether every backend could be compared in full."""
        doubts = [(kernel, "shows no function") for kernel in self.kernels[call.name] if not kernel.signature]
        for kernels in _by_params(self.kernels[call.name]):
            backends = "/".join(dict.fromkeys(kernel.backend for kernel in kernels))
            findings, unknown = self._compare(operator, call, kernels, f"the {backends} kernel `{call.name}`")
            self.findings += findings
            doubts += [(kernels[0], f"takes `{kind}`, which cannot be judged") for kind in unknown[:1]]
        for kernels in _by_params(self.declarations.get(call.name, ())):
            for finding in self._compare(operator, call, kernels, f"the header of `{call.name}`").findings:
                if finding.code == "argument-order" and finding.severity == "warning":
                    self.findings.append(finding.with_help("the header misleads whoever calls it from C++"))
        for kernel, reason in doubts:
            message = f"`{operator.name}` is not checked in full: its {kernel.backend} kernel {reason}"
            fault = note("unchecked-operator", message, operator.span_in("kernel.func", call.name))
            self.findings.append(fault.with_note("registered here", self.places.span(kernel)))
        return not doubts

    def _compare(self, operator: Operator, call: KernelCall, kernels: list[Kernel], code: str) -> Comparison:
        def span_of(name: str) -> Span:
            key = "kernel.func" if not name else "args" if name in operator.kernel_params else "output"
            return operator.span_in(key, name or call.name)

        signatures = list(dict.fromkeys(kernel.signature for kernel in kernels if kernel.signature))
        wording = Wording(f"`{operator.name}`", "its definition", code)
        findings, unknown = compare_kernel(operator, call, signatures[0].params[1:], wording, span_of)
        if findings and operator.role.variant not in paddle.EAGER_VARIANTS:
            advice = f"a {operator.role.variant} definition may be mapped to its kernel by hand"
            findings = [finding._replace(severity="note", help=advice) for finding in findings]
        for signature in signatures if findings else ():
            place = self.places.span(signature)
            findings = [finding.with_note(f"`{signature.name}` is here", place) for finding in findings]
        return Comparison(findings, unknown)
