"""Compare the kernels of two folders, git revisions or builds."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from kernelwright.cli import EXIT_FAULTS
from kernelwright.cli.options import add_format, add_output
from kernelwright.cli.scan.tree_options import add_list, add_tree_options, tree_options
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import InputError, UsageError, error, note, warning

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
    from kernelwright.scan.views.selection import unmatched_names

    choices = [
        getattr(options, f"{side}_{what}")
        for side in ("old", "new")
        for what in ("revision", "profile", "define")
    ]
    if options.old is None and not any(choices):
        raise UsageError(
            "nothing to compare with: give OLD, or an option such as --old-revision or --old-profile"
        )
    old_root, new_root = _roots(options, session)
    old, new = _read(old_root, "old", options), _read(new_root, "new", options)
    if not old.kernels and not new.kernels:
        raise InputError(*new.diagnostics, error("no-kernels", "neither side registers a kernel", None))
    known = old._replace(kernels=(*old.kernels, *new.kernels, *old.records, *new.records))
    faults = [*old.diagnostics, *new.diagnostics, *unmatched_names(known, options.name)]
    session.report(dict.fromkeys(faults))
    if session.keeps_earlier_output(faults):
        return  # What could not be read would stand there as lost.
    difference = diff_inventories(old, new, name=options.name)
    session.write(getattr(difference, options.format)(), difference.summary)
    if (options.fail_on == "lost" and difference.has_loss) or (
        options.fail_on == "change" and difference.changes
    ):
        session.status = EXIT_FAULTS


def _roots(options: Namespace, session: Session) -> list[str | None]:
    """The folder of each side. A change may add, remove or rename the one that is named."""
    revisions = options.old_revision, options.new_revision
    if options.old or not any(revisions):
        return [options.old or options.root, options.root]
    from kernelwright.scan.views.revisions import revision_name, roots_in

    roots = roots_in(options.root, *revisions)
    for root, revision in zip(roots, revisions, strict=True):
        lacks = f"{revision_name(revision)} has no `{options.root}`"
        if root is None:
            fault = warning("absent-root", f"{lacks}, so that side has no kernels", None)
            session.report([fault.with_help("if it has another name there, give both: OLD ROOT")])
        elif root != options.root:
            session.report([note("absent-root", f"{lacks}; git shows that it is `{root}` there", None)])
    return roots


def _read(root: str | None, side: str, options: Namespace) -> "Inventory":
    from kernelwright import scan

    if root is None:
        return scan.Inventory(options.root, ())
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
