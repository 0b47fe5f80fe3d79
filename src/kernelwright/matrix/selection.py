"""Choosing records by the values of their fields."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kernelwright.core.diagnostics import UsageError, did_you_mean
from kernelwright.matrix.blocks import Block
from kernelwright.matrix.columns import Column, Vector, first_fault, settled
from kernelwright.matrix.expressions import ExpressionError, Scope, matches, parse_expression
from kernelwright.matrix.keys import PLATFORMS
from kernelwright.matrix.known_bugs import KNOWN_BUG, split_platforms
from kernelwright.matrix.records import Records

Formula = Callable[[Block], Any]

_CHOICES = re.compile(r"\s*(\w+)\s*=(?!=)(.*)", re.DOTALL)


def select(records: Records, conditions: Sequence[str], platform: str | None = None) -> Records:
    for test in tests_for(records, conditions, platform):
        records = records.with_blocks(_meeting(records, test))
    return records


def tests_for(records: Records, conditions: Sequence[str], platform: str | None) -> list[Formula]:
    """For each condition, a function from a piece to the settled condition that its rows meet it."""
    tests = []
    for condition in conditions:
        choices = _CHOICES.fullmatch(condition)
        tests.append(_one_of(records, choices[1], choices[2]) if choices else formula(records, condition))
    if platform and "category" in records.layout.fields:
        tests.append(_of_field(records, "category", lambda category: category != KNOWN_BUG))
    if platform and PLATFORMS in records.layout.fields:
        tests.append(_of_field(records, PLATFORMS, lambda names: platform not in split_platforms(str(names))))
    return list(map(_for_any_shape, tests))


def _for_any_shape(test: Formula) -> Formula:
    """A grouped record meets a condition if one of its shapes does."""
    return lambda piece: settled(
        piece.grid.apply(lambda each: any(each) if type(each) is Vector else each, test(piece))
    )


def formula(records: Records, text: str) -> Formula:
    """An expression over the fields, as a function from a piece to its values there."""
    try:
        expression = parse_expression(text, lambda key, constant: _spelling(records, key, constant))
    except ExpressionError as failure:
        raise UsageError(f"invalid expression `{text}`: {failure}") from None
    decoders = {key: records.decoder(key) for key in sorted(expression.keys)}

    def evaluate(piece: Block) -> Any:
        values = {key: decoder.column(piece) for key, decoder in decoders.items()}
        result = expression.evaluate(Scope(piece.grid, values, {}))
        kept = True if piece.keep is None else Column(piece.grid.every_axis, piece.keep)
        if fault := first_fault(piece.grid, result, kept):
            raise UsageError(f"cannot compute `{text}`: {fault[0]}")
        return result

    return evaluate


def _spelling(records: Records, key: str, constant: Any) -> Any:
    """The constant as the field's decoder gives it, so that an enum's aliases and numbers compare equal."""
    field = records.decoder(key).field
    if field.enum is None:
        if (field.code == "c") != isinstance(constant, str):
            raise UsageError(f"`{key}` is a `{field.type_name}`, and never equals {constant!r}")
        return constant
    if isinstance(constant, str):
        meaning = records.layout.enum_values.get(constant)
        if constant not in field.enum.values and (meaning is None or meaning.enum.name != field.enum.name):
            advice = did_you_mean(constant, field.enum.values)
            raise UsageError(
                f"`{constant}` is not a name of `{field.enum.name}`" + (f"; {advice}" if advice else "")
            )
        constant = field.enum.values.get(constant, meaning and meaning.value)
    return field.enum.names().get(constant, constant)


def _one_of(records: Records, key: str, text: str) -> Formula:
    """`FIELD=A,B`: values need no quotes, and text and enum names may be shell patterns."""
    field = records.decoder(key).field
    patterns, values = [], set()
    for word in map(str.strip, text.split(",")):
        if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
            word = word[1:-1]
        if field.code == "c" or (field.enum and any(sign in word for sign in "*?[")):
            patterns.append(word)
        else:
            values.add(_spelling(records, key, _number(word)))
    wants_nan = any(value != value for value in values)

    def test(value: Any) -> bool:
        if type(value) is Vector:
            return any(map(test, value))
        if value in values or (wants_nan and value != value):
            return True
        return type(value) is str and any(matches(value, pattern) for pattern in patterns)

    return _of_field(records, key, test)


def _number(word: str) -> Any:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(word, word)


def _of_field(records: Records, key: str, test: Callable[[Any], bool]) -> Formula:
    decoder = records.decoder(key)
    return lambda piece: piece.grid.apply(test, decoder.column(piece))


def _meeting(records: Records, test: Formula) -> Iterator[Block]:
    for piece in records.pieces():
        grid = piece.grid
        holds = test(piece)
        if type(holds) is Column:
            yield piece.keeping(grid.spread_bytes(bytes(holds.values), holds.axes, grid.every_axis))
        elif holds:
            yield piece
