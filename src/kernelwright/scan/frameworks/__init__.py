"""The dialects that come with kernelwright, one module each."""

from collections.abc import Iterable
from importlib import import_module

from kernelwright.core.diagnostics import UsageError, did_you_mean
from kernelwright.scan.dialect import Dialect

# The dialect's name, which is also its module's, and its class. The inventory keeps this order.
BUILT_IN = {
    "paddle": "Paddle",
}


def select_dialects(wanted: Iterable[str | Dialect] | None = None) -> list[Dialect]:
    """The dialects that are named or given; all the built-in ones for `None`."""
    chosen: dict[str, Dialect] = {}
    for each in BUILT_IN if wanted is None else wanted:
        dialect = _built_in(each) if isinstance(each, str) else each
        chosen[dialect.name] = dialect
    return [chosen.pop(name) for name in BUILT_IN if name in chosen] + list(chosen.values())


def _built_in(name: str) -> Dialect:
    if name not in BUILT_IN:
        hint = did_you_mean(name, BUILT_IN) or f"name one of {', '.join(BUILT_IN)}"
        raise UsageError(f"unknown dialect `{name}`; {hint}")
    dialect: Dialect = getattr(import_module(f"{__name__}.{name}"), BUILT_IN[name])()
    return dialect
