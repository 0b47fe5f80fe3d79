"""A folder of operator YAML, in any of Paddle's layouts, as one model."""

import os
import re
from bisect import bisect_left
from functools import cached_property

from kernelwright.core import yaml
from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, InputError, error, note
from kernelwright.core.inputs import StrPath, list_files, read_source
from kernelwright.core.source import Span
from kernelwright.dialects.ops import paddle
from kernelwright.ops.compat import read_compat
from kernelwright.ops.definitions import EntryReader
from kernelwright.ops.fields import entries_of
from kernelwright.ops.model import Argument, CompatEntry, FileRole, Operator, base_name
from kernelwright.ops.syntax import TextError, parse_arguments

_NEIGHBOURS = 25


class _Contents:
    """What the files of a folder have given so far."""

    def __init__(self) -> None:
        self.operators: list[Operator] = []
        self.compat: list[CompatEntry] = []
        self.backend_attributes: dict[str, list[Argument]] = {}
        self.faults: list[Diagnostic] = []
        self.broken: set[str | None] = set()  # Names whose entry could not be read; None for any name.

    def read(self, path: str, role: FileRole) -> None:
        stem = _stem(path)
        source = read_source(path)
        if stem.endswith("_compat"):
            self.compat += read_compat(source, self.faults)
        elif stem.endswith("ops_extra"):
            self._read_backend_attributes(yaml.load(source))
        elif stem.endswith(("ops", "backward")) or _defines_operators(source.text):
            self._read_definitions(yaml.load(source), role)
        else:
            self.faults.append(note("unchecked-file", "this file defines no operators", Span(path)))

    def _read_definitions(self, document: yaml.Node | None, role: FileRole) -> None:
        for entry in entries_of(document, self.faults):
            reader = EntryReader(entry, self.faults)
            if operator := reader.operator(role):
                self.operators.append(operator)
            else:
                self.broken.add(reader.name and base_name(reader.name))

    def _read_backend_attributes(self, document: yaml.Node | None) -> None:
        for entry in entries_of(document, self.faults):
            texts = {key.text: node for key, node in entry.pairs if isinstance(node, yaml.Scalar)}
            if "op" not in texts or "extra_args" not in texts:
                continue
            name, node = base_name(texts["op"].text), texts["extra_args"]
            try:
                self.backend_attributes.setdefault(name, []).extend(parse_arguments(f"({node.text})")[1])
            except TextError as failure:
                self.faults.append(failure.diagnostic(node, f"`extra_args` of `{name}`"))
                self.broken.add(name)


class Catalog:
    """Every definition and compat entry of a folder that could be read, and the faults met on the way."""

    def __init__(self, folder: str, contents: _Contents) -> None:
        self.folder = folder
        self.operators = tuple(contents.operators)
        self.compat = tuple(contents.compat)
        self.backend_attributes = contents.backend_attributes  # What oneDNN adds to each operator.
        self.diagnostics = tuple(contents.faults)
        self._broken = contents.broken
        self._by_name: dict[str, list[Operator]] = {}
        for operator in self.operators:
            self._by_name.setdefault(base_name(operator.name), []).append(operator)

    def names_like(self, name: str) -> list[str]:
        """Candidates for "did you mean": its neighbours in the alphabet, so that each search is short."""
        index = bisect_left(self._sorted_names, name)
        return self._sorted_names[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS]

    @cached_property
    def _sorted_names(self) -> list[str]:
        return sorted({operator.name for operator in self.operators})

    def named(self, name: str, namespace: str | None = None) -> list[Operator]:
        """The definitions of a name, with or without its trailing `_`."""
        found = self._by_name.get(base_name(name), [])
        return [operator for operator in found if namespace in (None, operator.role.namespace)]

    def resolve(self, name: str, role: FileRole) -> Operator | None:
        """The definition that a file of `role` means by a name: its own, else the common one, else any."""

        def distance(operator: Operator) -> tuple[bool, bool, bool]:
            return operator.role != role, operator.role.variant != "common", operator.name != name

        found = self.named(name, role.namespace)
        return found[0] if len(found) == 1 else min(found, key=distance, default=None)

    def renamed_by(self, entry: CompatEntry) -> list[Operator]:
        """The definitions that a compat entry is for. It calls a sparse operator `sparse_NAME`."""
        prefix, _, rest = entry.op.name.partition("_")
        return self.named(entry.op.name, "dense") or self.named(rest, prefix)

    def may_be_unread(self, name: str) -> bool:
        """Whether a fault that is already reported may hide a definition of this name."""
        return None in self._broken or base_name(name) in self._broken

    def backward_chain(self, operator: Operator) -> list[Operator]:
        """Its backward operators, theirs, and so on."""
        chain = [operator]
        seen = {operator.name}
        for link in chain:
            for name in link.backward:
                if name not in seen and (found := self.resolve(name, operator.role)):
                    seen.add(name)
                    chain.append(found)
        return chain[1:]


def read_catalog(schemas: StrPath) -> Catalog:
    """Read a folder of operator YAML, or that of a Paddle checkout.

    Only a folder without any raises `InputError`: other faults are in `Catalog.diagnostics`.
    """
    folder = _yaml_folder(os.fspath(schemas))
    contents = _Contents()
    paths = list(filter(_is_read, list_files(folder, (".yaml", ".yml"))))
    if not paths:
        raise InputError(error("unreadable-file", f"`{folder}` holds no operator YAML", Span(folder, line=0)))
    with CollectorPaused():
        for path in paths:
            try:
                contents.read(path, _role(os.path.relpath(path, folder)))
            except InputError as failure:
                contents.faults += failure.diagnostics
                contents.broken.add(None)
    return Catalog(folder, contents)


def as_catalog(schemas: StrPath | Catalog) -> Catalog:
    return schemas if isinstance(schemas, Catalog) else read_catalog(schemas)


def _yaml_folder(given: str) -> str:
    if not os.path.isdir(given):
        fault = error("unreadable-file", f"`{given}` is not a folder", Span(given, line=0))
        raise InputError(fault.with_help("operators refer to each other across files: name their folder"))
    for layout in paddle.YAML_FOLDERS:
        if os.path.isdir(folder := os.path.join(given, layout)):
            return folder
    return given


def _is_read(path: str) -> bool:
    """Paddle's build writes NAME.parsed.yaml beside the sources."""
    return not _stem(path).endswith((".parsed", *paddle.OTHER_FILES))


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _role(relative: str) -> FileRole:
    stem, path = _stem(relative), relative.replace(os.sep, "/")
    namespace = next((name for start, name in paddle.NAMESPACES.items() if stem.startswith(start)), "dense")
    variant = next((name for part, name in paddle.VARIANTS.items() if part in path), "common")
    return FileRole(namespace, variant, stem.startswith("fused_"))


def _defines_operators(text: str) -> bool:
    """Judged before parsing, since another program's YAML need not even parse."""
    return all(re.search(rf"""\b{key}["']?[ \t]*:""", text) for key in ("(?:backward_)?op", "args"))
