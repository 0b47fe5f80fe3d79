"""From a product of axes to a block: values, default rules, known bugs, bytes."""

from collections.abc import Iterator, Sequence
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, error, warning
from kernelwright.core.source import Span
from kernelwright.matrix.blocks import SMALL_COLUMN, Block, Packed
from kernelwright.matrix.columns import ABSENT, WIDEST, Column, Grid, TooWideError, axes_of, entries_of
from kernelwright.matrix.defaults import ConditionError, Effect, Written, run_rules
from kernelwright.matrix.encoding import Encoder
from kernelwright.matrix.expressions import Scope
from kernelwright.matrix.groups import gather_shapes
from kernelwright.matrix.known_bugs import KnownBugs
from kernelwright.matrix.plan import INHERIT, Axis, Inherit, Row
from kernelwright.matrix.provenance import Change, Provenance, Test
from kernelwright.matrix.suite import Document, Suite

# Past this many faulty entries of one column, more messages would not help.
_MAX_PROBLEMS = 200


class Evaluator:
    """Evaluates the tests of one document, and adds what is wrong with them to `found`."""

    def __init__(
        self,
        suite: Suite,
        document: Document,
        defaults: Row,
        keys: set[str],
        encoders: dict[str, Encoder],
        bugs: KnownBugs,
        found: list[Diagnostic],
        *,
        checking: bool,
    ) -> None:
        self.dialect = suite.dialect
        self.defaults = defaults
        self.keys = keys.union(*document.known_bugs)
        self.encoders = encoders
        self.bugs = bugs
        self.found = found
        self.checking = checking
        fields = document.layout.fields.values()
        self.enum_fields = [field.name for field in fields if field.enum and not field.length]
        # Most fields keep their default, so each block starts from a record that has them all.
        self.base = bytearray(document.layout.size)
        self.unsettled: dict[str, Any] = {}
        for field in fields:
            value = defaults.get(field.name, ABSENT)
            data, problem = encoders[field.name].encode(value)
            self.base[field.offset : field.offset + len(data)] = data
            if problem:
                self.unsettled[field.name] = value

    def block(self, axes: Sequence[Axis], tests: Sequence[Test], starts: Sequence[int]) -> Block:
        """Raises `TooWideError`, having reported nothing, if the product must be cut."""
        scope = self._scope(axes)
        provenance = Provenance(tests, starts, scope.grid, [])
        if self.dialect.groups:
            gather_shapes(self.dialect.groups, scope)
        effects: list[Effect] = []
        faults: list[Diagnostic] = []
        try:
            run_rules(self.dialect.rules, scope, effects)
        except ConditionError as failure:
            fault = error(
                "rule-failed", f"cannot decide a rule: {failure.reason}", provenance.test(failure.row).span
            )
            faults.append(fault.with_note("the rule", failure.written.span))
        overridden = list(_overridden(scope, effects, provenance)) if self.checking else []
        changes: list[tuple[str, Any, Written | Span]] = [
            (effect.rule.key, effect.where, effect.rule.written) for effect in effects
        ]
        for key, where, cause in (*changes, *self.bugs.mark(scope)):
            provenance.changes.append(Change(key, axes_of(where), bytes(entries_of(where)), cause))
        block, problems = self._encode(scope, provenance)
        self.found += overridden
        if faults or problems:
            self.found += _root_causes(faults + problems)
        return block

    def _scope(self, axes: Sequence[Axis]) -> Scope:
        grid = Grid([axis.size for axis in axes if axis.size > 1])
        if max(grid.shape, default=1) > WIDEST:
            raise TooWideError
        scope = Scope(grid, {}, self.defaults, self.enum_fields)
        values, bit = scope.values, 1
        for axis in axes:
            if axis.size == 1:
                values.update(axis.rows[0])
                continue
            for key, shared in axis.columns(self.keys).items():
                column = Column(bit, shared.values, shared.kinds, shared.memo)
                values[key] = (
                    grid.apply(_laid_over, column, scope.get(key)) if Inherit in shared.kinds else column
                )
            bit <<= 1
        return scope

    def _encode(self, scope: Scope, provenance: Provenance) -> tuple[Block, list[Diagnostic]]:
        grid, base = scope.grid, self.base.copy()
        columns: dict[int, tuple[int, Packed]] = {}
        problems = []
        for key, value in (self.unsettled | scope.values).items():
            encoder = self.encoders.get(key)
            if encoder is None:
                continue
            field = encoder.field
            if type(value) is not Column:
                data, problem = encoder.encode(value)
                if problem:
                    problems.append(_located(problem, provenance, 0, key))
            else:
                data, packed, faulty = _encode_column(encoder, value)
                if packed:
                    columns[field.offset] = value.axes, packed
                if faulty:
                    rows = [(grid.first_row(value.axes, entry), each) for entry, each in faulty]
                    located = [_located(problem, provenance, row, key) for row, problem in rows]
                    # A range has one place for all its values.
                    problems += {each.span: each for each in reversed(located)}.values()
            base[field.offset : field.offset + field.size] = data.ljust(field.size, b"\0")
        return Block(grid, bytes(base), columns, provenance), problems


