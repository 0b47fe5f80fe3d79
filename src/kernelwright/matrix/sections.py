"""Taking values of a stated kind out of a YAML mapping."""

from typing import Any

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map, Seq, describe

_KIND_NAMES: dict[type, str] = {
    Map: "a mapping",
    Seq: "a list",
    str: "text",
    bool: "true or false",
    int: "an integer",
}


def wrong_kind(what: str, wanted: str, value: object, span: Span) -> InputError:
    return InputError(error("invalid-value", f"{what} must be {wanted}, not {describe(value)}", span))


def take(mapping: Map, key: str, kind: type, default: Any = None) -> Any:
    """The key's value, or `default` if it is absent or empty."""
    value = mapping.get(key)
    if value is None:
        return default
    if type(value) is not kind:
        raise wrong_kind(f"`{key}`", _KIND_NAMES[kind], value, mapping.key_span(key))
    return value


def take_list(mapping: Map, key: str, kind: type) -> Any:
    """The key's list, all of whose items are of one kind; empty if it is absent."""
    items = take(mapping, key, Seq, ())
    for index, item in enumerate(items):
        if type(item) is not kind:
            raise wrong_kind(f"an item of `{key}`", _KIND_NAMES[kind], item, items.span(index))
    return items


def require(mapping: Map, key: str, kind: type) -> Any:
    value = take(mapping, key, kind)
    if value is None:
        raise InputError(error("invalid-value", f"`{key}` is missing", mapping.place))
    return value


def refuse_other_keys(mapping: Map, known: tuple[str, ...]) -> None:
    for key in mapping:
        if key not in known:
            fault = error("unknown-key", f"unknown key `{key}`", mapping.key_span(key))
            raise InputError(fault.suggest(key, known))
