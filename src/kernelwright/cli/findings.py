"""What every check does with its findings: filter them, show them, and set the exit status."""

import sys
from argparse import Namespace
from collections import Counter

from kernelwright.cli import EXIT_FAULTS
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import Diagnostic, UsageError
from kernelwright.core.findings import is_unread_input, selected, without_waived
from kernelwright.core.tables import plural


def publish_findings(session: Session) -> None:
    options = session.options
    _refuse_unknown_codes([*options.select, *options.ignore])
    found = without_waived(selected(dict.fromkeys(session.findings), options.select, options.ignore))
    session.fatal += filter(is_unread_input, found)
    found = [finding for finding in found if not is_unread_input(finding)]
    found = [*dict.fromkeys(session.fatal), *_not_in_baseline(found, session)]
    session.write(_formatted(found, session))
    failing = ("error", "warning") if options.strict else ("error",)
    if any(finding.severity in failing for finding in found):
        session.status = session.status or EXIT_FAULTS


def _refuse_unknown_codes(codes: list[str]) -> None:
    for code in codes:
        from kernelwright.core.rules import rules_called

        rules_called(code)


def _not_in_baseline(found: list[Diagnostic], session: Session) -> list[Diagnostic]:
    options = session.options
    if not options.baseline:
        if options.update_baseline:
            raise UsageError("`--update-baseline` needs `--baseline FILE`")
        return found
    from kernelwright.core.baseline import baseline_text, new_findings

    if not options.update_baseline:
        return new_findings(found, options.baseline)
    # A check that could not run has found nothing, and would empty the baseline.
    if not session.fatal:
        session.outputs.write(options.baseline, baseline_text(found, options.baseline))
        session.say(f"{options.baseline}: {plural(len(found), 'finding')} recorded")
    return []


def _formatted(found: list[Diagnostic], session: Session) -> str:
    if session.options.format == "text":
        return _text(found, session.options, session.summary)
    from kernelwright.core import reports

    if session.options.format == "json":
        return reports.json_report(found, session.roots, session.facts)
    return reports.github_report(found) if session.options.format == "github" else reports.sarif_report(found)


def _text(found: list[Diagnostic], options: Namespace, summary: str) -> str:
    from kernelwright.core.render import render
    from kernelwright.core.terminal import use_color

    counts = Counter(finding.severity for finding in found)
    tally = ", ".join(plural(counts[kind], kind) for kind in ("error", "warning", "note") if counts[kind])
    closing = "; ".join(filter(None, [tally or "no findings", summary]))
    color = options.color == "always" if options.output else use_color(sys.stdout, options.color)
    return f"{render(found, color=color)}{closing}\n"
