"""That a backward operator, its `forward` line and the forward operator agree."""

from collections.abc import Iterator, Sequence

from kernelwright.core.diagnostics import Diagnostic, error, warning
from kernelwright.core.tables import plural
from kernelwright.ops.catalog import Catalog
from kernelwright.ops.model import Argument, Forward, Operator, Output, base_name
from kernelwright.ops.parameters import misplaced_names

_GRADIENT = "_grad"


def backward_faults(operator: Operator, catalog: Catalog) -> Iterator[Diagnostic]:
    for name in operator.backward:
        yield from _reference_faults(operator, "backward", name, catalog)
    if operator.forward is None:
        return
    yield from _reference_faults(operator, "forward", operator.forward.name, catalog)
    yield from _argument_faults(operator, operator.forward)
    if forward := catalog.resolve(operator.forward.name, operator.role):
        yield from _statement_faults(operator, operator.forward, forward)


def _reference_faults(operator: Operator, key: str, name: str, catalog: Catalog) -> Iterator[Diagnostic]:
    if catalog.may_be_unread(name):
        return
    target = catalog.resolve(name, operator.role)
    if target is None:
        message = f"`{key}` of `{operator.name}` names `{name}`, which is not defined"
        yield warning("unknown-operator", message, operator.span_in(key, name)).suggest(
            name, catalog.names_like(name)
        )
    elif key == "backward" and target.forward and base_name(target.forward.name) != base_name(operator.name):
        message = (
            f"`{operator.name}` has the backward operator `{name}`, which is for `{target.forward.name}`"
        )
        fault = warning("backward-mismatch", message, operator.span_in(key, name))
        yield fault.with_note("stated here", target.span_in("forward", target.forward.name))
    elif key == "forward" and target.backward and operator.name not in target.backward:
        message = f"`{operator.name}` is for `{name}`, whose backward operator is `{target.backward[0]}`"
        fault = warning("backward-mismatch", message, operator.span_in(key, name))
        yield fault.with_note("stated here", target.span_in("backward", target.backward[0]))


def _statement_faults(operator: Operator, stated: Forward, forward: Operator) -> Iterator[Diagnostic]:
    """The line's names are bound to the operator's by position. It may leave out trailing arguments."""
    groups: tuple[tuple[str, str, Sequence[Argument | Output], Sequence[Argument | Output]], ...] = (
        ("input", "args", stated.interface.inputs, forward.interface.inputs),
        ("attribute", "args", stated.interface.attributes, forward.interface.attributes),
        ("output", "output", stated.interface.outputs, forward.interface.outputs),
    )
    for noun, key, ours, theirs in groups:
        if ours == theirs:
            continue
        start = f"`forward` of `{operator.name}`"
        if len(ours) > len(theirs) or (noun == "output" and len(ours) < len(theirs)):
            message = f"{start} has {plural(len(ours), noun)}, but `{forward.name}` has {len(theirs)}"
            fault = error("backward-mismatch", message, operator.span_in("forward", stated.name))
            yield fault.with_note("defined here", forward.texts[key].span)
            continue
        pairs = list(zip(ours, theirs, strict=False))
        if wrong := next(((one, other) for one, other in pairs if not _same_type(one, other)), None):
            one, other = wrong
            message = (
                f"{start} has `{one.type} {one.name}` where `{forward.name}` has `{other.type} {other.name}`"
            )
            fault = error("backward-mismatch", message, operator.span_in("forward", one.name))
            yield fault.with_note("defined here", forward.span_in(key, other.name))
        elif moved := misplaced_names([one.name for one, _ in pairs], [other.name for _, other in pairs]):
            message = f"{start} has `{'`, `'.join(moved)}` in another order than `{forward.name}`"
            fault = warning("argument-order", message, operator.span_in("forward", moved[0]))
            yield fault.with_note("defined here", forward.span_in(key, moved[0]))


def _same_type(one: Argument | Output, other: Argument | Output) -> bool:
    """`Scalar` stands for each `Scalar(type)`."""
    return one.type in (other.type, other.type.partition("(")[0]) or other.type == one.type.partition("(")[0]


def _argument_faults(operator: Operator, stated: Forward) -> Iterator[Diagnostic]:
    """Each argument is found by its name in the `forward` line."""
    forward = stated.interface
    inputs: dict[str, Argument | Output] = {item.name + _GRADIENT: item for item in forward.outputs}
    inputs |= {item.name: item for items in (forward.inputs, forward.outputs) for item in items}
    outputs = {item.name + _GRADIENT: item for items in (forward.outputs, forward.inputs) for item in items}
    # These are not handed back as gradients, so their names are free.
    exempt = {mention.name for mention in operator.mentions if mention.key in ("intermediate", "inplace")}
    if "invoke" in operator.texts:
        exempt.update(item.name for item in operator.interface.outputs)
    attributes = {item.name: item for item in forward.attributes}
    for key, items, sources, what in (
        ("args", operator.interface.inputs, inputs, "tensor or output gradient"),
        ("args", operator.interface.attributes, attributes, "attribute"),
        ("output", operator.interface.outputs, outputs, "input gradient"),
    ):
        for item in items:
            source = sources.get(item.name)
            if source is None and item.name not in exempt and getattr(item, "default", None) is None:
                message = f"`{item.name}` of `{operator.name}` is no {what} of its `forward` line"
                fault = warning("backward-mismatch", message, operator.span_in(key, item.name))
                yield fault.suggest(item.name, sources)
            elif source and not _same_type(item, source):
                message = (
                    f"`{operator.name}` has `{item.type} {item.name}`, but its `forward` line has "
                    f"`{source.type} {source.name}`"
                )
                fault = warning("backward-mismatch", message, operator.span_in(key, item.name))
                yield fault.with_note("stated here", operator.span_in("forward", source.name))
