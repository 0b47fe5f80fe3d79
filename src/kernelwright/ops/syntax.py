"""The small languages inside the YAML's strings: argument lists, outputs, kernel names, renamings.

Each parser reads its whole text or raises `TextError`. Real files repeat the same arguments
hundreds of times, so the parsers of single items remember their results.
"""

import re
from collections.abc import Collection
from functools import lru_cache

from kernelwright.core.diagnostics import Diagnostic, did_you_mean, error
from kernelwright.core.yaml import Scalar
from kernelwright.cxx.literals import is_identifier
from kernelwright.dialects.ops.paddle import ATTRIBUTE_TYPES, KEY_FUNCTION_ENDING, TENSOR_FORMS
from kernelwright.ops.defaults import expression_fault
from kernelwright.ops.model import (
    TENSOR_TYPES,
    Argument,
    Forward,
    Interface,
    KernelCall,
    Output,
    span_of_word,
)

_REMEMBERED = 4096
_ARGUMENT = r"(?s)([\w:]++(?:\s*\(\s*\w+\s*\))?(?:\s*\[\s*\])?)\s*+(\w*+)\s*+(.*)"
_OUTPUT = r"(?s)(\w++(?:\s*\[\s*\])?)\s*+(?:\(\s*(\w+)(@StringTensor)?\s*\))?\s*+(?:\{(.+)\})?"
_NESTING = r"""(?s)"(?:[^"\\]|\\.)*+"?|[,(){}\[\]]"""


class TextError(Exception):
    """A fault in a string; `word` is the part to point at."""

    def __init__(self, problem: str, word: str = "", advice: str | None = None) -> None:
        super().__init__(problem)
        self.word = word
        self.advice = advice

    def diagnostic(self, node: Scalar, where: str) -> Diagnostic:
        span = span_of_word(node, self.word) if self.word else node.span
        message = f"{self} in {where}"
        if isinstance(self, UnknownTypeError):
            return error("unknown-type", message, span).with_help(self.advice)
        return error("invalid-value", message, span).with_help(self.advice)


class UnknownTypeError(TextError):
    def __init__(self, name: str, known: Collection[str]) -> None:
        advice = did_you_mean(name, known) or f"the types are {', '.join(known)}"
        super().__init__(f"unknown type `{name}`", name, advice)


def split_at_commas(text: str) -> list[str]:
    """The stripped items between the commas that are outside brackets and quotes."""
    if "," not in text or not ("{" in text or '"' in text or "(" in text):
        return [item.strip() for item in text.split(",")]
    items = []
    start = depth = 0
    for match in re.finditer(_NESTING, text):
        token = match[0]
        if token == "," and depth == 0:
            items.append(text[start : match.start()].strip())
            start = match.end()
        elif token in "({[":
            depth += 1
        elif token in ")}]":
            depth -= 1
    return [*items, text[start:].strip()]


def identifier(text: str) -> str:
    name = text.strip()
    if not is_identifier(name):
        raise TextError(f"`{name}` is not an identifier" if name else "a name is empty", name)
    return name


def parse_names(text: str) -> list[str]:
    """`a, b`"""
    return [identifier(name) for name in text.split(",")]


def parse_renaming(text: str) -> tuple[str, str]:
    """`name` or `name (legacy)`"""
    name, bracket, rest = text.strip().partition("(")
    if bracket and not rest.endswith(")"):
        raise TextError(f"`{text.strip()}` is not `name (legacy_name)`", name.strip())
    return identifier(name), identifier(rest[:-1] if bracket else name)


@lru_cache(_REMEMBERED)
def parse_argument(text: str, types: tuple[str, ...] = (*TENSOR_TYPES, *ATTRIBUTE_TYPES)) -> Argument:
    """`TYPE name [= default]`"""
    match = re.fullmatch(_ARGUMENT, text.strip())
    if not match or not match[2]:
        raise TextError(f"`{text}` is not `TYPE name`" if text else "an argument is empty", text)
    kind, name, rest = "".join(match[1].split()), identifier(match[2]), match[3]
    if kind not in types:
        raise UnknownTypeError(kind, types)
    if not rest:
        return Argument(name, kind, None)
    if not rest.startswith("="):
        raise TextError(f"`{rest}` follows `{kind} {name}`", rest, "is a comma or an `=` missing?")
    default = rest[1:].strip()
    if fault := expression_fault(default):
        raise TextError(f"the default of `{name}` {fault.problem}", fault.word or name, fault.advice)
    return Argument(name, kind, default)


