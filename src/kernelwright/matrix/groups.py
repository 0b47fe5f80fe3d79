"""Grouped cases: one record that holds several shapes, as hipBLASLt's grouped GEMM does."""

from itertools import product
from math import prod
from operator import itemgetter
from typing import Any

from kernelwright.core.yaml_data import Map, Seq
from kernelwright.matrix.columns import ABSENT, NoValue, Vector, settled
from kernelwright.matrix.dialect import Groups
from kernelwright.matrix.expressions import Scope

MAX_SHAPES = 100_000


def gather_shapes(groups: Groups, scope: Scope) -> None:
    """In grouped cases, give each of the group's keys one element for each shape."""
    switch = scope.get(groups.switch)
    if settled(switch) is False:
        return

    def sizes(grouped: Any, items: Any, *given: Any) -> tuple[Any, ...]:
        if not settled(grouped):
            return given
        shapes = _product(given) if items is ABSENT else _listed(groups, items)
        return (
            (shapes,) * len(given)
            if isinstance(shapes, NoValue)
            else tuple(map(Vector, zip(*shapes, strict=True)))
        )

    gathered = scope.grid.apply(sizes, switch, *map(scope.get, (groups.list, *groups.keys)))
    for place, key in enumerate(groups.keys):
        scope.values[key] = scope.grid.apply(itemgetter(place), gathered)


def _product(given: tuple[Any, ...]) -> list[tuple[Any, ...]] | NoValue:
    lists = [value if type(value) is Seq else [value] for value in given]
    count = prod(map(len, lists))
    if not 0 < count <= MAX_SHAPES:
        return NoValue(f"a grouped case needs 1 to {MAX_SHAPES:,} shapes, and this one has {count:,}")
    return list(product(*lists))


def _listed(groups: Groups, items: Any) -> list[tuple[Any, ...]] | NoValue:
    items = items if type(items) is Seq else [items]
    if not items or not all(type(item) is Map and item.keys() >= set(groups.keys) for item in items):
        return NoValue(f"a grouped case's `{groups.list}` must list mappings with {', '.join(groups.keys)}")
    return [tuple([item[key] for key in groups.keys]) for item in items]
