"""Paddle's custom operators: what `PD_BUILD_OP` declares, against its kernel function."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, error
from kernelwright.core.source import Span
from kernelwright.cxx.signatures import Param, Signature
from kernelwright.dialects.ops.paddle import CUSTOM_ATTRIBUTE_TYPES
from kernelwright.ops.cxx_types import CxxType, parse_type
from kernelwright.ops.parameters import Comparison, Verdict, Wording, compare

_KNOWN_NAMES = {"Tensor", "optional"}.union(
    *(kind.names() for kind in map(parse_type, CUSTOM_ATTRIBUTE_TYPES) if kind)
)


class CustomInput(NamedTuple):
    name: str
    is_list: bool
    is_optional: bool

    def as_param(self) -> Param:
        kind = "Vec(Tensor)" if self.is_list else "Tensor"
        return Param(self.name, f"Optional({kind})" if self.is_optional else kind)


def attribute_faults(name: str, texts: Sequence[str], span_of: Callable[[str], Span]) -> Iterator[Diagnostic]:
    """`texts` are the strings in `Attrs`."""
    for text, attribute in zip(texts, map(_attribute, texts), strict=True):
        if not attribute.name or not attribute.type:
            message = f"the attribute `{text}` of `{name}` is not `name: type`"
            yield error("invalid-schema", message, span_of(attribute.name))
        elif attribute.type not in CUSTOM_ATTRIBUTE_TYPES:
            message = f"`{attribute.name}` of `{name}` has the unknown type `{attribute.type}`"
            fault = error("unknown-type", message, span_of(attribute.name))
            yield fault.with_help(f"the types are {', '.join(CUSTOM_ATTRIBUTE_TYPES)}")


def _attribute(text: str) -> Param:
    name, _, kind = text.partition(":")
    return Param(name.strip(), kind.strip())


def compare_custom_kernel(
    name: str,
    inputs: Sequence[CustomInput],
    attribute_texts: Sequence[str],
    function: Signature,
    span_of: Callable[[str], Span],
) -> Comparison:
    """Tensors take the inputs in order, and other parameters the attributes, however they are mixed."""
    kinds = {param: parse_type(param.type) for param in function.params}
    known = {param: kind for param, kind in kinds.items() if kind and kind.names() <= _KNOWN_NAMES}
    if unknown := [param.type for param in kinds if param not in known]:
        return Comparison([], unknown)
    attributes = [_attribute(text) for text in attribute_texts]
    # A pointer to a tensor is an output.
    passed = [param for param in function.params if "*" not in param.type]
    code = f"`{function.name}`"
    findings = compare(
        [item.as_param() for item in inputs],
        [_named_as(inputs, param) for param in passed if "Tensor" in known[param].names()],
        lambda index, param: _judge_input(inputs[index], param),
        Wording(f"`{name}`", "its `Inputs`", code, "input"),
        span_of,
    ).findings
    findings += compare(
        attributes,
        [param for param in passed if "Tensor" not in known[param].names()],
        lambda index, param: _judge_attribute(attributes[index], known[param]),
        Wording(f"`{name}`", "its `Attrs`", code, "attribute"),
        span_of,
    ).findings
    return Comparison(findings, [])


def _named_as(inputs: Sequence[CustomInput], param: Param) -> Param:
    """By custom, the input `X` is the parameter `x`."""
    return param._replace(
        name=next((i.name for i in inputs if i.name.lower() == param.name.lower()), param.name)
    )


def _judge_input(declared: CustomInput, param: Param) -> Verdict:
    """A function may take more than is declared: a list of one, or an optional that is always there."""
    if declared.is_list and "vector" not in param.type:
        return "different"
    return "optional-in-schema" if declared.is_optional and "optional" not in param.type else "same"


def _judge_attribute(declared: Param, found: CxxType) -> Verdict:
    if declared.type not in CUSTOM_ATTRIBUTE_TYPES:
        return "unknown"
    return "same" if parse_type(declared.type) == found._replace(marks="", const=False) else "different"
