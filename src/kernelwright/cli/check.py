"""`kernelwright check`: each tool's own checks, those that need two tools, and stale outputs."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_check_options, add_project
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    add_check_options(parser)
    parser.add_argument(
        "--test-names",
        action="append",
        default=[],
        metavar="PATTERN",
        help="the API functions that a test record stands for, as in `rocblas_[sdcz]{function}`",
    )


def run(options: Namespace, session: Session) -> None:
    from kernelwright.cli.project import find_file
    from kernelwright.cli.project.checks import check_project

    check_project(find_file(options.project), session)
