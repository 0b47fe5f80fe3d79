"""`kernelwright matrix struct`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.matrix.shared import add_struct, add_suite, struct_findings, suite_options
from kernelwright.cli.options import add_output
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    add_suite(parser)
    add_struct(parser)
    parser.add_argument("--namespace", metavar="NAME", help="put the generated code in this namespace")
    add_output(parser, "the C++ header")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.matrix import struct_header

    if not options.header:
        text = struct_header(
            options.suite, name=options.name, namespace=options.namespace, **suite_options(options)
        )
        session.write(text, f"struct {options.name}")
    elif options.output:
        raise UsageError("`--header` compares the suite with a struct and writes nothing: leave out `-o`")
    else:
        session.report(struct_findings(options))
