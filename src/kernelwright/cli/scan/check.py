"""Find kernels that are registered twice, not listed, or at odds with each other."""

import os
from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_check_options
from kernelwright.cli.scan.tree_options import add_root, add_tree_options, tree_options
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    add_root(parser)
    add_tree_options(parser)
    add_check_options(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.tables import plural
    from kernelwright.scan import check_kernels

    findings, inventory = check_kernels(options.root, **tree_options(options))
    folder = os.path.dirname(options.root) if os.path.isfile(options.root) else options.root
    summary = f"{plural(len(inventory.kernels), 'registration')} checked"
    session.report_findings(findings, roots=[folder or "."], summary=summary)
