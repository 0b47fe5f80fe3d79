"""`kernelwright matrix launcher`."""

import os
from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_build_options
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dialect", required=True, metavar="NAME", help="the library's dialect, or its file")
    text = "the script, or a folder to put LIB_gentest.py in (default: the current folder)"
    parser.add_argument("-o", "--output", metavar="PATH", help=text)
    add_build_options(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.matrix import launcher_script

    name, text = launcher_script(options.dialect)
    path = options.output or name
    if os.path.isdir(path) or path.endswith(os.sep):
        path = os.path.join(path, name)
    session.outputs.write(path, text, executable=True)
    session.summary = f"launcher for {name}"
