"""One schema: its own faults, and those of the C++ and fake functions that are bound to it."""

import ast
import re
from collections.abc import Callable, Collection, Iterator

from kernelwright.core.diagnostics import Diagnostic, did_you_mean, error, warning
from kernelwright.core.source import Span
from kernelwright.cxx.signatures import Param, Signature
from kernelwright.dialects.ops import torch
from kernelwright.ops.cxx_types import return_type
from kernelwright.ops.parameters import (
    Comparison,
    Wording,
    compare,
    count_fault,
    misplaced_names,
    order_fault,
)
from kernelwright.ops.pytorch.fakes import FakeFunction, FakeParam
from kernelwright.ops.pytorch.schema import Schema, SchemaArgument, SchemaType
from kernelwright.ops.pytorch.types import holds_tensors, judge_torch_type, unknown_types

# The place of a word in the schema; for an empty word, the schema's.
SpanOf = Callable[[str], Span]

_PLAIN_CONSTANT = r"None|True|False|-?[\d.]{1,30}(?:e[+-]?\d{1,3})?|'\w*'|\"\w*\""


def schema_faults(name: str, schema: Schema, span_of: SpanOf) -> Iterator[Diagnostic]:
    for item in (*schema.arguments, *schema.returns):
        for kind in unknown_types(item.type):
            meant = torch.MISTAKEN_TYPES.get(kind)
            advice = f"a schema calls it `{meant}`" if meant else did_you_mean(kind, torch.SCHEMA_TYPES)
            message = f"the schema of `{name}` has the unknown type `{kind}`"
            yield error("unknown-type", message, span_of(kind)).with_help(advice)


def mutation_faults(name: str, schema: Schema, keys: Collection[str], span: Span) -> Iterator[Diagnostic]:
    """`keys` are the dispatch keys of the functions that are bound to the schema."""
    if schema.returns or schema.open_returns or any(item.written for item in schema.arguments):
        return
    # An operator without tensors has nothing to mark, and torch.compile traces into a composite one.
    is_composite = bool(keys) and all(key in torch.COMPOSITE_KEYS for key in keys)
    if not is_composite and any(holds_tensors(item.type) for item in schema.arguments):
        message = (
            f"`{name}` returns nothing and marks no argument as written, so torch.compile drops its calls"
        )
        yield error("unmarked-mutation", message, span).with_help(
            "mark what it writes, as in `Tensor(a!) out`"
        )


def compare_function(
    name: str, schema: Schema, function: Signature, stable: bool, span_of: SpanOf
) -> Comparison:
    """`stable` is for a function that the stable ABI boxes."""
    params = function.params
    if params and "DispatchKeySet" in params[0].type:
        params = params[1:]
    wording = Wording(f"`{name}`", "its schema", f"`{function.name}`")
    findings, unknown = compare(
        [Param(item.name, str(item.type)) for item in schema.arguments],
        params,
        lambda index, param: judge_torch_type(schema.arguments[index].type, param.type, stable),
        wording,
        span_of,
    )
    findings = [_explained(finding) for finding in findings]
    returned = return_type(function)
    wanted = SchemaType("Tuple", tuple(item.type for item in schema.returns))
    verdict = judge_torch_type(wanted, returned, stable)
    # One result may be returned as it is, or in a tuple.
    if len(wanted.items) == 1 and verdict != "same":
        wanted = wanted.items[0]
        verdict = judge_torch_type(wanted, returned, stable)
    if verdict == "unknown":
        unknown.append(returned)
    elif verdict != "same":
        message = f"`{name}` returns `{wanted}` in its schema, but `{returned}` in `{function.name}`"
        findings.append(error("return-type", message, span_of("->")))
    return Comparison(findings, unknown)


def _explained(finding: Diagnostic) -> Diagnostic:
    """A message that a type "is `float`, but `float`" needs its reason."""
    for kind, meant in (("float", "double"), ("int", "int64_t")):
        if f"is `{kind}` in its schema, but `{kind}` in" in finding.message.replace("const ", ""):
            return finding.with_help(f"a schema's `{kind}` is `{meant}` in C++")
    return finding


def fake_faults(name: str, schema: Schema, fake: FakeFunction) -> Iterator[Diagnostic]:
    """Torch passes arguments by position, and those after `*` by name. Findings stand at the fake."""
    positional = [item for item in schema.arguments if not item.keyword_only]
    keywords = {item.name: item for item in schema.arguments if item.keyword_only}
    if fault := _positional_fault(name, positional, fake, keywords):
        yield fault
        return
    named = {param.name: param for param in (*fake.positional[len(positional) :], *fake.keyword_only)}
    problems = [
        f"lacks the keyword argument `{key}`"
        for key in keywords
        if key not in named and not fake.takes_more_keywords
    ]
    problems += [
        f"requires `{param.name}`, which its schema does not pass by name"
        for param in fake.keyword_only
        if param.default is None and param.name not in keywords
    ]
    for problem in problems:
        yield error("parameter-count", f"the fake function of `{name}` {problem}", fake.span)
    # Of the positional arguments, only a run of defaults at the end can be left out.
    required = max((count for count, item in enumerate(positional, 1) if item.default is None), default=0)
    pairs = list(zip(positional, fake.positional, strict=False))[required:]
    pairs += [(item, named[key]) for key, item in keywords.items() if key in named]
    yield from _default_faults(name, pairs, fake.span)


def _positional_fault(
    name: str, positional: list[SchemaArgument], fake: FakeFunction, keywords: Collection[str]
) -> Diagnostic | None:
    declared = [Param(item.name, "") for item in positional]
    params = [
        Param(param.name, "")
        for index, param in enumerate(fake.positional)
        if param.name not in keywords and (index < len(declared) or param.default is None)
    ]
    wording = Wording(f"`{name}`", "its schema", "its fake function")
    if len(params) > len(declared) or (len(params) < len(declared) and not fake.takes_more):
        return count_fault(declared, params, wording, lambda _: fake.span)
    moved = misplaced_names([item.name for item in declared[: len(params)]], [param.name for param in params])
    return order_fault(moved, params, wording, lambda _: fake.span) if moved else None


def _default_faults(
    name: str, pairs: list[tuple[SchemaArgument, FakeParam]], span: Span
) -> Iterator[Diagnostic]:
    lacking = [item.name for item, param in pairs if item.default is not None and param.default is None]
    if lacking:
        message = (
            f"the fake function of `{name}` has no default for `{', '.join(lacking)}`, as its schema has"
        )
        advice = "torch leaves out an argument that equals its default, so such a call raises TypeError"
        yield warning("fake-default", message, span).with_help(advice)
    for item, param in pairs:
        # A function that defaults to `None` can tell that the argument was left out.
        if param.is_used and param.default != "None" and _differ(item.default or "", param.default or ""):
            message = (
                f"`{item.name}` of `{name}` defaults to `{item.default}` in its schema, "
                f"but to `{param.default}` in its fake function"
            )
            yield warning("fake-default", message, span)


def _differ(one: str, other: str) -> bool:
    """Only plain constants are judged: a name may mean the same in both languages."""
    if not all(re.fullmatch(_PLAIN_CONSTANT, text, re.ASCII) for text in (one, other)):
        return False
    try:
        return bool(ast.literal_eval(one) != ast.literal_eval(other))
    except (SyntaxError, ValueError):
        return False
