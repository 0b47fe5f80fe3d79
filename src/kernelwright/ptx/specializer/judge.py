"""Asks ptxas about one entry, and about rewrites of it."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from kernelwright.ptx.syntax import Function, Item, Module, parse_module, print_module
from kernelwright.ptx.syntax.tokens import blank_comments

if TYPE_CHECKING:
    from kernelwright.ptx.toolchain import Resources


class Judge:
    def __init__(self, module: Module, entry: Function) -> None:
        self.module = module
        self.entry = entry
        self._originals: dict[int | None, Resources | None] = {}

    @cached_property
    def _surroundings(self) -> list[str]:
        return surroundings(self.module, self.entry.item)

    def original(self, max_registers: int | None) -> Resources | None:
        if max_registers not in self._originals:
            text = self.module.source.text[self.entry.item.start : self.entry.item.end]
            self._originals[max_registers] = self.rewritten(text, max_registers)
        return self._originals[max_registers]

    def rewritten(self, definition: str, max_registers: int | None) -> Resources | None:
        """None if ptxas is missing, or rejects it."""
        from kernelwright.ptx.toolchain import AssemblyError, entry_resources  # Slow to import.

        module = parse_module(definition.join(self._surroundings))
        try:
            return entry_resources(module, self.entry.name, max_registers)
        except AssemblyError:
            return None


def surroundings(module: Module, own: Item) -> list[str]:
    """The module before and after the entry, without other entries: all would be read and compiled."""
    others = [item for item in module.definitions.values() if item.kind == "entry" and item != own]
    text = module.source.text
    whole = [text[: own.start], text[own.end :]]
    # Debug sections name their labels.
    if not others or any(item.kind == "section" for item in module.items):
        return whole
    rest = print_module(module, dict.fromkeys(others, ""))
    names = set(re.findall(r"[\w$]+", blank_comments(rest)))
    if any(item.name in names for item in others):
        return whole
    start = own.start - sum(item.end - item.start for item in others if item.start < own.start)
    return [rest[:start], rest[start + own.end - own.start :]]
