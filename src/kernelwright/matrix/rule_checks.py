"""Misspelt keys in the rules of a user's dialect, which would otherwise do nothing without a word."""

from collections.abc import Iterator
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.core.yaml_data import Map, Seq
from kernelwright.matrix.defaults import expressions_of
from kernelwright.matrix.dialect import is_built_in
from kernelwright.matrix.suite import Suite


def idle_keys(suite: Suite) -> Iterator[Diagnostic]:
    """Built-in rules are left out: they serve several releases, whose fields differ."""
    expressions = list(expressions_of(suite.dialect.rules))
    own = [each for each in expressions if not is_built_in(each[2].span)]
    if not own or not suite.documents:
        return
    fields = suite.required_layout().fields
    given = {*fields, *suite.dialect.listed_keys, *_written_keys(suite), *(key for _, key, _ in expressions)}
    read = {*fields, *suite.dialect.other_keys}
    read.update(key for document in suite.documents for bug in document.known_bugs for key in bug)
    for expression, target, written in own:
        for key in sorted(expression.keys - given):
            message = f"this rule reads `{key}`, which no case has"
            yield warning("unknown-key", message, written.span).suggest(key, fields)
        if target and target not in read:
            message = f"this rule sets `{target}`, which is not a field and which nothing reads"
            yield warning("unknown-key", message, written.span).suggest(target, fields)


def _written_keys(suite: Suite) -> set[str]:
    keys = {target for document in suite.documents for _, target in document.dict_lists if target}
    waiting: list[Any] = [
        part for each in suite.documents for part in (each.defaults, each.functions, *each.tests)
    ]
    seen = set()
    while waiting:
        value = waiting.pop()
        if type(value) in (Map, Seq) and id(value) not in seen:
            seen.add(id(value))
            keys.update(value if type(value) is Map else ())
            waiting += value.values() if type(value) is Map else value
    return keys
