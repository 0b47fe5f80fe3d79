"""The options that say which build of a tree is read, and how."""

from argparse import ArgumentParser, Namespace
from typing import Any

from kernelwright.cli.options import add_define, add_include, add_jobs


def add_build_selection(parser: ArgumentParser) -> None:
    text = "read one build: cpu, cuda, rocm, xpu, plugin, or a TOML file (default: every variant)"
    parser.add_argument("--profile", metavar="NAME|FILE", help=text)
    add_define(parser)
    add_include(parser)
    add_jobs(parser)
    parser.add_argument("--no-cache", action="store_true", help="neither use nor update the cache")


def build_selection(options: Namespace) -> dict[str, Any]:
    """Those options, as arguments of `read_inventory`."""
    return {
        "profile": options.profile,
        "define": options.define,
        "include": options.include,
        "jobs": options.jobs,
        "cache": not options.no_cache,
    }
