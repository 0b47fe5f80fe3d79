"""What a check of bindings has found so far, and how far it got with each operator."""

import re
from collections.abc import Callable

from kernelwright.check.places import Places
from kernelwright.core.diagnostics import Diagnostic, note
from kernelwright.core.source import Span
from kernelwright.ops.parameters import Comparison
from kernelwright.scan.model import Kernel, Signature

_LONGEST_STATEMENT = 20_000


class Ledger:
    def __init__(self, root: str) -> None:
        self.places = Places(root)
        self.findings: list[Diagnostic] = []
        self.compared: set[str] = set()
        self.doubted: set[str] = set()

    def doubt(self, name: str, reason: str, span: Span) -> None:
        """Count an operator as unchecked. Only its first reason is shown."""
        if name not in self.doubted:
            self.doubted.add(name)
            self.findings.append(
                note("unchecked-operator", f"`{name}` is not checked in full: {reason}", span)
            )

    def record(self, name: str, comparison: Comparison, function: Signature) -> None:
        self.compared.add(name)
        if comparison.findings or comparison.unknown_types:
            place = self.places.span(function)
            self.findings += [
                each.with_note(f"`{function.name}` is here", place) for each in comparison.findings
            ]
            for kind in comparison.unknown_types[:1]:
                self.doubt(name, f"the type `{kind}` cannot be judged", place)

    def distinct_findings(self) -> tuple[Diagnostic, ...]:
        """By file and line. Of what several builds or backends have in common, the loudest."""
        distinct: dict[object, Diagnostic] = {}
        for finding in sorted(self.findings, key=lambda finding: finding.severity == "note"):
            distinct.setdefault((finding.span, finding.message), finding)
        return tuple(sorted(distinct.values(), key=lambda finding: finding.span or ()))

    def finder(self, statement: Kernel) -> Callable[[str], Span]:
        """Finds a word in the statement that starts at a record, or else gives the record's place."""

        def span_of(word: str) -> Span:
            source, span = self.places.source(statement.file), self.places.span(statement)
            start = source.line_starts()[span.line - 1] + span.column - 1
            text = source.text[start : start + _LONGEST_STATEMENT].partition(";")[0]
            pattern = rf"\b{re.escape(word)}\b" if word.isidentifier() else re.escape(word)
            found = re.compile(pattern).search(text, text.find('"') + 1) if word and '"' in text else None
            return source.span(start + found.start(), start + found.end()) if found else span

        return span_of
