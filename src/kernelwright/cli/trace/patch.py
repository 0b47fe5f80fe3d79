"""`kernelwright trace patch`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.session import Session
from kernelwright.cli.trace.header_options import add_header_options, add_style_options, header_keywords


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("header", metavar="HEADER", help="the library's public header")
    parser.add_argument("sources", nargs="+", metavar="DIR", help="folders or files to change in place")
    add_style_options(parser, None, "the kind of macro (default: whichever of HIP's the sources use)")
    add_header_options(parser)
    parser.add_argument("--diff", action="store_true", help="change nothing; print the changes as a patch")
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 if a file would change")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.outputs import write_file
    from kernelwright.core.tables import plural
    from kernelwright.trace.patch import plan_patch

    patch = plan_patch(
        options.header, options.sources, style=options.style, macro=options.macro, **header_keywords(options)
    )
    session.report(patch.warnings)
    if options.diff:
        write_file(None, patch.diff())
    if options.check or not options.diff:
        patch.stage(session.outputs)
    session.summary = f"{patch.changed:,} of {plural(patch.calls, 'tracing macro')} labelled"
