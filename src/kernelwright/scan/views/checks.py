"""Faults that show in an inventory: in one registration, or between two."""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, closest, error, warning
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.core.tables import plural
from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition, any_of
from kernelwright.scan.dtypes import FLOATING, sorted_dtypes
from kernelwright.scan.frameworks.onnxruntime import table_entry
from kernelwright.scan.inventory import read_tree
from kernelwright.scan.model import Inventory, Kernel, Param, Signature, full_name, variant_of
from kernelwright.scan.support import (
    ANY_DTYPE,
    Backends,
    Key,
    Support,
    builds_of,
    dtypes_of,
    is_view,
    possible_builds,
    support_by_key,
    versions_of,
)
from kernelwright.scan.views.parameters import plain_type
from kernelwright.scan.views.python_schemas import names_defined_in_python

_Locate = Callable[[Kernel | Signature], Span]

_BACKWARD_SUFFIXES = ("_grad", "Grad", "_backward")
# The gradient of a function with a complex result is complex, whatever its input.
_COMPLEX_OF = {"float32": "complex64", "float64": "complex128"}
# PyTorch defines these namespaces' schemas itself; a library may add implementations.
_TORCH_NAMESPACES = ("aten", "c10d", "prims", "quantized", "_quantized")


class Checked(NamedTuple):
    """`findings` include what the scan itself reported."""

    findings: tuple[Diagnostic, ...]
    inventory: Inventory


def check_kernels(root: StrPath, **build: Any) -> Checked:
    """Scan `root` and apply every rule. `build` is as for `read_inventory`."""
    inventory, tree = read_tree(root, **build)
    findings = [
        *inventory.diagnostics,
        *duplicate_registrations(inventory, tree.span),
        *duplicate_schemas(inventory, tree.span),
        *differing_parameters(inventory, tree.span),
        *backward_gaps(inventory, tree.span),
        *missing_schemas(inventory, tree.span),
        *unlisted_kernels(inventory, tree.span),
    ]
    if not inventory.kernels and not inventory.records:
        findings.append(error("no-kernels", f"no kernel is found in `{inventory.root}`", None))
    findings.sort(key=lambda finding: finding.span[:3] if finding.span else ())
    return Checked(tuple(dict.fromkeys(findings)), inventory)


def _in_builds(builds: Condition, possible: Condition) -> str:
    return "" if possible.implies(builds) else f" when `{builds}`"


def _names(dtypes: Iterable[str]) -> str:
    return ", ".join(f"`{dtype}`" for dtype in sorted_dtypes(dtypes))


def duplicate_registrations(inventory: Inventory, locate: _Locate) -> Iterator[Diagnostic]:
    """Each registration is reported once, against the first that it collides with."""
    backends = Backends(inventory.kernels)
    earlier: dict[tuple[object, ...], list[Kernel]] = {}
    for kernel in inventory.kernels:
        # Functions of one name may be static or overloaded, and the linker reports the rest.
        if kernel.dialect == "cuda" or builds_of(kernel) is NEVER:
            continue
        told_apart = [str(kernel.facts.get(fact, "")) for fact in ("label", "priority", "attributes")]
        keys = [
            (kernel.dialect, full_name(kernel), each, kernel.layout, *told_apart)
            for each in backends.of(kernel)
        ]
        collisions = (
            _collision(other, kernel, key[2], locate) for key in keys for other in earlier.get(key, ())
        )
        if fault := next(filter(None, collisions), None):
            yield fault
            continue
        for key in keys:
            earlier.setdefault(key, []).append(kernel)


def _collision(first: Kernel, second: Kernel, backend: str, locate: _Locate) -> Diagnostic | None:
    shared = set(dtypes_of(first)).intersection(dtypes_of(second))
    if not shared or not _opsets_meet(first, second) or not _constraints_meet(first, second):
        return None
    builds, possible = builds_of(first) & builds_of(second), possible_builds(first.dialect, backend)
    if not builds.overlaps(possible):
        return None
    message = f"`{full_name(second)}` is registered twice" + (f" on {backend}" if backend else "")
    message += "" if ANY_DTYPE in shared else f" for {_names(shared)}"
    fault = error("duplicate-registration", message + _in_builds(builds, possible), locate(second))
    return fault.with_note("the other registration", locate(first))


