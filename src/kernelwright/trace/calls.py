"""Finds the calls of a tracing macro in source that cannot be compiled, and the function around each."""

import re
from bisect import bisect_right
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Source, Span
from kernelwright.cxx.declarations import read_function_head
from kernelwright.cxx.extents import next_code
from kernelwright.cxx.fragments import without_comments
from kernelwright.cxx.lexer import DIRECTIVE_REST, Token, tokenize
from kernelwright.cxx.outline import Branch, Outline
from kernelwright.cxx.scopes import Head, heads
from kernelwright.cxx.signatures import Param

# The text is read between these. Only if all its braces close is the last word outside every namespace.
_BEFORE, _AFTER = "namespace kernelwright {\n", "\n\n} end"


class Definition(NamedTuple):
    """The head of a function's definition, as it is written."""

    name: str
    parameters: tuple[Param, ...]
    variadic: bool
    exported: bool  # False if it is static, a template or a member, and so cannot define the API.


class Call(NamedTuple):
    """One use of a tracing macro. Offsets are into the text of `source`."""

    source: Source
    macro: Token
    inside: int  # Just past the `(`.
    first: tuple[Token, ...]  # The first argument.
    arguments: int  # How many.
    definition: Definition | None  # The outermost function around it.

    @property
    def span(self) -> Span:
        return self.source.span(self.macro.offset, self.macro.end)

    @property
    def first_word(self) -> str:
        """The first argument if it is one name, as a label is."""
        return self.first[0].text if len(self.first) == 1 and self.first[0].kind == "name" else ""


def find_calls(source: Source, macros: str) -> list[Call]:
    """Every call of a macro whose whole name matches the pattern `macros`, in every `#if` branch."""
    text = source.text
    outline = Outline(_BEFORE + text.replace("\ufeff", " ") + _AFTER)
    calls: list[Call] = []
    done = 0
    for match in re.finditer(rf"(?:{macros})\b", text):
        start = match.start()
        whole_word = not f"_{text[start - 1 : start]}".isidentifier() or start == 0
        if start >= done and whole_word and outline.is_code(len(_BEFORE) + start):
            call, done = _read_call(source, Token("name", match[0], start))
            calls += [call] if call else []
    return _with_definitions(calls, outline, source) if calls else []


def _read_call(source: Source, macro: Token) -> tuple[Call | None, int]:
    """The call that starts with `macro`, if it is one, and where it ends."""
    tokens = tokenize(source.text, macro.end)
    code = (token for token in tokens if token.kind not in ("space", "newline", "comment"))
    opening = next(code, None)
    if opening is None or opening.text != "(":
        return None, macro.end
    first: list[Token] = []
    depth, commas = 1, 0
    for token in code:
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0:
            count = commas + 1 if first or commas else 0
            return Call(source, macro, opening.end, tuple(first), count, None), token.end
        commas += depth == 1 and token.text == ","
        if not commas:
            first.append(token)
    span = source.span(macro.offset, macro.end)
    raise InputError(error("syntax-error", f"this call of `{macro.text}` is never closed", span))


def _with_definitions(calls: list[Call], outline: Outline, source: Source) -> list[Call]:
    found = heads(outline)
    # With a brace missing, every later function would seem to be part of an earlier one.
    if found[-1].namespace or found[-1].end < len(outline.text):
        last = next(head for head in reversed(found) if outline.text.startswith("{", head.end))
        message = "a `{` here or below is never closed, so the function around a tracing macro is not certain"
        raise InputError(error("syntax-error", message, source.span(max(last.end - len(_BEFORE), 0))))
    found.sort(key=lambda head: head.end)
    ends = [head.end - len(_BEFORE) for head in found]
    namespaces = set(re.findall(r"namespace\s+(\w+)", source.text))
    definitions: dict[int, Definition | None] = {}
    placed = []
    for call in calls:
        index = bisect_right(ends, call.macro.offset) - 1
        if index not in definitions:
            # An `#endif` may stand between a head and its body.
            has_body = outline.text.startswith("{", next_code(outline.text, found[index].end))
            definitions[index] = _definition(outline.text, found[index], namespaces) if has_body else None
        # A call that is part of the next head is not inside the body before it.
        in_body = found[index + 1].start - len(_BEFORE) > call.macro.offset
        definition = definitions[index] if in_body else None
        for head in _other_heads(outline, found, index, len(_BEFORE) + call.macro.offset):
            other = _definition(outline.text, head, namespaces)
            if definition and other and other.name != definition.name:
                definition = None
        placed.append(call._replace(definition=definition))
    return placed


def _other_heads(outline: Outline, found: list[Head], index: int, offset: int) -> list[Head]:
    """If an `#if` gives the body at `offset` its head, `found[index]`, the earlier heads in that `#if`."""
    around = _branches_at(outline, offset)
    closed = [branch for branch in _branches_at(outline, found[index].end - 1) if branch not in around]
    if not closed:
        return []
    first = closed[-1]
    while first.previous:
        first = first.previous
    earlier = found[bisect_right(found, first.start, key=lambda head: head.end) : index]
    return [head for head in earlier if not outline.text.startswith(";", head.end)]


def _branches_at(outline: Outline, offset: int) -> list[Branch]:
    """From the innermost outwards."""
    branches = []
    branch = outline.branch_at(offset)
    while branch:
        branches.append(branch)
        branch = branch.parent
    return branches


def _definition(text: str, head: Head, namespaces: set[str]) -> Definition | None:
    """`namespaces` tells `hip::hipInit`, which can be the API's, from a member of a class."""
    code = without_comments(text[head.start : head.end])
    if "#" in code:
        code = re.sub(rf"(?s)#{DIRECTIVE_REST}", " ", code)
    function = read_function_head(code)
    if function is None:
        return None
    *qualifiers, name = function.name.split("::")
    hidden = re.search(r"\b(?:static|template)\b", code[: function.name_start])
    variadic = bool(function.params) and function.params[-1].type == "..."
    parameters = function.params[:-1] if variadic else function.params
    return Definition(name, parameters, variadic, not hidden and namespaces.issuperset(qualifiers))
