"""The declarations at namespace level, found by counting braces and skipping every body."""

import re
from typing import NamedTuple

from kernelwright.cxx.extents import next_code
from kernelwright.cxx.fragments import WORD, without_comments
from kernelwright.cxx.lexer import BLOCK_COMMENT, DIRECTIVE_REST, LINE_COMMENT, LITERAL
from kernelwright.cxx.outline import ALTERNATIVES, OPENERS, Outline

# As in `outline`, the first class is only for speed.
_ANY = rf"""{LINE_COMMENT}|{BLOCK_COMMENT}|{LITERAL}|[^{{}};\#]"""
_NEXT_MARK = re.compile(
    rf"(?:[\t\n\r !$-&(-.0-:<-z|~]+|{_ANY}){{0,4096}}(?P<mark>[{{}};]|\#{DIRECTIVE_REST})?", re.DOTALL
)
_NEXT_BRACE = re.compile(
    rf"(?:[\t\n\r !$-&(-.0-z|~]+|{_ANY}){{0,4096}}(?P<mark>[{{}}]|\#{DIRECTIVE_REST})?", re.DOTALL
)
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


def heads(outline: Outline, namespace: str = "") -> list[Head]:
    """Every namespace-level declaration. Macro calls with no `;` are part of the head that follows."""
    text = outline.text
    found: dict[int, Head] = {}
    namespaces: tuple[str, ...] = (namespace,)
    groups: list[_Group] = []
    depth = start = position = 0
    while position < len(text):
        match = (_NEXT_BRACE if depth else _NEXT_MARK).match(text, position)
        assert match
        mark, position = match["mark"], match.end()
        if mark is None:
            continue
        if mark[0] == "#":
            if outline.directives and not mark.startswith("#include"):
                state = _State(namespaces, depth, start)
                namespaces, depth, start = _after_directive(
                    outline, match.start("mark"), state, groups, found
                )
        elif depth:
            depth += 1 if mark == "{" else -1
            start = position if depth == 0 and start < 0 else start
        else:
            start = next_code(text, start)
            head = text[start : position - 1]
            if mark == "{" and head.count("(") > head.count(")") and _has_open_parenthesis(head):
                depth = 1  # A default argument, or a lambda: the head goes on after it.
                continue
            if head:
                found[start] = Head(start, position - 1, namespaces[-1])
            start = position
            if mark == "}":
                namespaces = namespaces[:-1] or namespaces
            elif mark == "{":
                opened = _namespace_opened(head)
                if opened is None:
                    depth, start = 1, -1
                else:
                    namespaces += (namespaces[-1] + opened,)
    if start >= 0 and (start := next_code(text, start)) < len(text):
        found[start] = Head(start, len(text), namespaces[-1])
    return sorted(found.values())


def _has_open_parenthesis(head: str) -> bool:
    code = without_comments(head)
    return "#" not in code and code.count("(") > code.count(")")


def _namespace_opened(head: str) -> str | None:
    """What the `{` after `head` adds to names, or `None` if it opens a body."""
    if "namespace" not in head and "extern" not in head:
        return None
    match = _NAMESPACE.search(re.sub(r"#.*", "", without_comments(head))[-300:])
    if match is None:
        return None
    if match[1] or not match[2]:
        return ""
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
            state = state._replace(start=min(next_code(outline.text, state.start), offset))
        groups.append(_Group(offset, state, []))
    elif groups and (keyword in ALTERNATIVES or keyword == "endif"):
        group, branch = groups[-1], outline.branch_at(offset - 1)
        if state.start >= group.start and (code := next_code(outline.text, state.start)) < offset:
            found[code] = Head(code, offset, state.namespaces[-1])  # It may go on after the `#endif`.
        if branch and not (branch.keyword == "if" and branch.test in ("0", "false")):
            group.endings.append(state)
        state = group.before
        if keyword == "endif" and groups.pop().endings:
            state = group.endings[0]
        if state.start >= group.start:
            state = state._replace(start=offset)
    return state