def _opsets_meet(first: Kernel, second: Kernel) -> bool:
    ours, theirs = versions_of(first), versions_of(second)
    return ours.start in theirs or theirs.start in ours


def _constraints_meet(first: Kernel, second: Kernel) -> bool:
    ours, theirs = (kernel.facts.get("constraints", {}) for kernel in (first, second))
    return all(not set(types).isdisjoint(theirs[name]) for name, types in ours.items() if name in theirs)


def duplicate_schemas(inventory: Inventory, locate: _Locate) -> Iterator[Diagnostic]:
    earlier: dict[tuple[str, str], list[Kernel]] = {}
    for schema in inventory.records:
        if schema.role == "schema":
            others = earlier.setdefault((schema.dialect, schema.name), [])
            if first := next((each for each in others if each.condition.overlaps(schema.condition)), None):
                builds = _in_builds(first.condition & schema.condition, ALWAYS)
                message = f"the schema of `{schema.name}` is defined twice{builds}"
                yield error("duplicate-registration", message, locate(schema)).with_note(
                    "the other", locate(first)
                )
            else:
                others.append(schema)


def differing_parameters(inventory: Inventory, locate: _Locate) -> Iterator[Diagnostic]:
    """Paddle passes the same arguments to whichever backend it selects, through a cast function pointer."""
    declared = [
        (k, k.signature.param_text) for k in inventory.kernels if k.dialect == "paddle" and k.signature
    ]
    # Nearly always all backends share one declaration, which then need not be parsed.
    texts = {kernel.name: text for kernel, text in declared}
    differing = {kernel.name for kernel, text in declared if text != texts[kernel.name]}
    functions: dict[str, dict[tuple[str, ...], list[Kernel]]] = {}
    for kernel, _ in declared:
        if kernel.name in differing and kernel.params:
            types = tuple(map(_argument_type, kernel.params[1:]))
            functions.setdefault(kernel.name, {}).setdefault(types, []).append(kernel)
    for name, by_types in functions.items():
        # What most backends take is most likely what the caller passes.
        ranked = sorted(by_types.items(), key=lambda item: -len({kernel.backend for kernel in item[1]}))
        (usual, first), *others = [(types, kernels[0]) for types, kernels in ranked]
        for types, kernel in others:
            assert first.signature
            assert kernel.signature
            if kernel.backend == first.backend and not kernel.condition.overlaps(first.condition):
                continue
            if len(types) != len(usual):
                ours, theirs = plural(len(types) + 1, "parameter"), str(len(usual) + 1)
            else:
                index = next(i for i, kind in enumerate(types) if kind != usual[i]) + 1
                ours, theirs = (
                    f"`{k.type} {k.name}`"
                    for k in (kernel.signature.params[index], first.signature.params[index])
                )
            message = f"`{name}` takes {ours} on {_target(kernel)}, but {theirs} on {_target(first)}"
            fault = warning("backends-differ", message, locate(kernel))
            fault = fault.with_note(f"declared here for {_target(kernel)}", locate(kernel.signature))
            fault = fault.with_note(f"and here for {_target(first)}", locate(first.signature))
            yield fault.with_note("which is registered here", locate(first))


@lru_cache(maxsize=4096)
def _argument_type(param: Param) -> str:
    return plain_type(re.sub(r"\bconst\b|&", "", param.type))


def _target(kernel: Kernel) -> str:
    layout = variant_of(kernel)
    return f"{kernel.backend} ({layout})" if layout and layout != kernel.backend.upper() else kernel.backend


def backward_gaps(inventory: Inventory, locate: _Locate) -> Iterator[Diagnostic]:
    """Paddle's kernels for views take every dtype, and would hide what the ordinary ones lack."""
    backends = Backends(inventory.kernels)
    for views in (False, True):
        kernels = [kernel for kernel in inventory.kernels if is_view(kernel) == views]
        yield from _backward_gaps(support_by_key(kernels, backends), locate)


