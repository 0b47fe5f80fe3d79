"""`kernelwright ops show`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.scan.build_options import add_build_selection, build_selection
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an operator's name, or its legacy name")
    text = "the folder of operator YAML, or a Paddle checkout (default: the current folder)"
    parser.add_argument("schemas", nargs="?", default=".", metavar="YAML_DIR", help=text)
    parser.add_argument("--kernels", metavar="ROOT", help="also list its kernels in this folder or checkout")
    add_build_selection(parser)
    add_format(parser, "text", "json")
    add_output(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import json_text, plural
    from kernelwright.ops.descriptions import describe, description_text

    found = describe(options.name, options.schemas)
    if options.kernels is not None:
        from kernelwright.check.operator_kernels import add_registrations

        session.report(add_registrations(found, options.kernels, **build_selection(options)))
    text = json_text({"operators": found}) if options.format == "json" else description_text(found)
    session.write(text, plural(len(found), "definition"))
