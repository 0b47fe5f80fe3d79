"""TOML and JSON files that users write or store, with errors that name the line."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Source, Span

_UNREADABLE = "a value is nested too deeply, or a number is too long"


def parse_toml(source: Source) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(source.text)
    except tomllib.TOMLDecodeError as failure:
        problem, _, place = str(failure).rpartition(" (at ")
        numbers = [int(number) for number in re.findall(r"\d+", place)]
        span = source.span_at(*numbers) if numbers else source.span(len(source.text))
        raise InputError(error("syntax-error", problem[:1].lower() + problem[1:], span)) from None
    except (RecursionError, ValueError):
        raise InputError(error("limit-exceeded", _UNREADABLE, source.span(0))) from None


def parse_json(source: Source) -> Any:
    import json

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise InputError(error("duplicate-key", f"`{key}` is given twice", locate(source, key, key)))
            members[key] = value
        return members

    try:
        return json.loads(source.text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as failure:
        problem = failure.msg[:1].lower() + failure.msg[1:]
        raise InputError(error("syntax-error", problem, source.span(failure.pos))) from None
    except (RecursionError, ValueError):
        raise InputError(error("limit-exceeded", _UNREADABLE, source.span(0))) from None


def locate(source: Source, *keys: str, start: int = 0) -> Span:
    """The place of the last of `keys`, each sought as a key or table name after the one before it.

    The standard parsers keep no positions. A key that is not found leaves the place of the one before.
    """
    span = source.span(start)
    for key in keys:
        pattern = re.compile(rf"""#.*|(?<![\w-])({re.escape(key)})["']?[ \t]*[=:.\]]""")
        if found := next((match for match in pattern.finditer(source.text, start) if match[1]), None):
            span, start = source.span(*found.span(1)), found.end(1)
    return span


def refuse_unknown_keys(source: Source, table: Iterable[str], known: Iterable[str], *within: str) -> None:
    """`within` names the keys that lead to `table`."""
    known = list(known)
    faults = [
        error("unknown-key", f"unknown key `{key}`", locate(source, *within, key)).suggest(key, known)
        for key in table
        if key not in known
    ]
    if faults:
        raise InputError(*faults)


def require_version(source: Source, document: Mapping[str, Any], newest: int) -> int:
    """The format version that a stored file states, if this release reads it."""
    version = document.get("version")
    span = locate(source, "version")
    if type(version) is not int or version < 1:
        fault = error("unknown-version", "the file does not state the version of its format", span)
        raise InputError(fault.with_help(f"set `version` to {newest}"))
    if version > newest:
        fault = error("unknown-version", f"format version {version} is newer than this release reads", span)
        raise InputError(fault.with_help("upgrade kernelwright"))
    return version
