"""`kernelwright ops extra-info`."""

import os
from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_output
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    text = "op_compat.yaml (default: that of the Paddle checkout in the current folder)"
    parser.add_argument("compat", nargs="?", metavar="YAML", help=text)
    parser.add_argument("--op_compat_yaml_path", metavar="YAML", help="YAML, as Paddle's script names it")
    add_output(parser, "the C++", aliases=("--ops_extra_info_path",))


def run(options: Namespace, session: Session) -> None:
    from kernelwright.ops import extra_info

    if options.compat and options.op_compat_yaml_path:
        raise UsageError("give the YAML file once, with `--op_compat_yaml_path` or without")
    table = extra_info(options.compat or options.op_compat_yaml_path or _file_of_checkout())
    session.report(table.warnings)
    session.write(table.text, f"extra attributes of {len(table.rows):,} operators")


def _file_of_checkout() -> str:
    from kernelwright.dialects.ops.paddle import YAML_FOLDERS

    for folder in YAML_FOLDERS:
        if os.path.exists(path := os.path.join(folder, "op_compat.yaml")):
            return path
    raise UsageError("name an op_compat.yaml, or run this in the root of a Paddle checkout")
