"""A check's findings for programs: JSON, GitHub annotations and SARIF 2.1.0."""

import os
from collections.abc import Sequence
from typing import Any

from kernelwright import __version__
from kernelwright.core.diagnostics import Diagnostic
from kernelwright.core.source import Span
from kernelwright.core.tables import json_text

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_GITHUB_TEXT = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY = _GITHUB_TEXT | str.maketrans({":": "%3A", ",": "%2C"})


def json_report(found: Sequence[Diagnostic], roots: Sequence[str], facts: dict[str, object]) -> str:
    """A file under one of `roots` is named relative to it."""

    def place(span: Span | None) -> dict[str, object]:
        if span is None:
            return {"file": None, "line": None, "column": None}
        return {"file": _relative(span.file, roots), "line": span.line, "column": span.column}

    diagnostics = [
        {"severity": finding.severity, "code": finding.code, "message": finding.message}
        | place(finding.span)
        | {"help": finding.help}
        | {"related": [{"message": related.message} | place(related.span) for related in finding.related]}
        for finding in found
    ]
    return json_text({"diagnostics": diagnostics} | facts)


def github_report(found: Sequence[Diagnostic]) -> str:
    lines = []
    for finding in found:
        properties: dict[str, object] = {}
        if span := finding.span:
            properties = {"file": _relative(span.file, ["."]), "line": span.line or 1, "col": span.column}
        properties["title"] = finding.code
        listed = ",".join(
            f"{key}={str(value).translate(_GITHUB_PROPERTY)}" for key, value in properties.items()
        )
        lines.append(
            f"::{_GITHUB_LEVELS[finding.severity]} {listed}::{_prose(finding).translate(_GITHUB_TEXT)}\n"
        )
    return "".join(lines)


def sarif_report(found: Sequence[Diagnostic]) -> str:
    import json

    from kernelwright.core.rules import all_rules

    codes = {finding.code for finding in found}
    rules = {
        rule.code: {
            "id": rule.code,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.reason},
        }
        for rule in all_rules()
        if rule.code in codes
    }
    run = {
        "tool": {"driver": {"name": "kernelwright", "version": __version__, "rules": list(rules.values())}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in found],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(finding: Diagnostic) -> dict[str, Any]:
    # In a SARIF message, brackets make a link and braces a placeholder.
    escapes = str.maketrans({"[": "\\[", "]": "\\]", "\\": "\\\\", "{": "{{", "}": "}}"})
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": {"text": _prose(finding).translate(escapes)},
        "locations": [_sarif_location(finding.span)] if finding.span else [],
        "relatedLocations": [
            {"id": index, "message": {"text": related.message.translate(escapes)}}
            | _sarif_location(related.span)
            for index, related in enumerate(finding.related)
            if related.span
        ],
    }


def _sarif_location(span: Span) -> dict[str, Any]:
    from urllib.parse import quote

    path = _relative(span.file, ["."])
    uri = ("file://" if os.path.isabs(path) else "") + quote(os.fsencode(path))
    region = {"startLine": span.line, "startColumn": span.column, "endColumn": span.column + span.width}
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}} | ({"region": region} if span.line else {})
    }


def _prose(finding: Diagnostic) -> str:
    notes = [f"{related.span or 'note'}: {related.message}" for related in finding.related]
    return "\n".join([finding.message, *notes, *([f"help: {finding.help}"] if finding.help else [])])


def _relative(file: str, roots: Sequence[str]) -> str:
    absolute = os.path.abspath(file)
    for root in roots:
        folder = os.path.join(os.path.abspath(root), "")
        if absolute.startswith(folder):
            return absolute.removeprefix(folder).replace(os.sep, "/")
    return file
