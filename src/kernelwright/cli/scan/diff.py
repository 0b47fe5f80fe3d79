"""Compare the kernels of two folders, git revisions or builds."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from kernelwright.cli import EXIT_FAULTS
from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.scan.tree_options import add_list, add_tree_options, tree_options
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import InputError, UsageError, error

if TYPE_CHECKING:
    from kernelwright.scan.model import Inventory


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", nargs="?", help="the earlier folder (default: ROOT)")
    parser.add_argument("root", metavar="ROOT", help="the later folder")
    for side in ("old", "new"):
        text = f"read the {side} side from this git revision, not from the work tree"
        parser.add_argument(f"--{side}-revision", metavar="REV", help=text)
        parser.add_argument(
            f"--{side}-profile", metavar="NAME|FILE", help=f"--profile for the {side} side alone"
        )
        text = f"-D for the {side} side alone"
        parser.add_argument(
            f"--{side}-define", action="append", default=[], metavar="NAME[=VALUE]", help=text
        )
    add_tree_options(parser)
    add_list(parser, "--name", "GLOB", "only kernels whose name matches one of these")
    text = "exit 1 if a kernel or dtype is lost, or on any change"
    parser.add_argument("--fail-on", choices=["lost", "change"], help=text)
    add_format(parser, "text", "markdown", "json")
    add_output(parser, "the changes")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.scan import diff_inventories

    choices = [
        getattr(options, f"{side}_{what}")
        for side in ("old", "new")
        for what in ("revision", "profile", "define")
    ]
    if options.old is None and not any(choices):
        raise UsageError(
            "nothing to compare with: give OLD, or an option such as --old-revision or --old-profile"
        )
    old, new = _read(options.old or options.root, "old", options), _read(options.root, "new", options)
    if not old.kernels and not new.kernels:
        raise InputError(*new.diagnostics, error("no-kernels", "neither side registers a kernel", None))
    session.report([*old.diagnostics, *new.diagnostics])
    difference = diff_inventories(old, new, name=options.name)
    session.write(getattr(difference, options.format)(), difference.summary)
    if (options.fail_on == "lost" and difference.has_loss) or (
        options.fail_on == "change" and difference.changes
    ):
        session.status = EXIT_FAULTS


def _read(root: str, side: str, options: Namespace) -> "Inventory":
    from kernelwright import scan

    build = tree_options(options)
    build["profile"] = getattr(options, f"{side}_profile") or build["profile"]
    build["define"] = [*build["define"], *getattr(options, f"{side}_define")]
    # One build against all builds at once would show every `#if` as a change.
    if build["profile"] is None and any(
        (options.old_profile, options.new_profile, options.old_define, options.new_define)
    ):
        build["profile"] = scan.Profile()
    revision = getattr(options, f"{side}_revision")
    return scan.read_revision(root, revision, **build) if revision else scan.read_inventory(root, **build)
