"""Chooses the calls to inline, so that a launch's facts reach into the functions that it calls."""

from __future__ import annotations

from kernelwright.ptx.syntax import Function, Instruction, Label, Module, Variable

NAME = "inline"
MOST_INSTRUCTIONS = 200  # In one callee.
MOST_CALLS = 64  # In one entry.
MOST_DEPTH = 4


def inlinable(module: Module, name: str, callers: tuple[str, ...], inlined: int) -> Function | None:
    """The callee, if it is small, is not recursive, and has no memory of its own."""
    item = module.definitions.get(name)
    if item is None or item.kind != "func" or name in callers:
        return None
    # The linker may replace a weak definition.
    if (
        len(callers) > MOST_DEPTH
        or inlined >= MOST_CALLS
        or module.source.text.startswith(".weak", item.start)
    ):
        return None
    callee = module.function(name)
    if any(isinstance(item, Variable) and item.space not in ("reg", "param") for item in callee.body):
        return None
    if any(variable.space != "param" for variable in (*callee.parameters, *callee.results)):
        return None
    return callee if sum(isinstance(item, Instruction) for item in callee.body) <= MOST_INSTRUCTIONS else None


def means_the_same(module: Module, entry_name: str, name: str) -> bool:
    """Whether a name that a callee uses is neither hidden in the entry nor declared after it."""
    entry = module.function(entry_name)
    if any(
        isinstance(item, Variable | Label) and item.name == name for item in entry.parameters + entry.body
    ):
        return False
    if name in module.variables:
        return module.variables[name].start < entry.item.start
    return next((item.start for item in module.items if item.name == name), 0) <= entry.item.start
