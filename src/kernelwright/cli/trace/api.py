"""`kernelwright trace api`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.session import Session
from kernelwright.cli.trace.header_options import add_header_options, header_keywords


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("header", metavar="HEADER", help="the library's public header")
    add_header_options(parser)
    add_format(parser, "table", "json")
    add_output(parser, "the list")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import plural
    from kernelwright.trace.listing import api_json, api_table
    from kernelwright.trace.reader import read_api

    api = read_api(options.header, **header_keywords(options))
    session.report(api.warnings)
    text = api_json(api) if options.format == "json" else api_table(api)
    session.write(text, plural(len(api.functions), "function"))
