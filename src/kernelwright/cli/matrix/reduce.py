"""`kernelwright matrix reduce`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.matrix.shared import (
    add_filters,
    add_suite,
    conditions,
    suite_options,
    warn_if_none_pass,
    write_records,
)
from kernelwright.cli.options import add_format, add_output, positive_integer
from kernelwright.cli.session import Session
from kernelwright.core.tables import plural
from kernelwright.core.terminal import Progress


def add_arguments(parser: ArgumentParser) -> None:
    add_suite(parser)
    add_filters(parser)
    text = "cover every combination of values of any T fields (default: 2)"
    parser.add_argument("--strength", type=positive_integer, default=2, metavar="T", help=text)
    text = "cover only the values that tests list, not those that the dialect computes"
    parser.add_argument("--listed-only", action="store_true", help=text)
    parser.add_argument("--verbose", action="store_true", help="say how many records remain")
    add_format(parser, "data", "table", "jsonl", "yaml")
    add_output(parser, "the records")


def run(options: Namespace, session: Session) -> None:
    from kernelwright import matrix

    with Progress("reducing") as progress:
        records, cases, known_bugs = matrix.reduce(
            options.suite,
            options.strength,
            where=conditions(options),
            platform=options.platform,
            listed_only=options.listed_only,
            progress=progress.update,
            **suite_options(options),
        )
    if not known_bugs:
        warn_if_none_pass(records, options, options.suite)
    if options.format == "data":
        write_records(records, options, session)
    else:
        session.report(records.warnings)
        session.write(matrix.show(records, options.format))
    session.summary = f"{plural(len(records), 'record')} for {plural(cases, 'case')}"
    if options.verbose:
        session.say(session.summary + (f"; {plural(known_bugs, 'known bug')} left out" if known_bugs else ""))
