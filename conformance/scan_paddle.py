"""Compare `scan` with independent readings of Paddle: gcc's preprocessor, and a wheel's registry.

TABLES is a folder with one subfolder of CSV files for each tree of TREES:

- `PROFILE.csv`: name, backend, layout, function, dtypes, macro and file of each registration;
- `functions.csv`: function, n_params (`a|b` where declarations differ), param_names, declared_in;
- `runtime_VERSION.csv`: name, backend, layout, kind and dtypes, as a CPU wheel lists them.

Each profile is checked twice: scanned as that build, and picked by its conditions from one scan
of all builds.
"""

import argparse
import csv
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from kernelwright.cxx.expressions import parse_condition
from kernelwright.dialects.scan.paddle import EVERY_DTYPE, KERNELS_FOLDER
from kernelwright.scan import Kernel, read_inventory, read_profile
from kernelwright.scan.model import ALL_BACKEND, ALL_BACKEND_EXCEPT_CUSTOM, ALL_DTYPE
from kernelwright.scan.profiles import BUILT_IN

COLUMNS = ("name", "backend", "layout", "function", "dtypes", "macro", "file")


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def scan(root: Path, profile: str | None = None) -> tuple[Kernel, ...]:
    inventory = read_inventory(root, profile=profile, dialects=["paddle"], cache=False)
    for diagnostic in inventory.diagnostics if profile is None else ():
        print(f"  {diagnostic}")
    return inventory.kernels


def compare(title: str, ours: Iterable[tuple[str, ...]], theirs: Iterable[tuple[str, ...]]) -> bool:
    found, wanted = Counter(ours), Counter(theirs)
    missing, extra = wanted - found, found - wanted
    print(f"{title}: {wanted.total() - missing.total():,} of {wanted.total():,}, and {extra.total()} false")
    for label, differences in (("missing", missing), ("false", extra)):
        for row in sorted(differences)[:10]:
            print(f"  {label}: {','.join(row)}")
    return not missing and not extra


def as_row(kernel: Kernel) -> tuple[str, ...]:
    dtypes = " ".join(sorted(kernel.dtypes))
    return (
        kernel.name,
        kernel.backend,
        kernel.layout,
        kernel.function,
        dtypes,
        kernel.facts["macro"],
        kernel.file,
    )


def picked(kernels: Iterable[Kernel], name: str) -> Iterator[Kernel]:
    profile = read_profile(name)
    values = {macro: int(value or 1) for macro, _, value in (each.partition("=") for each in profile.define)}
    return (k for k in kernels if not profile.excludes(k.file) and parse_condition(k.when).holds(values))


def check_profile(root: Path, table: Path, every_build: Iterable[Kernel]) -> bool:
    wanted = [
        tuple(" ".join(sorted(set(row[c].split()))) if c == "dtypes" else row[c] for c in COLUMNS)
        for row in rows(table)
    ]
    title = f"{table.parent.name}, {table.stem}"
    scanned = compare(f"{title}, every column", map(as_row, scan(root, table.stem)), wanted)
    return (
        compare(f"{title}, by conditions", map(as_row, picked(every_build, table.stem)), wanted) and scanned
    )


def check_functions(table: Path, kernels: Iterable[Kernel]) -> bool:
    ours: dict[str, set[tuple[str, ...]]] = {}
    for kernel in kernels:
        names = tuple(param.name for param in kernel.params or ())
        ours.setdefault(kernel.function.partition("<")[0], set()).add(names)
    wanted = rows(table)
    wrong = [
        row["function"]
        for row in wanted
        if tuple(row["param_names"].split()) not in (found := ours.get(row["function"], set()))
        or not {str(len(names)) for names in found} <= set(row["n_params"].split("|"))
    ]
    print(f"{table.parent.name}, parameters: {len(wanted) - len(wrong):,} of {len(wanted):,} functions")
    for function in wrong[:10]:
        print(f"  differs: {function} {sorted(ours.get(function, ()))}")
    return not wrong


def runtime_keys(kernel: Kernel) -> Iterator[tuple[str, ...]]:
    """The keys that a registration makes in a CPU wheel."""
    backends = [kernel.backend.upper()]
    backends = {ALL_BACKEND: ["CPU", "CUSTOM"], ALL_BACKEND_EXCEPT_CUSTOM: ["CPU"]}.get(
        kernel.backend, backends
    )
    dtypes = kernel.dtypes
    if dtypes == (ALL_DTYPE,):
        dtypes = (*EVERY_DTYPE, "pstring") if kernel.name.startswith("strings_") else EVERY_DTYPE
    layout = "Undefined(AnyLayout)" if kernel.layout == "ALL_LAYOUT" else kernel.layout
    return ((kernel.name, backend, layout, dtype) for backend in backends for dtype in dtypes)


def check_registry(root: Path, table: Path) -> bool:
    """The wheel also has kernels from outside the kernels folder, so only ours must all be there."""
    ours = {key for kernel in scan(root, "cpu") for key in runtime_keys(kernel)}
    wheel = {
        (row["name"], row["backend"], row["layout"], dtype)
        for row in rows(table)
        if row["kind"] == "function"
        for dtype in row["dtypes"].split()
    }
    further = wheel - ours
    print(
        f"{table.parent.name}, {table.stem}: {len(ours & wheel):,} of our {len(ours):,} keys are there, "
        f"and the wheel has {len(further)} more under {len({key[0] for key in further})} names"
    )
    for key in sorted(ours - wheel)[:10]:
        print(f"  false: {','.join(key)}")
    return ours <= wheel


def check_tree(tree: Path, tables: Path) -> bool:
    root = tree / KERNELS_FOLDER if (tree / KERNELS_FOLDER).is_dir() else tree / "backends"
    kernels = scan(root)
    results = [check_profile(root, t, kernels) for t in sorted(tables.glob("*.csv")) if t.stem in BUILT_IN]
    results += [check_functions(table, kernels) for table in tables.glob("functions.csv")]
    results += [check_registry(root, table) for table in tables.glob("runtime_*.csv")]
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trees", type=Path, metavar="TREES")
    parser.add_argument("tables", type=Path, metavar="TABLES")
    options = parser.parse_args()
    folders = [
        folder for folder in sorted(options.tables.glob("paddle*")) if (options.trees / folder.name).is_dir()
    ]
    if not folders:
        parser.error("no folder of TABLES whose name starts with `paddle` has a tree in TREES")
    results = [check_tree(options.trees / folder.name, folder) for folder in folders]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
