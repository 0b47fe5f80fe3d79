"""Specialises a kernel while a program runs, from the arguments that it is about to pass."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, UsageError, warning
from kernelwright.core.inputs import StrPath
from kernelwright.ptx.specializer import promises
from kernelwright.ptx.specializer.assumptions import (
    DEFAULT_UNROLL_BUDGET,
    NOTHING_KNOWN,
    Assumptions,
    PointerFact,
)
from kernelwright.ptx.specializer.judge import surroundings
from kernelwright.ptx.specializer.pipeline import Optimizer
from kernelwright.ptx.specializer.rewrite import entry_text, rewrite
from kernelwright.ptx.specializer.specialization import checked_settings
from kernelwright.ptx.syntax import Module, Variable, read_module
from kernelwright.ptx.syntax.tokens import mention_of

Dimensions = int | Sequence[int]

_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


class Variant(NamedTuple):
    """A kernel with the original's signature, for the launches that have the facts it was asked for with."""

    ptx: str
    entry: str
    loaded: Any  # What `load` returned for it.
    warnings: tuple[Diagnostic, ...]


class Kernel:
    """An entry that is parsed once. `load(ptx, entry)`, if given, is called once for each variant."""

    def __init__(
        self,
        input: StrPath | Module,
        entry: str | None = None,
        *,
        runtime: Iterable[promises.Name] = (),
        load: Callable[[str, str], Any] | None = None,
        cache_size: int = 256,
        disable: Iterable[str] = (),
        unroll_budget: int = DEFAULT_UNROLL_BUDGET,
        max_registers: int | None = None,
    ) -> None:
        if cache_size < 1:
            raise UsageError("the cache holds at least one variant")
        self._settings = checked_settings(disable, unroll_budget, max_registers)
        self._optimizer = Optimizer(input if isinstance(input, Module) else read_module(input), entry)
        self._entry = self._optimizer.entry
        names = list(runtime)
        self._knows_grid, self._knows_block = "grid" not in names, "block" not in names
        left = {promises.position_of(self._entry, name) for name in names if name not in ("grid", "block")}
        pointers = promises.pointer_parameters(self._optimizer)
        self._readers = [
            None if position in left else _reader(parameter, position in pointers, self._optimizer.widest)
            for position, parameter in enumerate(self._entry.parameters)
        ]
        self._load = load
        self._cache_size = cache_size
        self._variants: dict[Hashable, Variant] = {}
        self._surroundings = surroundings(self._optimizer.module, self._entry.item)
        self._warnings = tuple(_own_variables(self._optimizer))

    def variant(self, grid: Dimensions, block: Dimensions, arguments: Sequence[Any]) -> Variant:
        """The kernel for this launch. An array is anything with `__cuda_array_interface__`."""
        key = (
            (tuple(grid) if isinstance(grid, list) else grid) if self._knows_grid else None,
            (tuple(block) if isinstance(block, list) else block) if self._knows_block else None,
            self._facts(arguments),
        )
        # Taken out and put back, so that the first is always the one unused for longest.
        variant = self._variants.pop(key, None) or self._build(*key)
        self._variants[key] = variant
        for oldest in (
            list(self._variants)[: -self._cache_size] if len(self._variants) > self._cache_size else ()
        ):
            self._variants.pop(oldest, None)
        return variant

    def _facts(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """For each argument: None, its bytes, or for a pointer (alignment, buffer, an equal pointer)."""
        if len(arguments) != len(self._readers):
            raise UsageError(
                f"`{self._entry.name}` takes {len(self._readers)} arguments, not {len(arguments)}"
            )
        facts: list[Any] = []
        arrays = []
        widest = self._optimizer.widest
        for position, read in enumerate(self._readers):
            interface = read and getattr(arguments[position], "__cuda_array_interface__", None)
            if interface:
                arrays.append((*_extent(interface), position))
            facts.append(read(arguments[position]) if read and not interface else None)
        arrays.sort()
        buffer = end = -1
        first_at: dict[int, int] = {}
        for low, high, address, position in arrays:
            if low >= end:
                buffer = position
            end = max(end, high)
            bits = address | widest
            facts[position] = bits & -bits, buffer, first_at.setdefault(address, position)
        return tuple(facts)

    def _build(self, grid: Dimensions | None, block: Dimensions | None, facts: tuple[Any, ...]) -> Variant:
        values, pointers = {}, {}
        for position, fact in enumerate(facts):
            parameter = self._entry.parameters[position]
            if isinstance(fact, bytes):
                values[position] = NOTHING_KNOWN.including(0, len(fact), int.from_bytes(fact, "little"))
            elif fact and parameter.size != 8:
                raise UsageError(f"argument {position} is an array, but `{parameter.name}` is not a pointer")
            elif fact:
                alignment, buffer, first = fact
                same_as = None if first in (None, position) else (first, 0)
                pointers[position, 0] = PointerFact(alignment, buffer, None, same_as)
        for position in sorted(promises.pointer_parameters(self._optimizer) - values.keys()):
            pointers.setdefault((position, 0), PointerFact())
        sizes = promises.checked_sizes("grid", grid), promises.checked_block(self._entry, block)
        rewritten = rewrite(self._optimizer, Assumptions(values, pointers, *sizes), self._settings)
        ptx = entry_text(self._entry, rewritten).join(self._surroundings)
        loaded = self._load(ptx, self._entry.name) if self._load else None
        return Variant(ptx, self._entry.name, loaded, self._warnings + rewritten.warnings)


def _own_variables(optimizer: Optimizer) -> Iterator[Diagnostic]:
    """A warning for each variable without an initialiser that the entry, or a function, names."""
    module, entry = optimizer.module, optimizer.entry.item
    items = [item for item in module.definitions.values() if item.kind == "func" or item == entry]
    for variable in module.variables.values():
        if variable.space in ("global", "const") and variable.initializer is None:
            pattern = mention_of(variable.name)
            if any(pattern.search(module.source.text, item.start, item.end) for item in items):
                message = f"each variant has its own `{variable.name}`, which is zero until `load` sets it"
                yield warning("unshared-variable", message, module.source.span(variable.start))


def _extent(interface: dict[str, Any]) -> tuple[int, int, int]:
    """The first byte of an array, one past its last, and its address."""
    address, shape, strides = interface["data"][0], interface["shape"], interface.get("strides")
    size = int(interface["typestr"][2:].partition("[")[0])
    if strides is None or 0 in shape:
        # An empty array counts as a byte, to share a buffer with any array that starts where it does.
        return address, address + max(1, size * prod(shape)), address
    low = high = address
    for count, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += (count - 1) * stride
        else:
            high += (count - 1) * stride
    return low, high + size, address


def _reader(parameter: Variable, is_pointer: bool, widest: int) -> Callable[[Any], Hashable]:
    """A function that gives the facts of an argument that is not an array."""
    size, kind = parameter.size, "b" if parameter.shape else parameter.type[0]
    pack = struct.Struct(_FLOAT_FORMATS[parameter.type]).pack if parameter.type in _FLOAT_FORMATS else None

    def read(argument: Any) -> Hashable:
        try:
            if is_pointer:  # A bare address: nothing says where its buffer ends.
                bits = (0 if argument is None else argument.__index__()) | widest
                return (bits & -bits, None, None) if argument else bytes(size)
            if isinstance(argument, int) and kind != "f":
                return argument.to_bytes(size, "little", signed=argument < 0)
            if type(argument) in (int, float) and pack:
                return pack(argument)
            data = bytes(size) if argument is None else memoryview(argument).tobytes()
            dtype = getattr(argument, "dtype", None)
            if len(data) == size and (kind == "b" or dtype is None or (dtype.kind == "f") == (kind == "f")):
                return data
        except (AttributeError, OverflowError, TypeError, struct.error):
            pass
        raise UsageError(f"{argument!r:.60} does not fit `{parameter.declarator}`")

    return read
