"""Scanning a tree."""

import os
import sys
from collections.abc import Iterable, Sequence

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, UsageError
from kernelwright.core.inputs import StrPath
from kernelwright.core.stamps import stamp
from kernelwright.scan.dialect import Dialect
from kernelwright.scan.frameworks import select_dialects
from kernelwright.scan.model import Inventory, Kernel
from kernelwright.scan.profiles import Profile, select_build
from kernelwright.scan.refresh import refresh
from kernelwright.scan.sources import Sources
from kernelwright.scan.store import Store
from kernelwright.scan.tree import Tree


def read_inventory(
    root: StrPath,
    *,
    profile: Profile | StrPath | None = None,
    define: Iterable[str] = (),
    include: Iterable[StrPath] = (),
    dialects: Iterable[StrPath | Dialect] | None = None,
    signatures: bool = True,
    jobs: int | None = None,
    cache: bool = True,
) -> Inventory:
    """Every kernel that the folder or file `root` registers.

    With no `profile` (a name, or a TOML file) and nothing to `define` (as after `-D`), each variant
    is listed with its condition; otherwise those of that one build. `include` names further folders
    of headers. `dialects` narrows the frameworks, all by default. Without `signatures`, registered
    functions get none, which is quicker. A registration that cannot be read is an error among the
    result's diagnostics; only an unreadable `root` raises `InputError`.
    """
    return read_tree(
        root,
        profile=profile,
        define=define,
        include=include,
        dialects=dialects,
        signatures=signatures,
        jobs=jobs,
        cache=cache,
    )[0]


def read_tree(
    root: StrPath,
    *,
    profile: Profile | StrPath | None = None,
    define: Iterable[str] = (),
    include: Iterable[StrPath] = (),
    dialects: Iterable[StrPath | Dialect] | None = None,
    signatures: bool = True,
    jobs: int | None = None,
    cache: bool = True,
) -> tuple[Inventory, Tree]:
    """`read_inventory`, and the tree too, for a view that goes back to the sources."""
    build = select_build(profile, define)
    chosen = select_dialects(dialects)
    folders = [os.path.abspath(folder) for folder in include]
    for folder in folders:
        if not os.path.isdir(folder):
            raise UsageError(f"the include folder `{folder}` does not exist")
    with CollectorPaused():
        sources = Sources(os.fspath(root), folders, jobs)
        key = repr((sources.root, os.path.abspath(root), build, folders, [*map(_identity, chosen)]))
        store = Store(key)
        if cache:
            sources.memory = store.load()
        refresh(sources)
        tree = Tree(sources, chosen, build, signatures)
        inventory = _collect(tree, sources, chosen)
        sources.forget_texts()
        if cache and sources.changed:
            store.save(sources.memory)
    return inventory, tree


def _identity(dialect: Dialect) -> object:
    """What decides a dialect's results. One written in Python can change with no new release of ours."""
    code = getattr(sys.modules.get(type(dialect).__module__), "__file__", None)
    return dialect.name, dialect.fingerprint, code and stamp(code)


def _collect(tree: Tree, sources: Sources, dialects: Sequence[Dialect]) -> Inventory:
    diagnostics: list[Diagnostic] = list(sources.faults)
    by_dialect: dict[str, list[Kernel]] = {dialect.name: [] for dialect in dialects}
    for finding in tree.findings():
        if isinstance(finding, Kernel):
            by_dialect[finding.dialect].append(finding)
        else:
            diagnostics.append(finding)
    kernels: list[Kernel] = []
    records: list[Kernel] = []
    for dialect in dialects:
        found = by_dialect[dialect.name]
        for finding in dialect.link(found, tree) if found else ():
            if isinstance(finding, Kernel):
                (kernels if finding.role == "kernel" else records).append(finding)
            else:
                diagnostics.append(finding)
    ordered = sorted(dict.fromkeys(diagnostics), key=lambda fault: fault.span[:3] if fault.span else ())
    return Inventory(sources.root, tuple(kernels), tuple(records), tuple(ordered))