@lru_cache(_REMEMBERED)
def parse_arguments(text: str) -> tuple[tuple[Argument, ...], tuple[Argument, ...]]:
    """`(argument, ...)`, as inputs and attributes"""
    text = text.strip()
    if not (text.startswith("(") and text.endswith(")")):
        raise TextError("the arguments are not in brackets", advice="write `(TYPE name, ...)`")
    inputs: list[Argument] = []
    attributes: list[Argument] = []
    for item in split_at_commas(text[1:-1]) if text[1:-1].strip() else ():
        argument = parse_argument(item)
        if argument.type not in TENSOR_TYPES:
            attributes.append(argument)
        elif attributes:
            problem = f"the tensor `{argument.name}` follows an attribute"
            raise TextError(problem, argument.name, "tensors come first")
        else:
            inputs.append(argument)
    return tuple(inputs), tuple(attributes)


@lru_cache(_REMEMBERED)
def parse_outputs(text: str) -> tuple[Output, ...]:
    """`Tensor`, `Tensor(name)` or `Tensor[](name){size}`, joined by commas"""
    outputs = []
    for item in split_at_commas(text):
        match = re.fullmatch(_OUTPUT, item)
        if not match:
            problem = f"`{item}` is not `Tensor(name)`" if item else "an output is empty"
            raise TextError(problem, item)
        kind = "".join(match[1].split())
        if kind not in TENSOR_TYPES:
            raise UnknownTypeError(kind, TENSOR_TYPES)
        if match[4] and kind == "Tensor":
            raise TextError(f"`{item}` has a size but is no `Tensor[]`", item)
        outputs.append(Output(match[2] or "out", kind, match[4], bool(match[3])))
    return tuple(outputs)


def parse_forward(text: str) -> Forward:
    """`name (arguments) -> outputs`"""
    name, bracket, rest = text.partition("(")
    arrow = re.search(r"\)\s*->(?=\s*Tensor)", rest)
    if not arrow:
        raise TextError("the text is not `name (arguments) -> outputs`")
    inputs, attributes = parse_arguments(bracket + rest[: arrow.start() + 1])
    return Forward(identifier(name), Interface(inputs, attributes, parse_outputs(rest[arrow.end() :])))


def parse_kernel_calls(text: str) -> tuple[KernelCall, ...]:
    """`name` or `name {form, ... -> form, ...}`, joined by commas or, as Paddle allows, by space"""
    if is_identifier(text):
        return (KernelCall(text, None, None),)
    calls: list[KernelCall] = []
    pattern = re.compile(r"\s*(\w+)\s*(?:\{([^{}-]*+)->([^{}]*+)\}\s*)?,?")
    position, text = 0, text.rstrip()
    while position < len(text) or not calls:
        match = pattern.match(text, position)
        if not match:
            rest = text[position:].strip()
            raise TextError(f"`{rest}` is not `name` or `name {{dense -> dense}}`", rest)
        calls.append(KernelCall(identifier(match[1]), _tensor_forms(match[2]), _tensor_forms(match[3])))
        position = match.end()
    return tuple(calls)


def _tensor_forms(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    forms = parse_names(text) if text.strip() else []
    for form in forms:
        if form not in TENSOR_FORMS:
            raise UnknownTypeError(form, TENSOR_FORMS)
    return tuple(forms)


def parse_pairs(text: str) -> list[tuple[str, str]]:
    """`(input -> output), ...`"""
    pairs = []
    for item in text.split(","):
        source, arrow, target = item.strip().strip("()").partition("->")
        if not arrow:
            raise TextError(f"`{item.strip()}` is not `(input -> output)`", item.strip())
        pairs.append((identifier(source), identifier(target)))
    return pairs


def parse_selectors(text: str) -> list[str]:
    """The arguments named in `a > b`, `a, b` or `complex(a)`. A C++ constant or function names none."""
    items = [item.strip() for item in text.replace(">", ",").split(",")]
    names = [item[len("complex(") : -1] if item.startswith("complex(") else item for item in items]
    names = [name for name in names if name and "::" not in name and not name.endswith(KEY_FUNCTION_ENDING)]
    return [identifier(name) for name in names]


def parse_call(text: str) -> tuple[str, list[str]]:
    """`f(expression, ...)`"""
    name, bracket, rest = text.strip().partition("(")
    if not bracket or not rest.endswith(")"):
        raise TextError("the text is not `function(arguments)`")
    return name.strip(), split_at_commas(rest[:-1]) if rest[:-1].strip() else []