def _laid_over(value: Any, earlier: Any) -> Any:
    return earlier if value is INHERIT else value


def _encode_column(
    encoder: Encoder, column: Column
) -> tuple[bytes, Packed | None, list[tuple[int, Diagnostic]]]:
    """The first entry's bytes, the column's if they vary, and the entries that have a problem."""
    memo = column.memo
    if memo is not None and encoder in memo:
        known: tuple[bytes, Packed | None, list[tuple[int, Diagnostic]]] = memo[encoder]
        return known
    packed, faulty = encoder.encode_column(column)
    packed = packed.narrowed() if packed.count > SMALL_COLUMN else packed
    result = packed.entry(0), packed if packed.varies() else None, faulty[:_MAX_PROBLEMS]
    if memo is not None:
        memo[encoder] = result
    return result


def _located(problem: Diagnostic, provenance: Provenance, row: int, key: str) -> Diagnostic:
    if change := provenance.change(row, key):
        return problem._replace(span=provenance.test(row).span).with_note(f"`{key}` is set here", change.span)
    return problem._replace(span=provenance.given_at(row, key) or provenance.test(row).span)


def _root_causes(found: list[Diagnostic]) -> list[Diagnostic]:
    """A bad value spoils those computed from it, and a failed rule leaves fields without a value."""

    def rank(fault: Diagnostic) -> int:
        return 2 if fault.code == "missing-value" else int(fault.code == "rule-failed" or bool(fault.related))

    first = min((rank(each) for each in found if each.severity == "error"), default=0)
    return [each for each in found if each.severity != "error" or rank(each) == first]


def _overridden(scope: Scope, effects: list[Effect], provenance: Provenance) -> Iterator[Diagnostic]:
    """Where a rule marked as a quirk replaces a value that a test gives by another."""
    grid = scope.grid
    for rule, where, before, after in effects:
        if not rule.quirk or before is scope.defaults.get(rule.key, ABSENT):
            continue
        pairs = grid.apply(
            lambda acts, old, new: (old, new) if acts and old is not ABSENT and old != new else None,
            *(where, before, after),
        )
        seen = set()
        for entry, pair in enumerate(entries_of(pairs)):
            row = grid.first_row(axes_of(pairs), entry) if pair else 0
            if pair and (given := grid.entry(axes_of(before), row)) not in seen:
                seen.add(given)
                if span := provenance.given_at(row, rule.key):
                    found = warning(
                        "value-overridden", f"this `{rule.key}` is replaced by a computed value", span
                    )
                    example = f"{pair[0]} becomes {pair[1]} in this test"
                    yield found.with_note(example, provenance.test(row).span).with_help(rule.quirk)
