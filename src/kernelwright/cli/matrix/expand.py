"""`kernelwright matrix expand`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.matrix.shared import add_filters, add_suite, load_records, write_records
from kernelwright.cli.options import add_output
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    add_suite(parser)
    add_filters(parser)
    add_output(parser, "the records", aliases=("--out",))


def run(options: Namespace, session: Session) -> None:
    write_records(load_records(options, options.suite), options, session)
