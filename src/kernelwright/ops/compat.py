"""Reading op_compat.yaml, and the faults that it shows without the operators' definitions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kernelwright.core import yaml
from kernelwright.core.diagnostics import Diagnostic, error, warning
from kernelwright.core.source import Source, Span
from kernelwright.dialects.ops.paddle import EXTRA_ATTRIBUTE_TYPES
from kernelwright.ops import syntax
from kernelwright.ops.defaults import type_fault
from kernelwright.ops.fields import Fields, JsonSchema, entries_of, entry_schema
from kernelwright.ops.model import Argument, CompatEntry, Mention, Renaming, base_name, span_of_word

# The keys that the table of extra attributes is made from.
_TABLE_KEYS = ("op", "backward", "extra")
_RENAMING_KEYS = ("inputs", "outputs", "attrs")
_EXTRA_TYPES = tuple(EXTRA_ATTRIBUTE_TYPES)


class Row(NamedTuple):
    """The extra attributes of one legacy operator."""

    legacy_name: str
    attributes: tuple[Argument, ...]


def read_compat(source: Source, faults: list[Diagnostic], *, table_only: bool = False) -> list[CompatEntry]:
    """The entries that can be read. With `table_only`, only the keys that the table needs are."""
    schema = entry_schema("op_compat")
    if table_only:
        keys: JsonSchema = schema["properties"]
        schema = schema | {"properties": {key: keys[key] if key in _TABLE_KEYS else {} for key in keys}}
    entries = []
    for node in entries_of(yaml.load(source), faults):
        fields = Fields(node, schema, faults, lambda path: path.partition(".")[0] in _TABLE_KEYS)
        if "op" in fields.texts and (names := _renamings(fields, "op", faults)):
            entries.append(_entry(names[0], fields, faults))
    return entries


def _entry(op: Renaming, fields: Fields, faults: list[Diagnostic]) -> CompatEntry:
    mentions = _mentions(
        fields,
        *_RENAMING_KEYS,
        "scalar",
        "int_array",
        "extra.inputs",
        "extra.outputs",
        "drop_empty_grad",
        "complex_promote",
    )
    legacy_arguments = {
        mention.name: fields.texts[path].text
        for mention in mentions
        if mention.key in _RENAMING_KEYS and (path := f"{mention.key}.{mention.name}") in fields.texts
    }
    return CompatEntry(
        op=op,
        backward=_renamings(fields, "backward", faults) if "backward" in fields.texts else (),
        extra_attributes=_extra_attributes(fields, faults) if "extra.attrs" in fields.lists else None,
        legacy_arguments=legacy_arguments,
        mentions=tuple(mentions),
        operator_mentions=tuple(_mentions(fields, "manual_signature", "get_expected_kernel_type")),
    )


def _mentions(fields: Fields, *keys: str) -> list[Mention]:
    """The items of each list, and the keys of each mapping."""
    named = fields.tables | fields.lists
    return [Mention(key, node.text, node) for key in keys if key in named for node in named[key]]


def _renamings(fields: Fields, key: str, faults: list[Diagnostic]) -> tuple[Renaming, ...]:
    node = fields.texts[key]
    items = node.text.split(",") if key == "backward" else [node.text]
    try:
        return tuple(Renaming(*syntax.parse_renaming(item), node) for item in items)
    except syntax.TextError as failure:
        faults.append(failure.diagnostic(node, f"`{key}` of {fields.owner}"))
        return ()


def _extra_attributes(fields: Fields, faults: list[Diagnostic]) -> tuple[Argument, ...]:
    found: dict[str, tuple[Argument, yaml.Scalar]] = {}
    for node in fields.lists["extra.attrs"]:
        try:
            attribute = syntax.parse_argument(node.text, _EXTRA_TYPES)
        except syntax.TextError as failure:
            faults.append(failure.diagnostic(node, f"`extra.attrs` of {fields.owner}"))
            continue
        if attribute.default is None:
            message = f"the extra attribute `{attribute.name}` of {fields.owner} has no default"
            faults.append(error("missing-default", message, node.span))
        faults += default_faults(attribute, fields.owner, node)
        first, first_node = found.setdefault(attribute.name, (attribute, node))
        if first_node is not node:
            message = f"{fields.owner} has the extra attribute `{attribute.name}` twice"
            report = warning if first == attribute else error
            fault = report("duplicate-argument", message, node.span)
            faults.append(fault.with_note("first here", first_node.span))
    return tuple(attribute for attribute, _ in found.values())


def default_faults(argument: Argument, owner: str, node: yaml.Scalar) -> Iterator[Diagnostic]:
    if argument.default is not None and (fault := type_fault(argument.type, argument.default)):
        message = f"the default of `{argument}` in {owner} {fault.problem}"
        span: Span = span_of_word(node, argument.name)
        yield error("default-type", message, span).with_help(fault.advice)


def duplicate_entries(entries: Iterable[CompatEntry]) -> Iterator[Diagnostic]:
    """Paddle's generators disagree on which of two entries counts: one takes the first, one both."""
    seen: dict[str, CompatEntry] = {}
    for entry in entries:
        first = seen.setdefault(entry.op.name, entry)
        if first is not entry:
            fault = warning("duplicate-operator", f"`{entry.op.name}` has two entries", entry.op.span)
            yield fault.with_note("first here", first.op.span).with_help("merge them")


def table_rows(entries: Iterable[CompatEntry], faults: list[Diagnostic]) -> list[Row]:
    """One row for each legacy name of an entry with extra attributes, in file order."""
    rows: dict[str, tuple[CompatEntry, Renaming]] = {}
    for entry in entries:
        for renaming in () if entry.extra_attributes is None else (entry.op, *entry.backward):
            first_entry, first = rows.setdefault(base_name(renaming.legacy), (entry, renaming))
            if first is not renaming:
                faults += _shared_legacy_name(first_entry, first, entry, renaming)
    return [Row(name, entry.extra_attributes or ()) for name, (entry, _) in rows.items()]


def _shared_legacy_name(
    first_entry: CompatEntry, first: Renaming, entry: CompatEntry, again: Renaming
) -> Iterator[Diagnostic]:
    name = f"`{base_name(again.legacy)}`"
    if set(first_entry.extra_attributes or ()) != set(entry.extra_attributes or ()):
        message = f"`{again.name}` gives the legacy name {name} other extra attributes than it has"
        fault = error("duplicate-legacy-name", message, again.span)
    elif first is entry.op:
        message = f"`{again.name}` has the legacy name {name} of its forward operator `{first.name}`"
        fault = warning("duplicate-legacy-name", message, again.span)
        fault = fault.with_help("its real legacy name gets no extra attributes")
    elif first_entry is entry or first_entry.op.name != entry.op.name:
        message = f"`{again.name}` of `{entry.op.name}` has the legacy name {name}, as `{first.name}` has"
        fault = warning("duplicate-legacy-name", message, again.span)
    else:
        return  # The whole entry is repeated, which is reported once, as that.
    yield fault.with_note("first here", first.span)
