"""Diagnostics as a compiler prints them."""

from collections.abc import Iterable

from kernelwright.core.diagnostics import Diagnostic, Related
from kernelwright.core.source import Span
from kernelwright.core.tables import printable
from kernelwright.core.terminal import paint

_EXCERPT_WIDTH = 140
_GUTTER = 5


def render(diagnostics: Iterable[Diagnostic], *, color: bool = False) -> str:
    return "".join(f"{line}\n" for diagnostic in diagnostics for line in _lines(diagnostic, color))


def render_notes(notes: Iterable[Related], *, color: bool = False) -> str:
    """Places with their quoted lines, for a result that is no finding."""
    return "".join(f"{line}\n" for each in notes for line in _located("note", *each, color))


def _lines(diagnostic: Diagnostic, color: bool) -> list[str]:
    message = f"{diagnostic.message} [{diagnostic.code}]"
    lines = _located(diagnostic.severity, message, diagnostic.span, color)
    asides = []
    for related in diagnostic.related:
        if related.span:
            lines += _located("note", related.message, related.span, color)
        else:
            asides.append(f"note: {related.message}")
    if diagnostic.help:
        asides.append(f"help: {diagnostic.help}")
    return lines + [f"{'':{_GUTTER}} {paint('=', 'margin', color)} {printable(aside)}" for aside in asides]


def _located(severity: str, message: str, span: Span | None, color: bool) -> list[str]:
    place = paint(printable(f"{span or 'kernelwright'}:"), "bold", color)
    head = f"{place} {paint(severity + ':', severity, color)} {printable(message)}"
    if span is None or not span.text.strip() or span.column > len(span.text) + 1:
        return [head]
    text, column = _window(printable(span.text), span.column - 1)
    carets = "^" * max(1, min(span.width, len(text) - column))
    gutter = max(_GUTTER, len(str(span.line)))
    return [
        head,
        f"{paint(f'{span.line:{gutter}} |', 'margin', color)} {text}",
        f"{paint(' ' * gutter + ' |', 'margin', color)} {' ' * column}{paint(carets, severity, color)}",
    ]


def _window(text: str, column: int) -> tuple[str, int]:
    """The part of a long line that lies around the column."""
    if len(text) > _EXCERPT_WIDTH and column > _EXCERPT_WIDTH // 2:
        cut = column - _EXCERPT_WIDTH // 2
        text, column = "..." + text[cut:], column - cut + 3
    return (text if len(text) <= _EXCERPT_WIDTH else text[:_EXCERPT_WIDTH] + "..."), column
