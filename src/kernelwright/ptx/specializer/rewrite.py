"""Puts an optimised body into the text of its entry: alone, or behind a guard."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.ptx.flow.program import Unsupported
from kernelwright.ptx.specializer.assumptions import Assumptions, Reliance, Settings
from kernelwright.ptx.specializer.guard import guard_lines
from kernelwright.ptx.specializer.pipeline import Body, Optimizer
from kernelwright.ptx.specializer.substitute import substitute_parameters
from kernelwright.ptx.ssa.builder import Remark
from kernelwright.ptx.syntax import Function, Instruction, Label, Variable
from kernelwright.ptx.syntax.tokens import blank_comments


class Rewritten(NamedTuple):
    """An entry's new body, from its `{` to its `}`, and what goes with it."""

    body: str
    directives: tuple[str, ...]
    reliance: Reliance
    remarks: list[Remark]
    warnings: tuple[Diagnostic, ...] = ()

    def reads(self, parameter: Variable) -> bool:
        pattern = rf"(?<![\w$%]){re.escape(parameter.name)}(?![\w$])"
        return parameter.name in self.body and bool(re.search(pattern, blank_comments(self.body)))


def rewrite(optimizer: Optimizer, assumptions: Assumptions, settings: Settings) -> Rewritten:
    entry = optimizer.entry
    try:
        body = optimizer.optimize(assumptions, settings)
    except Unsupported as refusal:
        return _barely_rewritten(entry, assumptions, settings, refusal)
    if settings.guarded and body.reliance:
        text = _guarded(entry, body, optimizer.prefix)
    else:
        has_sections = any(item.kind == "section" for item in optimizer.module.items)
        text = _alone(entry, body, has_sections)
    return Rewritten(text, body.directives, body.reliance, body.remarks)


def entry_text(entry: Function, rewritten: Rewritten, kept: Sequence[int] | None = None) -> str:
    """The whole entry, with only the parameters at the positions `kept`."""
    text, (start, end) = entry.source.text, entry.parameter_list
    parameters = text[start:end]
    if kept is not None and len(kept) < len(entry.parameters):
        listed = ",".join(f"\n\t{entry.parameters[position].declarator}" for position in kept)
        parameters = in_style_of(entry, f"({listed}\n)")
    tuning = text[end : entry.item.body_start]
    if rewritten.directives:
        lines = "".join(f"{directive}\n" for directive in rewritten.directives)
        tuning += in_style_of(entry, lines if tuning.endswith("\n") else "\n" + lines)
    return text[entry.item.start : start] + parameters + tuning + rewritten.body


def in_style_of(entry: Function, text: str) -> str:
    """New text with the line ends of the file."""
    source = entry.source.text
    first = source.find("\n")
    return text.replace("\n", "\r\n") if first > 0 and source[first - 1] == "\r" else text


def _original_body(entry: Function) -> str:
    return entry.source.text[entry.item.body_start : entry.item.end]


def _alone(entry: Function, body: Body, has_sections: bool) -> str:
    variables = [
        item for item in entry.body if isinstance(item, Variable) and item.space not in ("reg", "param")
    ]
    # Debug sections name the labels. Those before the first instruction stay there; the rest go last.
    first = next((item.start for item in entry.body if isinstance(item, Instruction)), 0)
    labels = [item for item in entry.body if isinstance(item, Label)] if has_sections else []
    lines = [
        "{",
        *[f"\t{variable}" for variable in variables],
        *[str(label) for label in labels if label.start < first],
        *body.lines,
        *[str(label) for label in labels if label.start >= first],
        "}",
    ]
    return in_style_of(entry, "\n".join(lines))


def _guarded(entry: Function, body: Body, prefix: str) -> str:
    """The original body keeps its text. It comes first, since it declares the variables of both."""
    label = f"${prefix}_specialized"
    guard = guard_lines(entry, body.reliance, prefix, label)
    last = entry.body[-1] if entry.body else None
    ends_itself = isinstance(last, Instruction) and last.opcode == "ret" and last.guard is None
    before = "\n".join(["{", f"\t// Launches that pass this test run {label}.", *guard])
    after = "\n".join([*["\tret;"] * (not ends_itself), f"{label}:", "\t{", *body.lines, "\t}", "}"])
    return in_style_of(entry, before) + _original_body(entry)[1:-1] + in_style_of(entry, after)


def _barely_rewritten(
    entry: Function, assumptions: Assumptions, settings: Settings, refusal: Unsupported
) -> Rewritten:
    """For an entry that the passes cannot take. Without a guard to pay for, constants still go in."""
    reliance, text = Reliance(), _original_body(entry)
    outcome = "is left as it is"
    if not settings.guarded and assumptions.values:
        text, outcome = (
            substitute_parameters(entry, assumptions, reliance),
            "only has its parameters filled in",
        )
    message = f"`{entry.name}` {outcome}: {refusal.reason}"
    found = warning("not-optimized", message, entry.source.span(refusal.offset))
    return Rewritten(text, (), reliance, [Remark("all", False, refusal.offset, refusal.reason)], (found,))
