"""`kernelwright trace dump`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_format
from kernelwright.cli.session import Session
from kernelwright.cli.trace.call_options import add_reading_options, reading_keywords


def add_arguments(parser: ArgumentParser) -> None:
    add_format(parser, "text", "json", "yaml")
    text = "give each distinct call once, with its count; as YAML, this is a log for `matrix expand`"
    parser.add_argument("--distinct", action="store_true", help=text)
    add_reading_options(parser)


def run(options: Namespace, session: Session) -> None:
    keywords = reading_keywords(options, own_process=session.own_process)
    from kernelwright.trace.recording.calls import dump
    from kernelwright.trace.recording.distinct import distinct_calls, dump_distinct
    from kernelwright.trace.recording.reader import open_recording

    recording = open_recording(options.recording, **keywords)
    if options.distinct:
        session.write(dump_distinct(distinct_calls(recording), options.format))
    else:
        session.write(dump(recording, options.format))
    session.report(recording.warnings)
