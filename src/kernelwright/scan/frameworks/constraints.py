"""Kernels with several type parameters, as ONNX Runtime and TensorFlow have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.scan.dtypes import is_known_dtype
from kernelwright.scan.model import Kernel

if TYPE_CHECKING:
    from kernelwright.scan.tree import Tree


def main_parameter(names: Iterable[str]) -> str:
    """The type parameter whose types are the kernel's `dtypes`: `T`, or else the first.

    All together would mislead: `Equal` gives bool for float inputs, but does not take bool by that.
    """
    names = list(names)
    return "T" if "T" in names else next(iter(names), "")


def main_dtypes(constraints: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """The main parameter's types. A sequence or an optional of tensors counts as its element."""
    types = constraints.get(main_parameter(constraints), ())
    return tuple(dict.fromkeys(map(_element, types)))


def _element(name: str) -> str:
    return name if "map(" in name or "<" in name else name.rpartition("(")[2].rstrip(")")


def unknown_dtypes(kernels: Iterable[Kernel], tree: "Tree") -> Iterator[Diagnostic]:
    """One warning for each unknown type of each file."""
    seen: set[tuple[str, str]] = set()
    for kernel in kernels:
        for types in kernel.facts.get("constraints", {"": kernel.dtypes}).values():
            for name in types:
                if is_known_dtype(name) or "map(" in name or is_known_dtype(_element(name)):
                    continue
                if (kernel.file, name) not in seen:
                    seen.add((kernel.file, name))
                    yield warning(
                        "unknown-dtype", f"`{kernel.name}` has the unknown type `{name}`", tree.span(kernel)
                    )
