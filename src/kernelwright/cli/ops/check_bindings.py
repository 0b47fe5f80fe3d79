"""`kernelwright ops check-bindings`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_check_options
from kernelwright.cli.scan.build_options import add_build_selection, build_selection
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", metavar="ROOT", help="the extension's folder, or one C++ file")
    add_build_selection(parser)
    add_check_options(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.check.bindings import check_bindings
    from kernelwright.core.tables import plural

    report = check_bindings(options.root, **build_selection(options))
    session.report_findings(
        report.diagnostics,
        roots=[options.root],
        facts={"checked": report.checked, "unchecked": report.unchecked},
        summary=f"{plural(report.checked, 'operator')} checked, {report.unchecked:,} unchecked",
    )
