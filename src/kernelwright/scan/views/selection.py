"""Choosing kernels by name, backend, and the dtypes that they have or lack."""

import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import translate
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, UsageError, did_you_mean, warning
from kernelwright.scan.dtypes import ORDER, canonical_dtype
from kernelwright.scan.model import Inventory, Kernel, full_name
from kernelwright.scan.support import Backends, Key, Support, dtypes_of, support_by_key

_SHORT_DTYPES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"}


class Filters(NamedTuple):
    """A kernel must match one of the globs in `name`, and be on one of `backend`.

    It must have each of `dtype` there, and none of `without`. All its registrations on that backend
    count together, and one that names no dtypes passes neither test.
    """

    name: Collection[str] = ()
    backend: Collection[str] = ()
    dtype: Collection[str] = ()
    without: Collection[str] = ()


def _filters(inventory: Inventory, backends: Backends, given: Mapping[str, Collection[str]]) -> Filters:
    """With the inventory's own spellings."""
    name, backend, dtype, without = ([each] if isinstance(each, str) else each for each in Filters(**given))
    known = {each for kernel in inventory.kernels for each in (kernel.backend, *backends.of(kernel))}
    chosen = {each for text in backend for each in known_backends(text, known)} or known
    wanted, unwanted = ({known_dtype(text, inventory.kernels) for text in each} for each in (dtype, without))
    return Filters(name, chosen, wanted, unwanted)


def select_support(inventory: Inventory, **given: Collection[str]) -> dict[Key, Support]:
    """What each kernel that passes the `Filters` has on each backend that does."""
    backends = Backends(inventory.kernels)
    name, backend, dtype, without = _filters(inventory, backends, given)
    table = support_by_key(named(inventory.kernels, name) if name else inventory.kernels, backends)
    return {
        key: support
        for key, support in table.items()
        if (key.backend in backend or any(kernel.backend in backend for kernel in support.registrations))
        and (support.is_typed or not (dtype or without))
        and all(each in support.dtypes for each in dtype)
        and support.dtypes.keys().isdisjoint(without)
    }


def select_kernels(inventory: Inventory, **given: Collection[str]) -> Inventory:
    """The registrations that pass the filters `name`, `backend`, `dtype` and `without`: see `Filters`."""
    backends = Backends(inventory.kernels)
    name, backend, dtype, without = _filters(inventory, backends, given)
    kernels = [
        kernel
        for kernel in (named(inventory.kernels, name) if name else inventory.kernels)
        if any(each in backend for each in (kernel.backend, *backends.of(kernel)))
        and (not dtype or any(each in dtype for each in dtypes_of(kernel)))
    ]
    if dtype or without:
        passing = {
            id(each)
            for support in select_support(inventory, **given).values()
            for each in support.registrations
        }
        kernels = [kernel for kernel in kernels if id(kernel) in passing]
    unmatched = unmatched_names(inventory, name)
    records = tuple(named(inventory.records, name)) if name else inventory.records
    return inventory._replace(
        kernels=tuple(kernels), records=records, diagnostics=(*inventory.diagnostics, *unmatched)
    )


def unmatched_names(inventory: Inventory, patterns: Iterable[str]) -> list[Diagnostic]:
    return [
        warning("unknown-kernel", f"no kernel matches `{pattern}`", None).with_help(
            similar_kernel(pattern, inventory)
        )
        for pattern in patterns
        if not named(inventory.kernels, pattern)
    ]


def similar_kernel(name: str, inventory: Inventory) -> str | None:
    """A "did you mean". A registered kernel comes before the `__global__` function that is named after it."""
    registered = [kernel for kernel in inventory.kernels if kernel.dialect != "cuda"]
    hints = (
        did_you_mean(name, {each for kernel in kernels for each in _spellings(kernel)})
        for kernels in (registered, inventory.kernels)
    )
    return next(filter(None, hints), None)


def named(kernels: Iterable[Kernel], patterns: Iterable[str]) -> list[Kernel]:
    """Those whose name matches a glob, with or without its namespace and PyTorch's overload."""
    matches = re.compile(
        "|".join(map(translate, [patterns] if isinstance(patterns, str) else patterns))
    ).match
    return [kernel for kernel in kernels if any(map(matches, _spellings(kernel)))]


def _spellings(kernel: Kernel) -> set[str]:
    names = {full_name(kernel), kernel.name.rpartition("::")[2].rpartition(">")[2]}
    return names | {name.partition(".")[0] for name in names} if kernel.dialect == "pytorch" else names


def known_backends(text: str, known: Collection[str]) -> list[str]:
    """The tree's own spellings of a backend that the user gave in any case."""
    found = sorted(each for each in known if each.lower() == text.lower())
    if not found:
        hint = (
            did_you_mean(text, known) or f"this build has {', '.join(sorted(filter(None, known))) or 'none'}"
        )
        raise UsageError(f"no kernel has the backend `{text}`; {hint}")
    return found


def known_dtype(text: str, kernels: Iterable[Kernel]) -> str:
    """The canonical spelling of a dtype that the user gave. A misspelt one would be lacked by all."""
    dtype = _SHORT_DTYPES.get(text.lower()) or canonical_dtype(text.removeprefix("torch."))
    if dtype not in ORDER and not any(dtype in kernel.dtypes for kernel in kernels):
        raise UsageError(
            f"unknown dtype `{text}`; {did_you_mean(text, ORDER) or 'choose from ' + ', '.join(ORDER)}"
        )
    return dtype
