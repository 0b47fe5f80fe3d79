"""`kernelwright ptx stats`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a PTX module")
    parser.add_argument("--entry", metavar="NAME", help="only this kernel, with its parameters and accesses")
    parser.add_argument(
        "--arch", metavar="SM", help="assemble for this GPU, such as sm_90 (default: the target)"
    )
    parser.add_argument("--no-assemble", action="store_true", help="do not run ptxas, even if it is there")
    add_format(parser, "table", "json")
    add_output(parser, "the counts")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.inputs import depend_on_environment
    from kernelwright.core.tables import plural
    from kernelwright.ptx import reports, stats

    if not options.no_assemble:
        depend_on_environment()
    result = stats(options.input, entry=options.entry, assemble=not options.no_assemble, arch=options.arch)
    session.report(result.warnings)
    report = reports.stats_json(result) if options.format == "json" else reports.stats_table(result)
    session.write(report, plural(len(result.functions), "function"))
