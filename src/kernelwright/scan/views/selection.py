"""Choosing kernels by name, backend, and the dtypes that they have or lack."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate

from kernelwright.core.diagnostics import UsageError, did_you_mean, warning
from kernelwright.scan.dtypes import ORDER, canonical_dtype
from kernelwright.scan.model import Inventory, Kernel
from kernelwright.scan.support import Backends, Key, dtypes_of, full_name, support_by_key

_SHORT_DTYPES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"}


def select_kernels(
    inventory: Inventory,
    *,
    name: Collection[str] = (),
    backend: Collection[str] = (),
    dtype: Collection[str] = (),
    without: Collection[str] = (),
) -> Inventory:
    """The part of `inventory` that meets every filter.

    A kernel must match one of the globs in `name`, and be on one of `backend`. It must have each of
    `dtype` there, and none of `without`; all its registrations on that backend count together.
    """
    name, backend, dtype, without = (
        [each] if isinstance(each, str) else each for each in (name, backend, dtype, without)
    )
    kernels: Iterable[Kernel] = inventory.kernels
    backends = Backends(kernels)
    warnings = []
    if name:
        kernels = named(kernels, name)
        for pattern in name:
            if not named(kernels, [pattern]):
                fault = warning("unknown-kernel", f"no kernel matches `{pattern}`", None)
                warnings.append(fault.suggest(pattern, {kernel.name for kernel in inventory.kernels}))
    known = {each for kernel in inventory.kernels for each in (kernel.backend, *backends.of(kernel))}
    chosen = {each for text in backend for each in known_backends(text, known)} or known
    kernels = [
        kernel for kernel in kernels if kernel.backend in chosen or not chosen.isdisjoint(backends.of(kernel))
    ]
    if dtype or without:
        wanted, unwanted = (
            {known_dtype(text, inventory.kernels) for text in texts} for texts in (dtype, without)
        )
        passing = {
            key
            for key, support in support_by_key(kernels, backends).items()
            if support.is_typed and wanted <= support.dtypes.keys() and unwanted.isdisjoint(support.dtypes)
        }
        kernels = [
            kernel
            for kernel in kernels
            if (not wanted or not wanted.isdisjoint(dtypes_of(kernel)))
            and any(
                Key(kernel.dialect, full_name(kernel), each) in passing
                and (each in chosen or kernel.backend in chosen)
                for each in backends.of(kernel)
            )
        ]
    return inventory._replace(kernels=tuple(kernels), diagnostics=(*inventory.diagnostics, *warnings))


def named(kernels: Iterable[Kernel], patterns: Iterable[str]) -> list[Kernel]:
    """Those whose name matches a glob, with or without its namespace and PyTorch's overload."""
    matches = re.compile(
        "|".join(map(translate, [patterns] if isinstance(patterns, str) else patterns))
    ).match
    return [kernel for kernel in kernels if any(map(matches, _spellings(kernel)))]


def _spellings(kernel: Kernel) -> set[str]:
    names = {full_name(kernel), kernel.name.rpartition("::")[2]}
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
