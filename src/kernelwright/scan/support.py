"""What an inventory amounts to at run time: which dtypes each kernel has on each backend, and when.

Registrations abbreviate (every dtype, every backend) and overlap (a line for each opset or `#if`
branch). Every view that asks "is it there?" asks here, so that they all agree.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition, defined
from kernelwright.cxx.expressions import parse_condition
from kernelwright.dialects.scan import paddle
from kernelwright.scan.model import ALL_BACKEND, ALL_DTYPE, Kernel, full_name

ANY_DTYPE = "any"  # For a registration that says nothing of dtypes, as all of PyTorch's do.


class Key(NamedTuple):
    """One kernel on one backend."""

    dialect: str
    name: str  # See `full_name`.
    backend: str


class Support(NamedTuple):
    """The builds in which one kernel has each dtype on one backend, and the lines that say so."""

    dtypes: dict[str, Condition]
    registrations: list[Kernel]

    @property
    def is_typed(self) -> bool:
        """Whether the lack of a dtype can be told."""
        return ANY_DTYPE not in self.dtypes


def dtypes_of(kernel: Kernel) -> tuple[str, ...]:
    if kernel.dtypes == (ALL_DTYPE,):
        return paddle.EVERY_DTYPE + (("string",) if kernel.name.startswith(paddle.STRINGS_PREFIX) else ())
    return kernel.dtypes or (ANY_DTYPE,)


def is_view(kernel: Kernel) -> bool:
    """Whether it is one of Paddle's kernels that only change strides. Most take every dtype."""
    return kernel.layout == "STRIDED"


def builds_of(kernel: Kernel) -> Condition:
    """The builds whose registry has the kernel. ONNX Runtime's lacks what no table lists."""
    if kernel.facts.get("listed") is False:
        return NEVER
    condition = kernel.condition if kernel.when else ALWAYS
    listing = kernel.facts.get("listed_when")
    return condition & parse_condition(listing) if listing else condition


@cache
def possible_builds(dialect: str, backend: str) -> Condition:
    """The builds that can exist and have the backend."""
    if dialect != "paddle":
        return ALWAYS
    return parse_condition(paddle.POSSIBLE_BUILDS) & parse_condition(
        paddle.BUILDS_WITH_BACKEND.get(backend, "")
    )


def on_backend(builds: Condition, dialect: str, backend: str) -> Condition:
    """`ALWAYS` for a condition that every build with the backend meets."""
    return ALWAYS if builds is ALWAYS or possible_builds(dialect, backend).implies(builds) else builds


def versions_of(kernel: Kernel) -> range:
    """The versions of its operator that an ONNX Runtime kernel serves; for others, only 0.

    An open range serves only its first: once the operator changes, it needs a new kernel.
    """
    since = kernel.facts.get("since", 0)
    return range(since, (kernel.facts.get("until") or since) + 1)


class Backends:
    """The run-time backends of each kernel of one inventory."""

    def __init__(self, kernels: Iterable[Kernel]) -> None:
        # "Every backend" is those that the build has, which its other kernels show.
        named = {kernel.backend for kernel in kernels if kernel.dialect == "paddle"}
        named |= {"CPU", "GPU"} if "KPS" in named else {"CPU"}
        self._every = tuple(backend for backend in paddle.EVERY_BACKEND if backend in named)

    def of(self, kernel: Kernel) -> tuple[str, ...]:
        if kernel.backend.startswith(ALL_BACKEND):
            without_custom = kernel.backend.endswith("_EXCEPT_CUSTOM")
            return tuple(each for each in self._every if not (without_custom and each == "Custom"))
        if kernel.backend == "KPS" and kernel.dialect == "paddle":
            return ("KPS",) if kernel.condition.implies(defined(paddle.KPS_ON_XPU)) else ("GPU",)
        return (kernel.backend,)


def support_by_key(kernels: Sequence[Kernel], backends: Backends | None = None) -> dict[Key, Support]:
    """`backends` is that of the whole inventory, if `kernels` are only some of it."""
    backends = backends or Backends(kernels)
    table: dict[Key, Support] = {}
    for kernel in kernels:
        builds = builds_of(kernel)
        if builds is NEVER:
            continue
        for backend in backends.of(kernel):
            key = Key(kernel.dialect, full_name(kernel), backend)
            if key not in table:
                table[key] = Support(dict.fromkeys(dtypes_of(kernel), builds), [kernel])
                continue
            dtypes, registrations = table[key]
            registrations.append(kernel)
            for dtype in dtypes_of(kernel):
                dtypes[dtype] = dtypes[dtype] | builds if dtype in dtypes else builds
    for key, (dtypes, registrations) in table.items():
        if any(kernel.when for kernel in registrations):
            dtypes.update(
                {dtype: on_backend(builds, key.dialect, key.backend) for dtype, builds in dtypes.items()}
            )
    return table
