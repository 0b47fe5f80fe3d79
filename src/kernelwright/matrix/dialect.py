"""What differs between libraries, read from a dialect file or from a suite's `Dialect` section."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError, UsageError, did_you_mean, error
from kernelwright.core.inputs import package_path
from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map, load_data
from kernelwright.matrix.defaults import Rule, keys_of, read_rules
from kernelwright.matrix.includes import splice
from kernelwright.matrix.sections import refuse_other_keys, require, take, take_list, wrong_kind

VERSION = 1

_FOLDER = package_path("dialects", "matrix")
_KEYS = (
    *("version", "name", "header", "trailer", "rules", "anchors", "other_keys", "known_bugs"),
    *(
        "keep_function_prefix",
        "enum_names_only",
        "scalars_fill_arrays",
        "terminated_arrays",
        "groups",
        "files",
    ),
)


class Groups(NamedTuple):
    """While `switch` is true, the lists in `keys`, or the items of `list`, make one record."""

    switch: str
    list: str
    keys: tuple[str, ...]


class Files(NamedTuple):
    """The entries of a list in `key` name files in the matrices folder."""

    key: str
    extensions: tuple[str, ...]


class Dialect(NamedTuple):
    name: str
    header: str
    trailer: str
    rules: tuple[Rule, ...]
    other_keys: frozenset[str]  # Keys that mean something though they need not be fields.
    listed_keys: frozenset[str]  # Those of them that the dialect lists.
    exempt_categories: tuple[str, ...]
    bug_platforms: bool
    keep_function_prefix: bool
    enum_names_only: bool
    scalars_fill_arrays: bool
    terminated_arrays: dict[str, int]
    groups: Groups | None
    files: Files | None

    @property
    def function_key(self) -> str:
        return f"{self.name}_function"


def built_in_dialects() -> list[str]:
    return sorted(name.removesuffix(".yaml") for name in os.listdir(_FOLDER) if name.endswith(".yaml"))


def is_built_in(span: Span) -> bool:
    return os.path.dirname(os.path.abspath(span.file)) == _FOLDER


def load_dialect(name: str, named_at: Span | None = None) -> Dialect:
    """A built-in dialect, or a file's; one that a suite names is relative to that suite file."""
    known = built_in_dialects()
    path = os.path.join(os.path.dirname(named_at.file), name) if named_at else name
    if name in known:
        path = os.path.join(_FOLDER, f"{name}.yaml")
    elif not os.path.isfile(path):
        message = f"`{name}` is neither a dialect nor a file"
        advice = did_you_mean(name, known) or f"the dialects are {', '.join(known)}"
        if named_at:
            raise InputError(error("unknown-dialect", message, named_at).with_help(advice))
        raise UsageError(f"{message}; {advice}")
    documents, repeats = load_data(splice([path], [_FOLDER]))
    if repeats:
        raise InputError(*(repeat._replace(severity="error") for repeat in repeats))
    if len(documents) != 1 or type(documents[0][0]) is not Map:
        raise InputError(error("invalid-value", "a dialect file must hold one mapping", Span(path)))
    return read_dialect(documents[0][0])


def read_dialect(data: Map) -> Dialect:
    if type(data.get("version")) is not int or data["version"] != VERSION:
        span = data.span("version") if "version" in data else data.place
        raise InputError(
            error("unknown-version", f"this release reads dialects of `version: {VERSION}`", span)
        )
    refuse_other_keys(data, _KEYS)
    name = require(data, "name", str)
    rules = read_rules(data, "rules") if data.get("rules") is not None else ()
    bugs = take(data, "known_bugs", Map, Map())
    refuse_other_keys(bugs, ("exempt", "platforms"))
    listed_keys = frozenset(take_list(data, "other_keys", str))
    return Dialect(
        name=name,
        header=take(data, "header", str, name),
        trailer=take(data, "trailer", str, name.upper()),
        rules=rules,
        other_keys=listed_keys.union(keys_of(rules)),
        listed_keys=listed_keys,
        exempt_categories=tuple(take_list(bugs, "exempt", str)) or ("known_bug",),
        bug_platforms=take(bugs, "platforms", bool, True),
        keep_function_prefix=take(data, "keep_function_prefix", bool, False),
        enum_names_only=take(data, "enum_names_only", bool, False),
        scalars_fill_arrays=take(data, "scalars_fill_arrays", bool, False),
        terminated_arrays=_read_terminated(take(data, "terminated_arrays", Map, Map())),
        groups=_read_groups(take(data, "groups", Map)),
        files=_read_files(take(data, "files", Map)),
    )


def _read_terminated(arrays: Map) -> dict[str, int]:
    return {key: require(arrays, key, int) for key in arrays}


def _read_groups(groups: Map | None) -> Groups | None:
    if groups is None:
        return None
    refuse_other_keys(groups, Groups._fields)
    keys = tuple(take_list(groups, "keys", str))
    return Groups(require(groups, "switch", str), require(groups, "list", str), keys)


def _read_files(files: Map | None) -> Files | None:
    if files is None:
        return None
    refuse_other_keys(files, Files._fields)
    return Files(require(files, "key", str), tuple(take_list(files, "extensions", str)))


def infer_dialect(documents: Iterable[Map], start: Span) -> Dialect:
    """The one that `Dialect` gives, or else the library whose name starts the names of the types."""
    declaring = [document for document in documents if document.get("Dialect") is not None]
    if declaring:
        return _declared_dialect(declaring)
    types = {
        name for document in documents for entry in take_list(document, "Datatypes", Map) for name in entry
    }
    prefixes = {name.partition("_")[0] for name in types if "_" in name} - {"plain"}
    found = [name for name in built_in_dialects() if name in prefixes]
    if len(found) != 1:
        reason = f"its types belong to {' and '.join(found)}" if found else "its types name no known library"
        fault = error("unknown-dialect", f"cannot tell the dialect of this suite: {reason}", start)
        raise InputError(
            fault.with_help("pass `--dialect`, or add `Dialect: plain` or the like to the suite")
        )
    return load_dialect(found[0])


def _declared_dialect(documents: list[Map]) -> Dialect:
    first, declared = documents[0], documents[0]["Dialect"]
    for document in documents:
        if document["Dialect"] != declared:
            fault = error("unknown-dialect", "documents disagree on `Dialect`", document.key_span("Dialect"))
            raise InputError(fault.with_note("first given here", first.key_span("Dialect")))
    if type(declared) is Map:
        return read_dialect(declared)
    if type(declared) is not str:
        raise wrong_kind("`Dialect`", "a name, a file or a mapping", declared, first.key_span("Dialect"))
    return load_dialect(declared, first.span("Dialect"))
