"""Paddle's operators as their YAML states them.

Each fact keeps the YAML scalar that it came from, and becomes a `Span` only if a finding needs one.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kernelwright.core.source import Span
from kernelwright.core.yaml import Scalar

TENSOR_TYPES = ("Tensor", "Tensor[]")


def span_of_word(node: Scalar, word: str) -> Span:
    """Where `word` first stands, whole, in a scalar."""
    found = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", node.text)
    return node.span_of(*found.span()) if found else node.span


def base_name(name: str) -> str:
    """An operator's name without the one `_` that marks working in place."""
    return name.removesuffix("_")


class Argument(NamedTuple):
    """An input or an attribute."""

    name: str
    type: str  # As in the YAML, such as `Tensor[]` or `Scalar(int)`.
    default: str | None  # A C++ expression.

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + ("" if self.default is None else f" = {self.default}")


class Output(NamedTuple):
    name: str
    type: str
    size: str | None = None  # Of a `Tensor[]`: a C++ expression.
    holds_strings: bool = False


class Interface(NamedTuple):
    """What an operator takes and gives."""

    inputs: tuple[Argument, ...]
    attributes: tuple[Argument, ...]
    outputs: tuple[Output, ...]

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self.inputs + self.attributes

    def names(self) -> list[str]:
        return [item.name for items in (self.arguments, self.outputs) for item in items]


class Forward(NamedTuple):
    """A backward operator's own statement of the operator that it differentiates."""

    name: str
    interface: Interface


class KernelCall(NamedTuple):
    """One registered name that an operator may call."""

    name: str
    input_forms: tuple[str, ...] | None  # Such as `dense` or `sparse_coo`, if stated.
    output_forms: tuple[str, ...] | None


class Mention(NamedTuple):
    """A name that a key refers to, such as one of `optional`."""

    key: str  # With its parents, as in `kernel.param`.
    name: str
    node: Scalar

    @property
    def span(self) -> Span:
        return span_of_word(self.node, self.name)


class FileRole(NamedTuple):
    """What a file's name says of the operators in it."""

    namespace: str  # `dense`, `sparse` or `strings`.
    variant: str  # `common`, or the one mode that it is for: `dygraph`, `static`, `legacy`...
    fused: bool = False  # Such an operator has an eager API only if it asks for one.


class Operator(NamedTuple):
    """One definition. A name may have one in each namespace and variant."""

    name: str
    role: FileRole
    is_backward: bool
    interface: Interface
    optional: tuple[str, ...]
    kernels: tuple[KernelCall, ...]
    kernel_params: tuple[str, ...]  # Names of arguments, and literals.
    backward: tuple[str, ...]
    forward: Forward | None
    mentions: tuple[Mention, ...]  # Of its own arguments and outputs.
    texts: Mapping[str, Scalar]  # The keys that hold one scalar, such as `args` or `kernel.func`.

    @property
    def span(self) -> Span:
        return self.texts["backward_op" if self.is_backward else "op"].span

    def span_in(self, key: str, word: str) -> Span:
        """Where `word` stands in the value of `key`."""
        return span_of_word(self.texts[key], word) if key in self.texts else self.span


class Renaming(NamedTuple):
    """`name (legacy)`, where the two may be equal."""

    name: str
    legacy: str
    node: Scalar

    @property
    def span(self) -> Span:
        return span_of_word(self.node, self.name)


class CompatEntry(NamedTuple):
    """One entry of op_compat.yaml."""

    op: Renaming
    backward: tuple[Renaming, ...]
    extra_attributes: tuple[Argument, ...] | None  # None without the key: that makes no row.
    legacy_arguments: Mapping[str, str]
    mentions: tuple[Mention, ...]  # Of the operator's arguments and outputs.
    operator_mentions: tuple[Mention, ...]
