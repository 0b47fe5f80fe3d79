"""How many records each test, or each value of some fields, accounts for."""

from collections import Counter
from typing import Any, NamedTuple

from kernelwright.core.source import Span
from kernelwright.matrix.blocks import Block
from kernelwright.matrix.columns import Column
from kernelwright.matrix.decoding import tally
from kernelwright.matrix.plan import Plan, Union
from kernelwright.matrix.provenance import Test
from kernelwright.matrix.records import Records


class TestName(NamedTuple):
    """An entry of `Tests`."""

    name: str
    span: Span
    lists: tuple[tuple[str, int], ...]  # The lengths of its lists, the longest first.


def count_by(records: Records, *fields: str, per_test: bool = False) -> Counter[tuple[Any, ...]]:
    """The number of records for each combination of the fields' values.

    With `per_test`, each key starts with a `TestName`; for a data file, which has no tests, with None.
    """
    decoders = [records.decoder(field) for field in fields]
    counts: Counter[tuple[Any, ...]] = Counter()
    for piece in records.pieces():
        columns = [
            *([_tests_of(piece)] if per_test else []),
            *(decoder.column(piece) for decoder in decoders),
        ]
        tally(piece, piece.grid.apply(lambda *values: values, *columns), counts)
    return counts


def _tests_of(piece: Block) -> Any:
    provenance = piece.provenance
    if provenance is None:
        return None
    first, last = (provenance.test_number(row) for row in (piece.first, piece.first + piece.grid.size - 1))
    names = [_name_of(test) for test in provenance.tests[first : last + 1]]
    if first == last:
        return names[0]
    rows = range(piece.first, piece.first + piece.grid.size)
    return Column(piece.grid.every_axis, [names[provenance.test_number(row) - first] for row in rows])


def _name_of(test: Test) -> TestName:
    lengths: dict[str, int] = {}
    _measure(test.plan, lengths, set())
    lists = sorted((entry for entry in lengths.items() if entry[1] > 1), key=lambda entry: -entry[1])
    return TestName(test.name, test.span, tuple(lists))


def _measure(plan: Plan, lengths: dict[str, int], seen: set[Union]) -> None:
    """Where the items of a list bring further lists, the longest of each key counts."""
    for factor in plan:
        branches = factor.branches if isinstance(factor, Union) else [(factor,)]
        lengths[factor.key] = max(sum(branch[0].size for branch in branches), lengths.get(factor.key, 0))
        if isinstance(factor, Union) and factor not in seen:
            seen.add(factor)
            for branch in branches:
                _measure(branch[1:], lengths, seen)
