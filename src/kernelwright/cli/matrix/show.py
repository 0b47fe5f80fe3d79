"""`kernelwright matrix show`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.matrix.shared import add_filters, add_layout, add_suite, load_records
from kernelwright.cli.options import add_format, add_output, comma_list, positive_integer
from kernelwright.cli.session import Session
from kernelwright.core.tables import plural


def add_arguments(parser: ArgumentParser) -> None:
    add_suite(parser)
    add_layout(parser)
    add_filters(parser)
    text = "show these fields (default: in a table those that vary, otherwise all)"
    parser.add_argument(
        "--fields", action="extend", type=comma_list, default=[], metavar="NAME,...", help=text
    )
    parser.add_argument("--sources", action="store_true", help="give the file and line of each value")
    parser.add_argument("-n", "--limit", type=positive_integer, metavar="N", help="show the first N records")
    add_format(parser, "table", "jsonl", "yaml")
    add_output(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.matrix import show

    records = load_records(options, options.suite)
    if options.limit:
        records = records.head(options.limit)
    session.write(
        show(records, options.format, options.fields, sources=options.sources), plural(len(records), "record")
    )
