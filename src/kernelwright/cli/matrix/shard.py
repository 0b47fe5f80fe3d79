"""`kernelwright matrix shard`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.matrix.shared import add_filters, add_layout, add_suite, load_records, write_records
from kernelwright.cli.options import add_output
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shard", metavar="I/N", help="part I, from 1, of N")
    add_suite(parser)
    add_layout(parser)
    add_filters(parser)
    text = "balance the shards by this expression, such as M*N*K (default: 1)"
    parser.add_argument("--cost", metavar="EXPRESSION", help=text)
    add_output(parser, "the records")


def run(options: Namespace, session: Session) -> None:
    shard, suite = options.shard, options.suite
    if _fraction(shard) is None and _fraction(suite):
        shard, suite = suite, shard
    fraction = _fraction(shard)
    if fraction is None:
        raise UsageError(f"`{shard}` is not a shard: write it as `2/8`")
    write_records(load_records(options, suite).shard(*fraction, options.cost), options, session)


def _fraction(text: str) -> tuple[int, int] | None:
    number, _, total = text.partition("/")
    return (int(number), int(total)) if number.isdecimal() and total.isdecimal() and len(text) < 40 else None
