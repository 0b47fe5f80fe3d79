"""`kernelwright ptx verify`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.ptx.launching import add_launch_options, launch_keywords
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="A", help="the PTX module that is known to be right")
    parser.add_argument("other", metavar="B", help="the module to compare with it")
    add_launch_options(parser, "B")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.ptx import reports, verify

    result = verify(options.input, options.other, options.launch, **launch_keywords(options))
    session.report(result.warnings)
    render = reports.verification_json if options.format == "json" else reports.verification_table
    session.write(render(result, (options.input, options.other)), "the same results")
