"""Findings as data, and the two exceptions that are the user's to fix."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from kernelwright.core.source import Span

Severity = Literal["error", "warning", "note"]


class Related(NamedTuple):
    """A second place that explains a finding."""

    message: str
    span: Span | None


class Diagnostic(NamedTuple):
    """The message says what is wrong, in lower case with code in backticks; `help` says what to do."""

    severity: Severity
    code: str  # Explained in a `rules.toml`.
    message: str
    span: Span | None
    related: tuple[Related, ...] = ()
    help: str | None = None

    def with_note(self, message: str, span: Span | None = None) -> "Diagnostic":
        return self._replace(related=(*self.related, Related(message, span)))

    def with_help(self, text: str | None) -> "Diagnostic":
        return self._replace(help=text) if text else self

    def suggest(self, word: str, known: Iterable[str]) -> "Diagnostic":
        """Add "did you mean", if something in `known` is close to `word`."""
        return self.with_help(did_you_mean(word, known))

    def __str__(self) -> str:
        return f"{self.span or 'kernelwright'}: {self.severity}: {self.message} [{self.code}]"


def error(code: str, message: str, span: Span | None) -> Diagnostic:
    return Diagnostic("error", code, message, span)


def warning(code: str, message: str, span: Span | None) -> Diagnostic:
    return Diagnostic("warning", code, message, span)


def note(code: str, message: str, span: Span | None) -> Diagnostic:
    return Diagnostic("note", code, message, span)


class InputError(Exception):
    """The input has faults, so there is no result. The command exits 1."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class UsageError(Exception):
    """The call is wrong, or the environment lacks something. The command exits 2."""


def missing_extra(extra: str, purpose: str) -> UsageError:
    command = f'pip install ".[{extra}]"'
    return UsageError(f"{purpose} needs the `{extra}` extra: run `{command}` in kernelwright's source folder")


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def raise_if_errors(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Raise all of them if one is an error; otherwise return the warnings and notes."""
    found = tuple(diagnostics)
    if has_errors(found):
        raise InputError(*found)
    return found


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` most likely misspells."""
    from difflib import get_close_matches

    by_folded = {name.lower(): name for name in sorted(known, reverse=True) if name != word}
    matches = get_close_matches(word.lower(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    match = closest(word, known)
    return None if match is None else f"did you mean `{match}`?"
