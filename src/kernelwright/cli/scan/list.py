"""List a tree's kernels, with their backends, dtypes and conditions."""

import os
from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.scan.tree_options import add_list, add_root, add_tree_options, tree_options
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    add_root(parser)
    add_list(parser, "--name", "GLOB", "only kernels whose name matches one of these")
    add_list(parser, "--backend", "NAME", "only these backends, in any case")
    add_list(parser, "--dtype", "DTYPE", "only kernels that have each of these on their backend")
    add_list(parser, "--without", "DTYPE", "only kernels that have none of these on their backend")
    add_tree_options(parser)
    add_format(parser, "table", "json", "csv", "markdown", "html")
    parser.add_argument(
        "--title", default="Kernel support", metavar="TEXT", help="the heading of the HTML page"
    )
    text = "where the HTML page's links lead: ROOT's address, or a template with {file} and {line}"
    parser.add_argument("--source-url", metavar="URL", help=text)
    add_output(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright import scan
    from kernelwright.core.diagnostics import InputError, warning
    from kernelwright.core.tables import plural

    # Only JSON shows parameters.
    inventory = scan.read_inventory(
        options.root, signatures=options.format == "json", **tree_options(options)
    )
    if not inventory.kernels:
        empty = warning("no-kernels", f"no kernel is found in `{options.root}`", None)
        if options.output:  # A wrong path must not replace a good table.
            raise InputError(*inventory.diagnostics, empty._replace(severity="error"))
        session.report([empty])
    filters = {
        key: value for key in ("name", "backend", "dtype", "without") if (value := getattr(options, key))
    }
    selected = scan.select_kernels(inventory, **filters) if filters else inventory
    session.report(selected.diagnostics)
    if session.keeps_earlier_output(inventory.diagnostics):
        return
    if options.format == "html":
        source_url = options.source_url or _way_to_root(options.root, options.output)
        text = scan.inventory_html(inventory, title=options.title, source_url=source_url, **filters)
    elif options.format == "markdown":
        text = scan.inventory_markdown(inventory, **filters)
    else:
        text = getattr(scan, f"inventory_{options.format}")(selected)
    session.write(text, plural(len(selected.kernels), "registration"))


def _way_to_root(root: str, output: str | None) -> str:
    """A relative address, so that the page is the same wherever the project lies."""
    from urllib.parse import quote

    folder = os.path.dirname(root) if os.path.isfile(root) else root
    way = os.path.relpath(folder or ".", os.path.dirname(output or "") or ".")
    return quote(os.fsencode(way.replace(os.sep, "/")))
