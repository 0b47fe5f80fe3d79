"""How many records each test, or each value of some fields, accounts for."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernelwright.core.source import Span
from kernelwright.matrix.blocks import Block
from kernelwright.matrix.columns import Column
from kernelwright.matrix.decoding import tally
from kernelwright.matrix.provenance import Test
from kernelwright.matrix.records import Records


class TestName(NamedTuple):
    """An entry of `Tests`."""

    name: str
    span: Span
    lists: tuple[tuple[str, int], ...]  # What multiplies its cases, the largest first.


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
    if len(provenance.tests) == 1:
        return _name_of(provenance.tests[0])
    rows = range(piece.first, piece.first + piece.grid.size)
    return Column(piece.grid.every_axis, [_name_of(provenance.test(row)) for row in rows])


def _name_of(test: Test) -> TestName:
    lists: Sequence[tuple[str, int]] = [(factor.key, factor.size) for factor in test.plan if factor.size > 1]
    return TestName(test.name, test.span, tuple(sorted(lists, key=lambda entry: -entry[1])))
