"""`kernelwright ptx run`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.ptx.launching import add_launch_options, launch_keywords
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a PTX module")
    parser.add_argument("--save", metavar="NPZ", help="write the buffers here afterwards, for `numpy.load`")
    add_launch_options(parser, "IN")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import plural
    from kernelwright.ptx import execution, reports

    outcome = execution.run(options.input, options.launch, **launch_keywords(options))
    session.report(outcome.warnings)
    if options.save:
        session.outputs.write(options.save, reports.archive(outcome))
    report = reports.run_json(outcome) if options.format == "json" else reports.run_table(outcome)
    session.write(report, f"a run of {plural(outcome.threads, 'thread')}")
