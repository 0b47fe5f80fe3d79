"""`kernelwright trace report`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_format
from kernelwright.cli.session import Session
from kernelwright.cli.trace.call_options import add_reading_options, reading_keywords

_ORDERS = {"total": "total_ns", "self": "self_ns", "calls": "calls", "failed": "failures", "name": "name"}


def add_arguments(parser: ArgumentParser) -> None:
    add_format(parser, "table", "json", "csv")
    parser.add_argument("--sort", choices=list(_ORDERS), default="total", help="the order of the functions")
    add_reading_options(parser)


def run(options: Namespace, session: Session) -> None:
    keywords = reading_keywords(options, own_process=session.own_process)
    from kernelwright.trace.recording.reader import open_recording
    from kernelwright.trace.recording.report_text import report_csv, report_json, report_table
    from kernelwright.trace.recording.statistics import report

    found = report(open_recording(options.recording, **keywords))
    rows = sorted(
        found.functions, key=lambda row: getattr(row, _ORDERS[options.sort]), reverse=options.sort != "name"
    )
    write = {"table": report_table, "json": report_json, "csv": report_csv}[options.format]
    session.write(write(found._replace(functions=tuple(rows))))
    session.report(found.warnings)
