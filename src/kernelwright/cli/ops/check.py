"""`kernelwright ops check`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_check_options
from kernelwright.cli.scan.build_options import add_build_selection, build_selection
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    text = "the folder of operator YAML, or a Paddle checkout"
    parser.add_argument("schemas", metavar="YAML_DIR", help=text)
    text = "also compare the definitions with the kernels in this folder, checkout or plugin"
    parser.add_argument("--kernels", metavar="ROOT", help=text)
    add_build_selection(parser)
    add_check_options(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import plural
    from kernelwright.ops import check, read_catalog

    catalog = read_catalog(options.schemas)
    count = len(catalog.operators)
    summary = plural(count, "operator definition")
    session.report_findings(
        check(catalog), roots=[options.schemas], facts={"operators": count}, summary=summary
    )
    if options.kernels is None:
        return
    from kernelwright.check.operator_kernels import check_kernels

    report = check_kernels(catalog, options.kernels, **build_selection(options))
    counts = {"checked": report.checked, "unchecked": report.unchecked, "elsewhere": report.elsewhere}
    summary += f", {report.checked:,} checked against their kernels, {report.unchecked:,} unchecked"
    summary += f", {report.elsewhere:,} with no kernel here" if report.elsewhere else ""
    roots = sorted([options.schemas, options.kernels], key=len, reverse=True)
    session.report_findings(report.diagnostics, roots=roots, facts=dict(counts), summary=summary)
