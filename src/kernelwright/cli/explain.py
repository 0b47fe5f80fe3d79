"""`kernelwright explain`. Its Markdown form is the manual's list of rules."""

import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import groupby

from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.session import Session
from kernelwright.core.rules import Rule, all_rules, rules_called
from kernelwright.core.tables import text_table

_WIDTH = 100
_TITLES = {"core": "Every tool", "cxx": "C++ sources", "check": "Across tools"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="?", metavar="CODE", help="as in brackets after a message (default: all)"
    )
    add_format(parser, "text", "markdown")
    add_output(parser)


def run(options: Namespace, session: Session) -> None:
    rules = rules_called(options.code.strip("[]")) if options.code else all_rules()
    if options.format == "markdown":
        session.write(_markdown(rules))
    elif options.code:
        session.write("\n".join(map(_explanation, rules)))
    else:
        session.write(text_table([], [(rule.code, rule.package, rule.summary) for rule in rules]))


def _explanation(rule: Rule) -> str:
    paragraphs = [textwrap.fill(text, _WIDTH) for text in (f"{rule.code}: {rule.summary}", rule.reason)]
    return "\n\n".join([*paragraphs, "Example:", textwrap.indent(rule.example, "    ")]) + "\n"


def _markdown(rules: Sequence[Rule]) -> Iterator[str]:
    yield "# Rules\n\n"
    yield "Each message ends in the code of its rule. `kernelwright explain CODE` prints the same text, and\n"
    yield "`kernelwright explain --format markdown` writes this page from each package's `rules.toml`.\n"
    for package, group in groupby(rules, key=lambda rule: rule.package):
        yield f"\n## {_TITLES.get(package, package)}\n"
        for rule in group:
            prose = textwrap.fill(f"{rule.summary} {rule.reason}", _WIDTH, break_on_hyphens=False)
            yield f"\n### {rule.code}\n\n{prose}\n\n```text\n{rule.example}\n```\n"
