"""`kernelwright trace export`."""

import sys
from argparse import ArgumentParser, Namespace

from kernelwright.cli.session import Session
from kernelwright.cli.trace.call_options import add_reading_options, reading_keywords
from kernelwright.core.diagnostics import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    text = "the form of the result (default: chrome for an output that ends in .json, else perfetto)"
    parser.add_argument("--format", choices=["perfetto", "chrome"], help=text)
    add_reading_options(parser)


def run(options: Namespace, session: Session) -> None:
    keywords = reading_keywords(options, own_process=session.own_process)
    from kernelwright.trace.recording.exporting import export
    from kernelwright.trace.recording.reader import open_recording

    form = options.format or ("chrome" if (options.output or "").endswith(".json") else "perfetto")
    if form == "perfetto" and options.output is None and sys.stdout.isatty():
        raise UsageError("Perfetto's format is binary: name a file with `-o`")
    recording = open_recording(options.recording, **keywords)
    session.write(export(recording, form))
    session.report(recording.warnings)
