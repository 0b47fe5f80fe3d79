"""The declarations at namespace level, found by counting braces and skipping every body."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from kernelwright.cxx.extents import next_code
from kernelwright.cxx.fragments import WORD, without_comments
from kernelwright.cxx.lexer import (
    BLOCK_COMMENT,
    DIRECTIVE_REST,
    LINE_COMMENT,
    LITERAL,
    SIMPLE_COMMENT,
    SIMPLE_INCLUDE,
    SIMPLE_STRING,
    any_number_of,
)
from kernelwright.cxx.outline import ALTERNATIVES, OPENERS, Outline

_BODY_DEPTH = 6  # Bodies that nest deeper, or hold something unusual, are entered brace by brace.

# ASCII other than quotes, `#`, `/` and braces; then also other than `;`. Negated classes are slower.
_BODY_CODE = r"[\t\n\r !$-&(-.0-z|~]++"
_HEAD_CODE = r"[\t\n\r !$-&(-.0-:<-z|~]++"
_USUAL = SIMPLE_COMMENT, SIMPLE_STRING, r"/(?![/*])", r"/\*[^*]*+\*/", r"\#pragma[\w ]*+\n"
_BLANK = any_number_of(r"\s++", SIMPLE_COMMENT, SIMPLE_INCLUDE)


def _marks(stops: str, *crossed: str) -> re.Pattern[str]:
    """Crosses what it can, then takes one of `stops`, a directive, or whatever else was in the way."""
    return re.compile(
        rf"(?P<blank>{_BLANK}){any_number_of(*crossed, *_USUAL, SIMPLE_INCLUDE)}"
        rf"(?:(?P<mark>[{stops}]|\#{DIRECTIVE_REST})|{LINE_COMMENT}|{BLOCK_COMMENT}|{LITERAL}|.|)",
        re.DOTALL,
    )


@cache
def _next_brace() -> re.Pattern[str]:
    block = "(?!)"
    for _ in range(_BODY_DEPTH):
        block = rf"\{{{any_number_of(_BODY_CODE, block, *_USUAL)}\}}"
    return _marks("{}", _BODY_CODE, block)


_NEXT_MARK = _marks("{};", _HEAD_CODE)
_NAMESPACE = re.compile(r'(?:(\binline\s+)?\bnamespace\b([\w\s:]*)|\bextern\s*"C\+*"\s*)\Z')


class Head(NamedTuple):
    """A declaration up to its `;`, or up to the `{` of its body, in any branch of an `#if`."""

    start: int
    end: int  # Of that `;` or `{`, or of the directive or `}` that cuts it short.
    namespace: str  # Such as `phi::fusion::`; empty at the top.


class _State(NamedTuple):
    namespaces: tuple[str, ...]  # The whole prefix inside each open namespace.
    depth: int  # Of the braces open inside the innermost.
    start: int  # Where the current head may begin, or -1 inside a body.


class _Group(NamedTuple):
    """An open `#if`."""

    start: int
    before: _State
    endings: list[_State]


def heads(outline: Outline, namespace: str = "", until: int | None = None) -> list[Head]:
    """Every namespace-level declaration. Macro calls with no `;` are part of the head that follows.

    With `until`, those that start after that offset may be left out.
    """
    text = outline.text
    found: dict[int, Head] = {}
    namespaces: tuple[str, ...] = (namespace,)
    groups: list[_Group] = []
    depth = start = position = 0
    until = len(text) if until is None else until
    while position < len(text) and (position <= until or 0 <= start <= until or groups):
        match = (_next_brace() if depth else _NEXT_MARK).match(text, position)
        assert match
        if start == position:
            start = match.end("blank")
        mark, position = match["mark"], match.end()
        if mark is None:
            continue
        if mark[0] == "#":
            if start == match.start("mark") and not mark.lstrip("# \t").startswith(("if", "el", "endif")):
                start = position
            elif outline.directives:
                state = _State(namespaces, depth, start)
                namespaces, depth, start = _after_directive(
                    outline, match.start("mark"), state, groups, found
                )
        elif depth:
            depth += 1 if mark == "{" else -1
            start = position if depth == 0 and start < 0 else start
        else:
            if text[start] in "#/\\":
                start = next_code(text, start)
            head = text[start : position - 1]
            if mark == "{" and head.count("(") > head.count(")") and _has_open_parenthesis(head):
                depth = 1  # A default argument, or a lambda: the head goes on after it.
                continue
            if head:
                found[start] = tuple.__new__(Head, (start, position - 1, namespaces[-1]))
            start = position
            if mark == "}":
                namespaces = namespaces[:-1] or namespaces
            elif mark == "{":
                opened = _namespace_opened(head) if "namespace" in head or "extern" in head else None
                if opened is None:
                    depth, start = 1, -1
                else:
                    namespaces += (namespaces[-1] + opened,)
    if position == len(text) and start >= 0 and (start := next_code(text, start)) < len(text):
        found[start] = Head(start, len(text), namespaces[-1])
    return sorted(found.values())


def _has_open_parenthesis(head: str) -> bool:
    code = without_comments(head)
    return "#" not in code and code.count("(") > code.count(")")


@lru_cache(maxsize=256)
def _namespace_opened(head: str) -> str | None:
    """What the `{` after `head` adds to names, or `None` if it opens a body."""
    code = without_comments(head)
    match = _NAMESPACE.search((re.sub(r"#.*", "", code) if "#" in code else code)[-300:])
    if match is None:
        return None
    if match[1] or not match[2]:
        return ""
    if (name := match[2].strip()).isidentifier():
        return name + "::"
    # Of `namespace EXPORTED name`, only the last word is the name.
    return "".join(words[-1] + "::" for part in match[2].split("::") if (words := WORD.findall(part)))


def _after_directive(
    outline: Outline, offset: int, state: _State, groups: list[_Group], found: dict[int, Head]
) -> _State:
    """Each branch of an `#if` starts from the same braces, and the first live one says how they end."""
    count = outline.directives_before(offset)
    keyword = outline.directives[count - 1].keyword if outline.directives[count - 1].start == offset else ""
    if keyword in OPENERS:
        if state.depth == 0:
            state = state._replace(start=next_code(outline.text, state.start, offset))
        groups.append(_Group(offset, state, []))
    elif groups and (keyword in ALTERNATIVES or keyword == "endif"):
        group, branch = groups[-1], outline.branch_at(offset - 1)
        if state.start >= group.start and (code := next_code(outline.text, state.start, offset)) < offset:
            found[code] = Head(code, offset, state.namespaces[-1])  # It may go on after the `#endif`.
        if branch and not (branch.keyword == "if" and branch.test in ("0", "false")):
            group.endings.append(state)
        state = group.before
        if keyword == "endif" and groups.pop().endings:
            state = group.endings[0]
        if state.start >= group.start:
            state = state._replace(start=offset)
    return state
