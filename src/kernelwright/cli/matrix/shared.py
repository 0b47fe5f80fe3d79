"""The options with which every matrix verb names, reads and filters a suite."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kernelwright.cli.options import add_define, add_include, comma_list, positive_integer
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import Diagnostic, UsageError, warning
from kernelwright.core.source import Span
from kernelwright.core.tables import plural
from kernelwright.core.terminal import Progress

if TYPE_CHECKING:
    from kernelwright.matrix import Records, SuiteOptions


def add_suite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "suite", nargs="?", default="-", help="a YAML suite or a log (default: standard input)"
    )
    add_reading(parser)


def add_reading(parser: ArgumentParser) -> None:
    add_include(parser)
    parser.add_argument(
        "-t", "--template", metavar="FILE", help="put this file's text in front, as a log needs"
    )
    text = "plain, hipblaslt, hipblas, hipsparselt, rocblas, rocsparse or a file (default: inferred)"
    parser.add_argument("--dialect", metavar="NAME", help=text)
    parser.add_argument(
        "--hipblas-v2", "--hipblas_v2", action="store_true", help="give enums their `attr_v2` values"
    )
    text = "where rocSPARSE's matrix files are (default: the current folder)"
    parser.add_argument("-m", "--matrices-dir", metavar="DIR", help=text)
    text = "refuse a suite that expands to more (default: 50,000,000)"
    parser.add_argument("--max-records", type=positive_integer, metavar="N", help=text)


def add_layout(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--layout", metavar="SUITE", help="read a data file, whose `Arguments` this suite declares"
    )


def add_filters(parser: ArgumentParser) -> None:
    text = "keep the records that meet this: an expression, or FIELD=VALUE,..."
    parser.add_argument("-w", "--where", action="append", default=[], metavar="CONDITION", help=text)
    text = "keep these categories"
    parser.add_argument(
        "--category", action="extend", type=comma_list, default=[], metavar="NAME,...", help=text
    )
    parser.add_argument("--platform", metavar="NAME", help="leave out the known bugs of this platform")


def suite_options(options: Namespace) -> SuiteOptions:
    return {
        "include": options.include,
        "template": options.template,
        "dialect": options.dialect,
        "hipblas_v2": options.hipblas_v2,
        "matrices_dir": options.matrices_dir,
        "max_records": options.max_records,
    }


def load_records(options: Namespace, path: str, reading: SuiteOptions | None = None) -> Records:
    """The suite's or the data file's records, filtered."""
    from kernelwright import matrix

    reading = reading or suite_options(options)
    if getattr(options, "layout", None):
        return _filtered(matrix.read_data(path, options.layout, **reading), options, path)
    if hasattr(options, "layout") and path.endswith(".data"):
        raise UsageError(f"`{path}` looks like a data file: name its suite with `--layout`")
    with Progress("expanding") as progress:
        return _filtered(matrix.expand(path, progress=progress.update, **reading), options, path)


def conditions(options: Namespace) -> list[str]:
    return [*options.where, *([f"category={','.join(options.category)}"] if options.category else [])]


def _filtered(records: Records, options: Namespace, path: str) -> Records:
    if records.blocks and (conditions(options) or options.platform):
        records = records.where(*conditions(options), platform=options.platform)
        warn_if_none_pass(records, options, path)
    return records


def warn_if_none_pass(records: Records, options: Namespace, path: str) -> None:
    """After a misspelt category a client would run nothing, and report success."""
    if not records.blocks and conditions(options):
        message = "no record meets " + " and ".join(f"`{each}`" for each in conditions(options))
        records.warnings += (warning("no-tests", message, Span("<stdin>" if path == "-" else path, line=0)),)


def write_records(records: Records, options: Namespace, session: Session) -> None:
    if options.output is None and sys.stdout.isatty():
        raise UsageError("the records are binary: name a file with `-o`, or list them with `matrix show`")
    session.report(records.warnings)
    size = records.size

    def chunks(progress: Progress) -> Iterator[bytes | memoryview]:
        done = 0
        for chunk in records.chunks():
            yield chunk
            done += len(chunk)
            progress.update(done, size)

    with Progress("writing bytes") as progress:
        session.outputs.write(options.output, chunks(progress), size=size)
    session.summary = plural(len(records), "record")


def add_struct(parser: ArgumentParser) -> None:
    text = "compare `Arguments` with the struct in this header; -I serves it too"
    parser.add_argument("--header", metavar="FILE", help=text)
    parser.add_argument("--name", default="Arguments", help="the struct's name (default: Arguments)")
    add_define(parser)
    text = "the header's language (default: c++)"
    parser.add_argument("-x", "--language", choices=["c", "c++"], default="c++", help=text)


def struct_findings(options: Namespace) -> tuple[Diagnostic, ...]:
    from kernelwright.matrix import check_struct

    return check_struct(
        options.suite,
        options.header,
        name=options.name,
        define=options.define,
        language=options.language,
        **suite_options(options),
    )
