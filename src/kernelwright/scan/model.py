"""The inventory: every kernel that a tree registers, as plain immutable data.

Everything here is text, numbers and tuples, so that it is cheap to cache and to send between
processes. A kernel that is registered differently in different builds is one `Kernel` per variant.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from kernelwright.cxx.signatures import Param, Signature

if TYPE_CHECKING:
    from kernelwright.core.diagnostics import Diagnostic
    from kernelwright.cxx.conditions import Condition

__all__ = [
    "ALL_BACKEND",
    "ALL_BACKEND_EXCEPT_CUSTOM",
    "ALL_DTYPE",
    "Inventory",
    "Kernel",
    "Param",
    "Signature",
]

# What a registration for every backend or every dtype has in place of a list.
ALL_BACKEND = "ALL_BACKEND"
ALL_BACKEND_EXCEPT_CUSTOM = "ALL_BACKEND_EXCEPT_CUSTOM"
ALL_DTYPE = "ALL_DTYPE"


class Kernel(NamedTuple):
    """One registration, in the builds that meet `when`."""

    dialect: str
    name: str
    file: str  # Relative to the root, with `/`.
    line: int  # Of the outermost macro call: where a person would edit.
    column: int
    when: str = ""  # A simplified `#if` expression; empty for every build.
    scope: str = ""  # What keeps equal names apart: Paddle's `sparse`, an ONNX domain.
    backend: str = ""
    layout: str = ""
    function: str = ""  # As written, without white space.
    dtypes: tuple[str, ...] = ()  # Canonical (see `scan.dtypes`), in source order, each once.
    # What else the dialect knows, such as `macro`, `schema`, `since` or `listed`. Values are
    # JSON's (str, int, bool, None, list, dict), and keys differ from the fields' names.
    facts: Mapping[str, Any] = {}
    signature: Signature | None = None  # The declaration of `function`, if one was found.
    # Anything but "kernel" is a record that a dialect needs in order to link or check kernels,
    # such as a schema or an entry of a provider's table.
    role: str = "kernel"

    @property
    def params(self) -> tuple[Param, ...] | None:
        """The function's parameters, context included, or `None` with no declaration."""
        return self.signature.params if self.signature else None

    @property
    def condition(self) -> "Condition":
        """`when`, in a form to reason with."""
        from kernelwright.cxx.expressions import parse_condition

        return parse_condition(self.when)


def full_name(kernel: Kernel) -> str:
    """With its domain or namespace. Paddle's registry is flat, and PyTorch's names are whole."""
    if not kernel.scope or kernel.dialect in ("paddle", "pytorch"):
        return kernel.name
    return f"{kernel.scope}::{kernel.name}"


def variant_of(kernel: Kernel) -> str:
    """What tells apart registrations of one kernel, backend and dtype, such as `opset 13-17`."""
    if "since" in kernel.facts:
        since, until = kernel.facts["since"], kernel.facts["until"]
        return f"opset {since}" + ("+" if until is None else "" if until == since else f"-{until}")
    if "label" in kernel.facts:
        return f"label {kernel.facts['label']}"
    return "" if kernel.layout == "ALL_LAYOUT" else kernel.layout


class Inventory(NamedTuple):
    """What a scan found. A fault in one place is a diagnostic, and the rest is still here."""

    root: str  # As it was given.
    kernels: tuple[Kernel, ...]  # By dialect, then file, then place in the file.
    records: tuple[Kernel, ...] = ()  # Those whose `role` is not "kernel", in the same order.
    diagnostics: "tuple[Diagnostic, ...]" = ()
