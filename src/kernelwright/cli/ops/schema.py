"""`kernelwright ops schema`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_output
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    text = "`ops` for any file of operator definitions, or `op_compat`"
    parser.add_argument("name", choices=["ops", "op_compat"], help=text)
    add_output(parser, "the JSON Schema")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.ops import json_schema

    session.write(json_schema(options.name), "a JSON Schema")
