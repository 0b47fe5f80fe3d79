"""Choosing which of a check's findings to report: by rule, and by waivers in the source."""

import re
from collections.abc import Collection, Iterable

from kernelwright.core.diagnostics import Diagnostic, InputError
from kernelwright.core.inputs import read_source
from kernelwright.core.source import Span

_WAIVER = r"kernelwright:\s*ignore(-file)?\[([^\]\n]*)\]"
_COMMENT_STARTS = ("#", "//", "/*", "*")
_WHOLE_FILE = 0

# Input that could not be read was not checked, so no selection or baseline may let it pass as clean.
_UNREAD = frozenset({"unreadable-file", "not-utf8", "syntax-error", "limit-exceeded"})


def is_unread_input(finding: Diagnostic) -> bool:
    return finding.severity == "error" and finding.code in _UNREAD


def selected(
    found: Iterable[Diagnostic], select: Collection[str], ignore: Collection[str]
) -> list[Diagnostic]:
    """Findings of the rules in `select`, or of all if it is empty, less those in `ignore`."""
    return [
        finding
        for finding in found
        if finding.code not in ignore and (not select or finding.code in select or is_unread_input(finding))
    ]


def without_waived(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Drop a finding if a comment at any of its places says `kernelwright: ignore[CODE]`."""
    waivers: dict[str, set[tuple[int, str]]] = {}

    def is_waived(code: str, span: Span | None) -> bool:
        if span is None or not span.line:
            return False
        if span.file not in waivers:
            waivers[span.file] = _waivers(span.file)
        return not waivers[span.file].isdisjoint([(span.line, code), (_WHOLE_FILE, code)])

    return [
        finding
        for finding in found
        if not is_waived(finding.code, finding.span)
        and not any(is_waived(finding.code, related.span) for related in finding.related)
    ]


def _waivers(path: str) -> set[tuple[int, str]]:
    """Lines and codes. A comment on a line of its own covers the next line that is not a comment."""
    try:
        source = read_source(path, strict=False)
    except InputError:
        return set()
    if "kernelwright:" not in source.text:
        return set()
    lines = source.text.split("\n")
    waived = set()
    for match in re.finditer(_WAIVER, source.text):
        first = last = source.line_of(match.start())
        while last < len(lines) and _is_comment(lines[last - 1]):
            last += 1
        covered = [_WHOLE_FILE] if match[1] else range(first, last + 1)
        waived |= {(line, code.strip()) for line in covered for code in match[2].split(",")}
    return waived


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT_STARTS)
