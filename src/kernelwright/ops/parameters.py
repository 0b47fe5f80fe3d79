"""Comparing the parameters that a schema declares with those of the function that implements it."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, error, warning
from kernelwright.core.source import Span
from kernelwright.core.tables import plural
from kernelwright.cxx.signatures import Param

Verdict = Literal["same", "unknown", "optional-in-schema", "optional-in-code", "different"]


class Wording(NamedTuple):
    """What messages call the operator and the two sides."""

    subject: str  # Such as "`scale`".
    schema: str  # Such as "its definition".
    code: str  # Such as "its CPU kernel `scale`".
    noun: str = "parameter"


class Comparison(NamedTuple):
    findings: list[Diagnostic]
    unknown_types: list[str]  # Of the parameters that could not be judged.


def compare(
    declared: Sequence[Param],
    params: Sequence[Param],
    judge: Callable[[int, Param], Verdict],
    wording: Wording,
    span_of: Callable[[str], Span],
) -> Comparison:
    """`judge` holds a parameter to the declared one at an index; `span_of` finds a declared name."""
    if len(declared) != len(params):
        return Comparison([count_fault(declared, params, wording, span_of)], [])
    verdicts = [judge(index, param) for index, param in enumerate(params)]
    unknown = [param.type for param, verdict in zip(params, verdicts, strict=True) if verdict == "unknown"]
    findings = []
    moved = misplaced_names([item.name for item in declared], [param.name for param in params])
    if moved:
        findings.append(order_fault(moved, params, wording, span_of))
    for item, param, verdict in zip(declared, params, verdicts, strict=True):
        if verdict in ("same", "unknown"):
            continue
        if item.name in moved:
            findings[0] = findings[0]._replace(severity="error")
        else:
            findings.append(_type_fault(item, param, verdict, wording, span_of(item.name)))
    return Comparison(findings, unknown)


def misplaced_names(declared: Sequence[str], implemented: Sequence[str]) -> list[str]:
    """The names, in `declared`'s order, that two lists of one length hold in each other's places.

    Names may differ freely, so a name that moved counts only if the moves close into a cycle.
    """
    if declared == implemented:
        return []
    # Code often takes `bias_`, to keep `bias` for a converted copy.
    implemented = [name if name in declared else name.strip("_") for name in implemented]
    replacement = {one: other for one, other in zip(declared, implemented, strict=True) if one != other}
    moved = set()
    unvisited = dict(replacement)
    for start in replacement:
        path, name = [], start
        while name in unvisited:
            path.append(name)
            name = unvisited.pop(name)
        if name in path:
            moved.update(path[path.index(name) :])
    return [name for name in replacement if name in moved]


def order_fault(
    moved: list[str], params: Sequence[Param], wording: Wording, span_of: Callable[[str], Span]
) -> Diagnostic:
    theirs = [param.name for param in params if param.name in moved or param.name.strip("_") in moved]
    message = (
        f"{wording.subject} has {_listed(moved)} in {wording.schema}, but {_listed(theirs)} in {wording.code}"
    )
    fault = warning("argument-order", message, span_of(moved[0]))
    return fault.with_help("arguments are passed by position, whatever they are called")


def count_fault(
    declared: Sequence[Param], params: Sequence[Param], wording: Wording, span_of: Callable[[str], Span]
) -> Diagnostic:
    message = (
        f"{wording.subject} has {plural(len(declared), wording.noun)} in {wording.schema}, "
        f"but {len(params)} in {wording.code}"
    )
    place = ""
    if len(declared) > len(params) and (lacking := _surplus(declared, params)):
        message, place = f"{message}, which lacks {_listed(lacking)}", lacking[0]
    elif len(declared) < len(params) and (added := _surplus(params, declared)):
        message += f", which adds {_listed(added)}"
    return error("parameter-count", message, span_of(place))


def _surplus(longer: Sequence[Param], shorter: Sequence[Param]) -> list[str]:
    """The names that only the longer list has, if renamed parameters leave no doubt which they are."""
    count = len(longer) - len(shorter)
    shared = {param.name for param in shorter}
    own = [index for index, param in enumerate(longer) if param.name not in shared]
    if len(own) > count:
        names = {param.name for param in longer}
        types = {param.type for param in shorter if param.name not in names}
        own = [index for index in own if longer[index].type not in types]
    return [longer[index].name or longer[index].type for index in own] if len(own) == count else []


def _type_fault(item: Param, param: Param, verdict: Verdict, wording: Wording, span: Span) -> Diagnostic:
    subject = f"`{item.name}` of {wording.subject}"
    if verdict == "different":
        message = f"{subject} is `{item.type}` in {wording.schema}, but `{param.type}` in {wording.code}"
        return error("parameter-type", message, span)
    sides = (wording.schema, wording.code)
    optional, required = sides if verdict == "optional-in-schema" else reversed(sides)
    return error("parameter-optionality", f"{subject} is optional in {optional}, but not in {required}", span)


def _listed(names: Sequence[str]) -> str:
    return f"`{', '.join(names)}`"
