"""The options of every verb that reads a header."""

from argparse import ArgumentParser, Namespace
from typing import Any

from kernelwright.cli.options import add_define, add_include


def add_header_options(parser: ArgumentParser) -> None:
    """All but the header itself, which verbs take in different ways."""
    add_compiler_options(parser)
    text = "a further header of the API, read after the first; may be repeated"
    parser.add_argument("--also", action="append", default=[], metavar="FILE", help=text)


def add_compiler_options(parser: ArgumentParser) -> None:
    add_include(parser)
    add_define(parser)
    text = "read the header as this language (default: c, or c++ for a suffix such as .hpp)"
    parser.add_argument("-x", "--language", choices=["c", "c++"], help=text)
    text = "keep only functions whose names start with this; may be repeated"
    parser.add_argument("--prefix", action="append", default=[], metavar="TEXT", help=text)


def header_keywords(options: Namespace) -> dict[str, Any]:
    """Those options as keyword arguments: `read_api(options.header, **header_keywords(options))`."""
    return {name: getattr(options, name) for name in ("include", "define", "language", "prefix", "also")}


def add_style_options(parser: ArgumentParser, default: str | None, help_text: str) -> None:
    styles = ["plain", "hip-cbstr", "hip-prof-str"]
    parser.add_argument("--style", choices=styles, default=default, help=help_text)
    text = "the plain style's tracing macro (default: the prefix in capitals, then _TRACE)"
    parser.add_argument("--macro", metavar="NAME", help=text)
