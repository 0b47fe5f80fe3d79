"""The keys of one YAML entry, held to the JSON Schema that editors use, so the two cannot disagree."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from kernelwright.core import yaml
from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error
from kernelwright.core.inputs import package_path
from kernelwright.core.yaml import Mapping, Node, Scalar, Sequence

# Some checks compare each name of an entry with every other. Paddle stays under an eighth of each limit.
MAX_TEXT_LENGTH = 20_000
MAX_ITEMS = 500

SCHEMA_NAMES = ("ops", "op_compat")

JsonSchema = dict[str, Any]

_KIND_NAMES = {"object": "a mapping", "array": "a list", "boolean": "`true` or `false`"}


def json_schema(name: str) -> str:
    """The JSON Schema of `ops` (any file of operator definitions) or of `op_compat`."""
    if name not in SCHEMA_NAMES:
        raise UsageError(f"there is no schema `{name}`; choose from {', '.join(SCHEMA_NAMES)}")
    with open(package_path("dialects", "ops", f"{name}.schema.json"), encoding="utf-8") as file:
        return file.read()


@cache
def entry_schema(name: str) -> JsonSchema:
    schema: JsonSchema = json.loads(json_schema(name))["items"]
    return schema


def entries_of(document: Node | None, faults: list[Diagnostic]) -> Iterator[Mapping]:
    """The mappings of a file that is a list of them."""
    if document is not None and not isinstance(document, Sequence):
        message = f"the file must be a list of entries, not {yaml.describe(document)}"
        faults.append(error("invalid-value", message, document.span).with_help("start each entry with `- `"))
        return
    for item in document.items if document else ():
        if isinstance(item, Mapping):
            yield item
        else:
            message = f"an entry must be a mapping, not {yaml.describe(item)}"
            faults.append(error("invalid-value", message, item.span))


class Fields:
    """The well-formed values of one entry, by dotted key, such as `kernel.param`.

    A fault is an error at a key for which `is_vital` holds, and a warning elsewhere.
    """

    __slots__ = ("_faults", "_is_vital", "is_whole", "lists", "owner", "tables", "texts")

    def __init__(
        self, entry: Mapping, schema: JsonSchema, faults: list[Diagnostic], is_vital: Callable[[str], bool]
    ) -> None:
        self.texts: dict[str, Scalar] = {}
        self.lists: dict[str, list[Scalar]] = {}
        self.tables: dict[str, list[Scalar]] = {}  # The keys of each mapping whose keys are free.
        self.is_whole = True  # False if a value is missing or was left out for its shape.
        self.owner = _owner(entry)
        self._faults = faults
        self._is_vital = is_vital
        self._read_mapping(entry, schema, "")

    def _read_mapping(self, node: Mapping, schema: JsonSchema, prefix: str) -> None:
        try:
            pairs = node.merged()
        except InputError as failure:
            self._faults += failure.diagnostics
            self.is_whole = False
            return
        if len(pairs) != len(node.pairs) or any(key.text == "<<" for key, _ in node.pairs):
            self._report_repeats(node, prefix)
        known = schema.get("properties", {})
        free = schema["additionalProperties"]
        if free:
            self.tables[prefix[:-1]] = [key for key, _ in pairs.values()]
        for name, (key, value) in pairs.items():
            wanted = known.get(name, free)
            if wanted is False:
                message = f"{self.owner} has the unknown key `{prefix}{name}`"
                self._report(error("unknown-key", message, key.span).suggest(name, known), prefix + name)
            elif wanted:
                self._read_value(key, value, wanted, prefix + name)
        for name in schema.get("required", ()):
            if name not in pairs:
                self.is_whole = False
                self._report(error("missing-key", f"{self.owner} has no `{prefix}{name}`", node.span), name)

    def _read_value(self, key: Scalar, node: Node, schema: JsonSchema, path: str) -> None:
        kind = schema["type"]
        if _is_too_large(node):
            message = f"`{path}` of {self.owner} has over {MAX_ITEMS} items or {MAX_TEXT_LENGTH:,} characters"
            raise InputError(error("limit-exceeded", message, key.span))
        if isinstance(node, Scalar):
            if _fits(node, kind):
                self.texts[path] = node
                return
        elif isinstance(node, Mapping):
            if kind == "object":
                self._read_mapping(node, schema, path + ".")
                return
        elif kind == "array":
            self._read_list(node, path)
            return
        wanted = _KIND_NAMES.get(str(kind), "text")
        message = f"`{path}` of {self.owner} must be {wanted}, not {yaml.describe(node)}"
        fault = error("invalid-value", message, (key if yaml.is_null(node) else node).span)
        if "properties" in schema:
            fault = fault.with_help(f"its keys are {', '.join(schema['properties'])}")
        self.is_whole = False
        self._report(fault, path)

    def _read_list(self, node: Sequence, path: str) -> None:
        found = self.lists[path] = []
        for item in node.items:
            if isinstance(item, Scalar) and item.text:
                found.append(item)
            else:
                message = f"an item of `{path}` of {self.owner} must be text, not {yaml.describe(item)}"
                self.is_whole = False
                self._report(error("invalid-value", message, item.span).with_help("quote the item"), path)

    def _report_repeats(self, node: Mapping, prefix: str) -> None:
        for (first, lost), (again, kept) in node.repeats():
            message = f"{self.owner} has the key `{prefix}{again.text}` twice"
            fault = error("duplicate-key", message, again.span)
            if _content(lost) == _content(kept):
                self._faults.append(fault.with_note("first here", first.span)._replace(severity="warning"))
            else:
                self._report(fault.with_note("this value is lost", first.span), prefix + again.text)

    def _report(self, fault: Diagnostic, path: str) -> None:
        self._faults.append(fault if self._is_vital(path) else fault._replace(severity="warning"))


def _owner(entry: Mapping) -> str:
    """What messages call the entry."""
    for key, value in entry.pairs:
        if key.text in ("op", "backward_op") and isinstance(value, Scalar) and value.text:
            return f"`{value.text.partition('(')[0].strip()}`"
    return "this entry"


def _is_too_large(node: Node) -> bool:
    if isinstance(node, Scalar):
        text = node.text
        return len(text) > MAX_ITEMS and (len(text) > MAX_TEXT_LENGTH or text.count(",") >= MAX_ITEMS)
    if isinstance(node, Mapping):
        return len(node.pairs) > MAX_ITEMS
    texts = [item for item in node.items if isinstance(item, Scalar)]
    return len(node.items) > MAX_ITEMS or any(map(_is_too_large, texts))


def _fits(node: Scalar, kind: str | list[str]) -> bool:
    """A name is text even where YAML would read a bool or a number, but nothing is not text."""
    if kind == "string":
        return node.text not in ("", "~", "null", "Null", "NULL") or node.tag == "str"
    return node.kind == "bool" if kind == "boolean" else isinstance(kind, list)


def _content(node: Node) -> object:
    if isinstance(node, Scalar):
        return node.text
    if isinstance(node, Sequence):
        return [_content(item) for item in node.items]
    return {key.text: _content(value) for key, value in node.pairs}
