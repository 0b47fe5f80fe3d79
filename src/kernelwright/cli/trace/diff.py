"""`kernelwright trace diff`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli import EXIT_FAULTS
from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.session import Session
from kernelwright.cli.trace.header_options import add_compiler_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the earlier API header, or generated header")
    parser.add_argument("new", metavar="NEW", help="the later one, of the same kind")
    add_compiler_options(parser)
    for side in ("old", "new"):
        text = f"search this folder first, for {side.upper()} alone"
        parser.add_argument(f"--{side}-include", action="append", default=[], metavar="DIR", help=text)
    add_format(parser, "table", "json")
    add_output(parser, "the changes")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.trace.diff import diff_headers

    keywords = ("include", "old_include", "new_include", "define", "language", "prefix")
    result = diff_headers(options.old, options.new, **{name: getattr(options, name) for name in keywords})
    session.report(result.warnings)
    session.write(result.json() if options.format == "json" else result.table(), result.summary)
    if result.breaks:
        session.status = EXIT_FAULTS
