"""Decides what success is for each function, and which of its pointers are read."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, error
from kernelwright.trace.model import CType, Function, Kind, Parameter
from kernelwright.trace.recording.layout import MAX_CAPTURES
from kernelwright.trace.strings import is_count, length_of, returns_counted_text, words
from kernelwright.trace.tracer.hints import RESULT, Direction, Hints, Rule

MAX_SUCCESS_VALUES = 256

_INTEGERS = (Kind.SIGNED, Kind.UNSIGNED, Kind.ENUM, Kind.BOOL)
_POINTERS = (Kind.POINTER, Kind.STRING, Kind.FUNCTION_POINTER)
_SUCCESS_WORDS = ("zero", "nonzero", "nonnegative", "always")

# Guesses, from names split into lower-case words.
_SUCCESS_NAME = re.compile(r"(?:^|_)(?<!not_)(?<!no_)(?:success|ok|no_error)$")
_ENDINGS = ("stream_end", "done", "finished")
_DEVICE_NAME = re.compile(r"^d_|(?:^|_)(?:device|dev|gpu)_")
_ARRAY_NAME = re.compile(r"(?:array|list|extra|[^su]s)$")
_OUTPUT_NAME = re.compile(r"(?:^|_)(?:out|count|num|size|len|length|version)(?:_|$)")
_QUEUE_TYPE = re.compile(r"stream|queue", re.IGNORECASE)


class Success(NamedTuple):
    """A call succeeded if `result & mask == match`, or with `inverted`, if not."""

    mask: int = 0
    match: int = 0
    inverted: bool = False
    others: tuple[int, ...] = ()  # Further values of `match`.


class Meaning(NamedTuple):
    success: Success
    directions: dict[str, Direction]  # By parameter, or `RESULT`. Other pointers are not read.


def meaning_of(function: Function, hints: Hints) -> Meaning:
    success = _success(function, hints.success)
    rules = [rule for rule in hints.pointers if fnmatchcase(function.name, rule.function)]
    directions: dict[str, Direction] = {}
    for parameter in _values(function):
        direction = _guess(function, parameter, has_status=bool(success.mask))
        for rule in rules:
            if parameter.type.pointee is None or not fnmatchcase(parameter.name, rule.parameter):
                continue
            objection = _objection(function, parameter, rule)
            if objection and rule.source and rule.parameter == parameter.name:
                raise InputError(error("invalid-value", objection, rule.span))
            if not objection:
                direction = rule.direction
        if direction and len(directions) < MAX_CAPTURES - 1:  # One is kept for a struct as the result.
            directions[parameter.name] = direction
    return Meaning(success, directions)


def unused_rules(functions: Sequence[Function], hints: Hints) -> Iterator[Diagnostic]:
    """A user's rule that applies to nothing is a mistake."""
    names = [function.name for function in functions]
    for rule in hints.success:
        if rule.source and not any(_concerns(rule, function) for function in functions):
            message = f"`{rule.function}` is neither a function of the API nor the type of a result"
            yield error("unknown-key", message, rule.span).suggest(rule.function, names)
    for rule in (rule for rule in hints.pointers if rule.source):
        named = [function for function in functions if fnmatchcase(function.name, rule.function)]
        pointers = [each.name for function in named for each in _values(function) if each.type.pointee]
        if not named:
            message = f"the API has no function `{rule.function}`"
            yield error("unknown-key", message, rule.span).suggest(rule.function, names)
        elif not any(fnmatchcase(name, rule.parameter) for name in pointers):
            message = f"`{rule.function}` has no pointer `{rule.parameter}`"
            yield error("unknown-key", message, rule.span).suggest(rule.parameter, pointers)


def _values(function: Function) -> tuple[Parameter, ...]:
    return (*function.parameters, Parameter(RESULT, function.result, ""))


def _concerns(rule: Rule, function: Function) -> bool:
    return fnmatchcase(function.name, rule.function) or rule.function == function.result.spelling


