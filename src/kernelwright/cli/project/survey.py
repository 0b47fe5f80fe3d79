"""Looking at a tree for what each tool could work on. Paths are relative to the current folder."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelwright import matrix, scan, trace
from kernelwright.core.diagnostics import InputError, UsageError
from kernelwright.core.inputs import read_source
from kernelwright.core.tables import plural
from kernelwright.scan.files import list_sources

GENERATED = "generated"

# A template for logs ends in an empty `Tests`.
_SUITE_SECTIONS = (r"(?m)^Arguments *:", r"(?m)^Tests *:(?:\s|#.*)*+[-\[]")
_MAX_HEADERS_TRIED = 8
_MAX_FILE_BYTES = 16 << 20


class Table(NamedTuple):
    """A table for kernelwright.toml."""

    name: str
    settings: dict[str, object]
    remark: str = ""
    usable: bool = True  # If not, it is written as a comment for the user to complete.


def survey() -> list[Table]:
    files = [path for path in list_sources(".", (".yaml", ".h", ".ptx", ".json"))[0] if not _is_ours(path)]
    files.sort(key=lambda path: (path.count("/"), path))
    inventory = scan.read_inventory(".")
    return [
        *_scan_tables(inventory),
        *_ops_tables(files, inventory),
        *_trace_tables(files),
        *_matrix_tables(files),
        *_ptx_tables(files),
    ]


def _is_ours(path: str) -> bool:
    return not {GENERATED, "third_party", "external"}.isdisjoint(path.split("/"))


def _text(path: str) -> str:
    try:
        return read_source(path, strict=False, limit=_MAX_FILE_BYTES).text
    except InputError:
        return ""


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _kernels_root(inventory: scan.Inventory) -> str:
    """Paddle's scopes are folders below its kernels folder; other frameworks need their headers too."""
    folders = [os.path.dirname(kernel.file) for kernel in inventory.kernels if kernel.dialect == "paddle"]
    return os.path.normpath(os.path.join(inventory.root, os.path.commonpath(folders) if folders else ""))


def _scan_tables(inventory: scan.Inventory) -> Iterator[Table]:
    if inventory.kernels:
        dialects = ", ".join(sorted({kernel.dialect for kernel in inventory.kernels}))
        remark = f"{plural(len(inventory.kernels), 'kernel')}: {dialects}"
        yield Table("scan", {"root": _kernels_root(inventory)}, remark)
        yield Table("scan.list", {"format": "html", "output": f"{GENERATED}/kernels.html"})


def _ops_tables(files: list[str], inventory: scan.Inventory) -> Iterator[Table]:
    dialects = {kernel.dialect for kernel in (*inventory.kernels, *inventory.records)}
    operators = (path for path in files if os.path.basename(path) == "ops.yaml")
    if schemas := next((path for path in operators if re.search(r"(?m)^- *op *:", _text(path))), None):
        kernels = {"kernels": _kernels_root(inventory)} if "paddle" in dialects else {}
        yield Table("ops", {"schemas": os.path.dirname(schemas) or ".", **kernels})
        if (compat := os.path.join(os.path.dirname(schemas), "op_compat.yaml")) in files:
            yield Table("ops.extra-info", {"compat": compat, "output": f"{GENERATED}/ops_extra_info.cc"})
    if "pytorch" in dialects:
        yield Table("ops.check-bindings", {"root": "."})


def _trace_tables(files: list[str]) -> Iterator[Table]:
    """The C header under an `include` folder that declares the most."""
    sizes = {}
    for path in files:
        if re.search(r"(^|/)include/([^/]+/)?[^/]+\.h$", path) and 'extern "C"' in (text := _text(path)):
            sizes[path] = text.count(");")
    tables = [
        _trace_table(path) for path in sorted(sizes, key=lambda path: -sizes[path])[:_MAX_HEADERS_TRIED]
    ]
    if tables:
        yield max(tables, key=lambda found: found[0])[1]


def _trace_table(header: str) -> tuple[int, Table]:
    folder = header[: header.rindex("include/") + len("include")]
    # Some trees spell their includes from the root.
    for include in ([folder], [folder, "."]):
        settings: dict[str, object] = {"input": header, "include": include}
        try:
            count = len(trace.read_api(header, include=include).functions)
        except (InputError, UsageError) as failure:
            reason = failure.diagnostics[0].message if isinstance(failure, InputError) else str(failure)
        else:
            return count, Table("trace", settings, plural(count, "function"))
    return 0, Table("trace", settings, f"The header cannot be read yet: {reason}", usable=False)


def _matrix_tables(files: list[str]) -> Iterator[Table]:
    """A suite reaches both `Arguments` and tests through its includes, and is itself included by nothing."""
    texts = {path: _text(path) for path in files if path.endswith(".yaml")}
    includes = {path: list(_included(path, texts)) for path in texts}
    included = {target for targets in includes.values() for target in targets}
    for suite in (path for path in texts if path not in included):
        reached = [suite]
        for path in reached:
            reached += [target for target in dict.fromkeys(includes[path]) if target not in reached]
        if all(any(re.search(section, texts[path]) for path in reached) for section in _SUITE_SECTIONS):
            folders = sorted(
                {os.path.dirname(path) or "." for path in reached} - {os.path.dirname(suite) or "."}
            )
            settings: dict[str, object] = {"suite": suite, **({"include": folders} if folders else {})}
            if any(fault.code == "unknown-dialect" for fault in matrix.check(suite, include=folders)):
                settings["dialect"] = "plain"
            yield Table(
                "matrix.expand", settings | {"output": f"{GENERATED}/{suite.removesuffix('.yaml')}.data"}
            )


def _included(path: str, texts: dict[str, str]) -> Iterator[str]:
    for name in re.findall(r"(?m)^include *: *([-\w./]+)", texts[path]):
        beside = os.path.normpath(os.path.join(os.path.dirname(path), name))
        found = [beside] if beside in texts else [other for other in texts if other.endswith(f"/{name}")]
        if found:
            yield max(found, key=lambda other: len(os.path.commonpath([path, other])))


def _ptx_tables(files: list[str]) -> Iterator[Table]:
    """Each launch file that names an entry of a PTX module beside it."""
    modules = [path for path in files if path.endswith(".ptx")]
    folders = {os.path.dirname(module) for module in modules}
    for launch in (path for path in files if path.endswith(".json") and os.path.dirname(path) in folders):
        if not (entry := re.search(r'"entry"\s*:\s*"(\w+)"', text := _text(launch))) or '"grid"' not in text:
            continue
        beside = (module for module in modules if os.path.dirname(module) == os.path.dirname(launch))
        if module := next(
            (each for each in beside if re.search(rf"\.entry\s+{entry[1]}\b", _text(each))), None
        ):
            output = os.path.join(GENERATED, os.path.dirname(launch), f"{_stem(launch)}.ptx")
            yield Table("ptx.specialize", {"input": module, "launch": launch, "output": output})
