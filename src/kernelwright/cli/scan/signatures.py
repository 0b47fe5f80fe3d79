"""Write the name and C++ signature of each of Paddle's kernels, as CSV."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_output, comma_list
from kernelwright.cli.scan.build_options import add_build_selection, build_selection
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", metavar="ROOT", help="a Paddle checkout, or its kernels folder")
    text = "leave out the kernels of these names"
    parser.add_argument("--exclude", action="extend", type=comma_list, default=[], metavar="NAME", help=text)
    add_build_selection(parser)
    parser.set_defaults(jobs=1)  # A build already runs its rules in parallel.
    add_output(parser, "the CSV")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import plural
    from kernelwright.scan.signature_table import read_signatures

    table = read_signatures(options.root, exclude=options.exclude, **build_selection(options))
    session.report(table.diagnostics)
    if session.keeps_earlier_output(table.diagnostics):
        return
    session.write(table.csv(), plural(len(table.rows), "signature"))
