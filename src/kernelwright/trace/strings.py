"""Guesses which parameter is the length of a `const char *`, whose text then need not end in a zero."""

import re
from typing import NamedTuple

from kernelwright.trace.model import Function, Kind, Parameter

# These match names split into lower-case words.
_LENGTH_WORD = r"(?:n|num|cb|cch|sz|len|length|size|count|n?bytes?|n?chars)"
_LENGTH_NAME = re.compile(rf"(?:^|_){_LENGTH_WORD}$|(?:len|length|size|sz)$")
_LABEL_NAME = re.compile(r"(?:name|path|file|label|tag)$")
_UNNAMED = re.compile(r"arg\d+_*")


class Length(NamedTuple):
    parameter: str
    doubtful: bool  # The number may mean something else, so text that reaches it may go on.


def words(name: str) -> str:
    """`nByte` as `n_byte`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def is_count(parameter: Parameter) -> bool:
    return parameter.type.kind in (Kind.SIGNED, Kind.UNSIGNED) and parameter.type.size <= 8


def length_of(function: Function, string: Parameter) -> Length | None:
    """Errs towards finding one: what lies beyond a caller's text is not ours to show."""
    parameters = function.parameters
    position = parameters.index(string)
    for each in parameters:
        if _is_named_after(each, string):
            return Length(each.name, doubtful=False)
    # Strings in a row may share a length, as in `strncmp`.
    following = next((each for each in parameters[position:] if each.type.kind is not Kind.STRING), None)
    if following and _may_be_length(following, function):
        is_next = parameters[position + 1] is following
        is_named = _LENGTH_NAME.search(words(following.name))
        # In `create(name, size)`, the size is more likely the new object's.
        return Length(
            following.name, not (is_next and is_named) or bool(_LABEL_NAME.search(words(string.name)))
        )
    if position and _may_be_length(before := parameters[position - 1], function):
        owner = parameters[position - 2].type.pointee if position > 1 else None
        is_taken = owner is not None and owner.kind is not Kind.RECORD  # As in `(data, size, name)`.
        if not is_taken and (_is_size(before) or words(before.name).endswith(("len", "length"))):
            return Length(before.name, doubtful=True)
    return None


def returns_counted_text(function: Function) -> bool:
    """Whether it stores a length, which is taken for its result's: `const char *get(size_t *size)`."""
    for each in function.parameters:
        if each.type.pointee and not each.type.pointee.const and each.type.pointee.size > 1:
            stored = each._replace(type=each.type.pointee)
            if is_count(stored) and _looks_like_length(stored):
                return True
    return False


def _looks_like_length(count: Parameter) -> bool:
    return bool(_UNNAMED.fullmatch(count.name) or _LENGTH_NAME.search(words(count.name))) or _is_size(count)


def _is_size(parameter: Parameter) -> bool:
    return parameter.type.spelling.endswith("size_t")


def _is_named_after(count: Parameter, pointer: Parameter) -> bool:
    """As `key_len` and `nKey` are after `key`, `pKey` and `zKey`."""
    stem = re.escape(re.sub(r"^(?:p|z|p?sz)_", "", words(pointer.name)).strip("_"))
    pattern = f"{stem}_?{_LENGTH_WORD}|{_LENGTH_WORD}_?{stem}"
    return is_count(count) and re.fullmatch(pattern, words(count.name).strip("_")) is not None


def _may_be_length(count: Parameter, function: Function) -> bool:
    pointers = [each for each in function.parameters if each.type.pointee]
    is_taken = any(_is_named_after(count, each) for each in pointers)
    return is_count(count) and _looks_like_length(count) and not is_taken
