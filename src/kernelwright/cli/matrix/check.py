"""`kernelwright matrix check`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.matrix.shared import add_struct, add_suite, struct_findings, suite_options
from kernelwright.cli.options import add_check_options
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    add_suite(parser)
    add_struct(parser)
    add_check_options(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.matrix import check

    session.report_findings(check(options.suite, **suite_options(options)))
    if options.header:
        session.report_findings(struct_findings(options))
