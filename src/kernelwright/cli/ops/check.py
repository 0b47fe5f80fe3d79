"""`kernelwright ops check`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_check_options
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("schemas", metavar="YAML_DIR", help="the operator YAML's folder, or a Paddle checkout")
    add_check_options(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import plural
    from kernelwright.ops import check, read_catalog

    catalog = read_catalog(options.schemas)
    summary = plural(len(catalog.operators), "operator definition")
    session.report_findings(check(catalog), roots=[options.schemas], summary=summary)
