"""Findings that a tree already has, so that a check fails only on new ones.

An entry names a rule, a file and the text of the line, but neither a line number nor a message: it
survives edits elsewhere in the file, and releases that reword a message.
"""

import os
from collections import Counter
from collections.abc import Iterable

from kernelwright.core.diagnostics import Diagnostic, InputError, error
from kernelwright.core.documents import parse_json, require_version
from kernelwright.core.inputs import read_source
from kernelwright.core.source import Span
from kernelwright.core.tables import json_text

VERSION = 1

_FIELDS = ("file", "code", "text")


def baseline_text(found: Iterable[Diagnostic], path: str) -> str:
    """The baseline to store at `path`."""
    keys = sorted(_key(finding.code, finding.span, path) for finding in found)
    return json_text({"version": VERSION, "findings": [dict(zip(_FIELDS, key, strict=True)) for key in keys]})


def new_findings(found: Iterable[Diagnostic], path: str) -> list[Diagnostic]:
    """Each entry excuses one finding, so a second copy of an old fault is new."""
    known = _read(path)

    def excuse(finding: Diagnostic, span: Span | None) -> bool:
        key = _key(finding.code, span, path)
        known[key] -= 1
        return known[key] >= 0

    rest = [finding for finding in found if not excuse(finding, finding.span)]
    # A disagreement between two places is still the old one if it is now reported at the other.
    return [finding for finding in rest if not any(excuse(finding, note.span) for note in finding.related)]


def _key(code: str, span: Span | None, baseline: str) -> tuple[str, ...]:
    file = os.path.relpath(span.file, os.path.dirname(os.path.abspath(baseline))) if span else ""
    text = " ".join(span.text.split()) if span else ""
    return (file.replace(os.sep, "/"), code, text)


def _read(path: str) -> Counter[tuple[str, ...]]:
    source = read_source(path)
    document = parse_json(source)
    try:
        require_version(source, document, VERSION)
        return Counter(tuple(entry[field] for field in _FIELDS) for entry in document["findings"])
    except (AttributeError, KeyError, TypeError):
        fault = error("invalid-value", "this is not a baseline of findings", source.span(0))
        raise InputError(fault.with_help("write it again with `--update-baseline`")) from None