def _backward_gaps(table: dict[Key, Support], locate: _Locate) -> Iterator[Diagnostic]:
    for key, backward in table.items():
        if not (key.name.endswith(_BACKWARD_SUFFIXES) and backward.is_typed):
            continue
        name = key.name.removesuffix(next(filter(key.name.endswith, _BACKWARD_SUFFIXES)))
        forward = table.get(Key(key.dialect, name, key.backend))
        if forward is None or forward.dtypes == backward.dtypes:
            continue
        possible, exists = possible_builds(key.dialect, key.backend), any_of(backward.dtypes.values())
        takes_complex = FLOATING.isdisjoint(backward.dtypes)
        gaps: dict[Condition, list[str]] = {}
        for dtype in sorted_dtypes(FLOATING.intersection(forward.dtypes)):
            covered = backward.dtypes.get(_COMPLEX_OF.get(dtype, dtype) if takes_complex else dtype, NEVER)
            if (builds := forward.dtypes[dtype] & exists & ~covered).overlaps(possible):
                gaps.setdefault(builds, []).append(dtype)
        for builds, dtypes in gaps.items():
            lacking = next(k for k in backward.registrations if builds_of(k).overlaps(builds & possible))
            having = next(
                k
                for k in forward.registrations
                if dtypes[0] in dtypes_of(k) and builds_of(k).overlaps(builds)
            )
            message = f"`{key.name}` lacks {_names(dtypes)} on {key.backend}{_in_builds(builds, possible)}"
            yield warning("backward-lacks-dtype", message, locate(lacking)).with_note(
                f"`{name}` has it", locate(having)
            )


def missing_schemas(inventory: Inventory, locate: _Locate) -> Iterator[Diagnostic]:
    """Only where the tree defines the neighbouring schemas: others belong to the framework, or elsewhere."""
    schemas: dict[tuple[str, str], Condition] = {}
    for record in inventory.records:
        if record.role == "schema":
            key = record.dialect, record.name
            schemas[key] = schemas.get(key, NEVER) | record.condition
    owned = {(dialect, _family(name)) for dialect, name in schemas}
    suspects = [
        kernel
        for kernel in inventory.kernels
        if (kernel.dialect, _family(kernel.name)) in owned
        and _family(kernel.name) not in ("", *_TORCH_NAMESPACES)
        and not kernel.condition.overlaps(schemas.get((kernel.dialect, kernel.name), NEVER))
    ]
    in_python = names_defined_in_python(inventory.root) if suspects else set()
    unread = [record for record in inventory.records if record.role == "unread-schema"]
    for kernel in suspects:
        if not in_python.isdisjoint([kernel.name, kernel.name.rpartition("::")[2]]):
            continue
        message = f"`{kernel.name}` is implemented on {kernel.backend}, but has no schema"
        fault = warning("missing-schema", message, locate(kernel))
        candidates = [record for record in unread if fnmatchcase(kernel.name, record.name)]
        # A name that shares only its namespace with an unread schema is not accounted for by it.
        if not all(record.name.endswith("::*") for record in candidates):
            continue
        namespace = kernel.name[: len(_family(kernel.name))]
        neighbours = [name.removeprefix(namespace) for _, name in schemas if name.startswith(namespace)]
        if meant := closest(kernel.name.removeprefix(namespace), neighbours):
            yield fault.with_help(f"did you mean `{namespace}{meant}`?")
        elif candidates:
            yield fault._replace(severity="note").with_note("unless this defines it", locate(candidates[0]))
        else:
            yield fault


def _family(name: str) -> str:
    """PyTorch's namespace, or the prefix before the `>` in the name of a TensorFlow extension's op."""
    return name.replace(">", "::").rpartition("::")[0]


def unlisted_kernels(inventory: Inventory, locate: _Locate) -> Iterator[Diagnostic]:
    for kernel in inventory.kernels:
        if kernel.facts.get("listed") is False:
            details = ", ".join([variant_of(kernel), *kernel.facts["type_tags"]])
            message = f"`{full_name(kernel)}` ({details}) is defined for {kernel.backend}, but not listed"
            yield warning("unlisted-kernel", message, locate(kernel)).with_help(
                f"add `{table_entry(kernel)}` to the provider's table"
            )