def _success(function: Function, rules: Sequence[Rule]) -> Success:
    result = function.result
    values = dict(result.enumerators)
    is_number = result.kind in _INTEGERS + _POINTERS and result.size <= 8
    setting = _guess_success(values)
    for rule in (rule for rule in rules if _concerns(rule, function)):
        named = [part.strip() for part in rule.setting.split("|")]
        unknown = [part for part in named if _result_value(part, values, result) is None]
        if rule.setting == "always" or (is_number and (rule.setting in _SUCCESS_WORDS or not unknown)):
            setting = named
        elif rule.source and (is_number or rule.function == function.name):
            wrong = unknown[0] if unknown else rule.setting
            fault = error("invalid-value", f"`{wrong}` is not a result of `{function.name}`", rule.span)
            advice = "write `zero`, `nonzero`, `nonnegative`, `always`, or enumerators or numbers with `|`"
            raise InputError(fault.with_help(advice).suggest(wrong, values))
    mask = (1 << 8 * result.size) - 1
    if setting[0] in ("always", "nonnegative"):
        return Success() if setting[0] == "always" else Success(mask ^ mask >> 1)
    match, *others = dict.fromkeys((_result_value(part, values, result) or 0) & mask for part in setting)
    if len(others) >= MAX_SUCCESS_VALUES:
        message = f"at most {MAX_SUCCESS_VALUES} results of `{function.name}` can count as success"
        raise InputError(error("limit-exceeded", message, function.location))
    return Success(mask, match, setting == ["nonzero"], tuple(others))


def _guess_success(values: dict[str, int]) -> list[str]:
    # Beside `X_SUCCESS` there may be an `X_PARTIAL_SUCCESS`.
    candidates = [name for name in values if _SUCCESS_NAME.search(words(name))]
    if not candidates:
        return ["always"]
    best = min(candidates, key=lambda name: (values[name] != 0, len(name)))
    # `X_DONE` counts beside `X_OK`, and `X_ERROR_NOT_DONE` does not.
    stem = _SUCCESS_NAME.sub("", words(best))
    return [best, *(name for name in values if words(name).removeprefix(stem).lstrip("_") in _ENDINGS)]


def _result_value(text: str, values: dict[str, int], result: CType) -> int | None:
    """Of an enumerator, or of a number that the result can hold."""
    if not re.fullmatch(r"-?(?:0|[1-9][0-9]{0,19}|0x[0-9a-fA-F]{1,16})", text):
        return values.get(text)
    limit = 1 << 8 * result.size
    return int(text, 0) if -limit // 2 <= int(text, 0) < limit else None


def _is_writable_scalar(pointee: CType) -> bool:
    is_scalar = pointee.kind in (*_INTEGERS, *_POINTERS, Kind.FLOAT)
    return is_scalar and not pointee.const and (pointee.size > 1 or pointee.kind is Kind.BOOL)


def _guess(function: Function, parameter: Parameter, *, has_status: bool) -> Direction | None:
    """Errs towards not reading: in a GPU library, a pointer to numbers is usually the device's."""
    pointee, name = parameter.type.pointee, words(parameter.name)
    if pointee is None or _DEVICE_NAME.search(name):
        return None
    if parameter.type.kind is Kind.STRING:
        if parameter.name == RESULT:
            return None if returns_counted_text(function) else Direction(output=True, string=True)
        if length := length_of(function, parameter):
            return Direction(string=True, length=length.parameter, doubtful=length.doubtful)
        return Direction(string=True)
    if parameter.name == RESULT or parameter.type.length or _ARRAY_NAME.search(name):
        return None
    if not has_status or not _is_writable_scalar(pointee) or pointee.kind is Kind.FLOAT:
        return None
    if pointee.kind in (Kind.ENUM, *_POINTERS):
        return Direction(output=True)
    is_queued = any(_QUEUE_TYPE.search(each.type.spelling) for each in function.parameters)
    return Direction(output=True) if _OUTPUT_NAME.search(name) and not is_queued else None


def _objection(function: Function, parameter: Parameter, rule: Rule) -> str | None:
    direction, pointee = rule.direction, parameter.type.pointee
    if direction is None or pointee is None:
        return None
    counts = [each.name for each in function.parameters if is_count(each)]
    if (
        direction.length
        and direction.length not in counts
        and not re.fullmatch("[0-9]{1,9}", direction.length)
    ):
        return f"`{direction.length}` is neither a number nor an integer parameter of `{function.name}`"
    if direction.string:
        return None if pointee.size <= 1 else f"`{parameter.name}` does not point to characters"
    if not pointee.size and not direction.length:
        return f"the size of what `{parameter.name}` points to is unknown; give it in bytes, as in `in[size]`"
    if rule.parameter == "*" and direction.output and not _is_writable_scalar(pointee):
        return "`*` stands only for pointers to a number or a pointer that may be written"
    return None
