"""The options of the verbs that read a tree in any dialect."""

from argparse import ArgumentParser, Namespace
from typing import Any

from kernelwright.cli.options import comma_list
from kernelwright.cli.scan.build_options import add_build_selection, build_selection


def add_root(parser: ArgumentParser) -> None:
    parser.add_argument("root", metavar="ROOT", help="the folder or file to scan")


def add_tree_options(parser: ArgumentParser) -> None:
    add_build_selection(parser)
    text = "read only these: paddle, pytorch, onnxruntime, tensorflow, cuda, or your own TOML file"
    parser.add_argument("--dialect", action="append", default=[], metavar="NAME|FILE", help=text)


def tree_options(options: Namespace) -> dict[str, Any]:
    """Those options, as arguments of `read_inventory`."""
    return {**build_selection(options), "dialects": options.dialect or None}


def add_list(parser: ArgumentParser, name: str, metavar: str, text: str) -> None:
    """An option that can be repeated, or hold several values with commas between them."""
    parser.add_argument(name, action="extend", type=comma_list, default=[], metavar=metavar, help=text)
