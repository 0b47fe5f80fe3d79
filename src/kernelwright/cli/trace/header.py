"""`kernelwright trace header`."""

import os
from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_output
from kernelwright.cli.session import Session
from kernelwright.cli.trace.header_options import add_header_options, add_style_options, header_keywords


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("header", metavar="HEADER", help="the library's public header")
    add_style_options(parser, "plain", "the kind of header (default: plain)")
    text = "the library's sources, which are only read; may be repeated"
    parser.add_argument("--sources", action="append", default=[], metavar="DIR", help=text)
    text = "the header generated last, whose IDs are kept; it may be the output"
    parser.add_argument("--previous", metavar="FILE", help=text)
    add_header_options(parser)
    add_output(parser, "the tracing header")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import plural
    from kernelwright.trace.headers.generate import generate_header

    result = generate_header(
        options.header,
        style=options.style,
        sources=options.sources,
        previous=options.previous,
        macro=options.macro,
        **header_keywords(options),
    )
    session.report(result.warnings)
    paths = [options.previous, options.output]
    renews_previous = all(paths) and os.path.realpath(paths[0]) == os.path.realpath(paths[1])
    session.outputs.write(options.output, result.text, in_place=renews_previous)
    session.summary = plural(len(result.ids), "traced function")
