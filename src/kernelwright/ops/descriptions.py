"""All that the YAML says of one operator, as JSON's values and as text."""

from collections.abc import Iterator
from typing import Any

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.core.tables import printable
from kernelwright.ops.catalog import Catalog, as_catalog
from kernelwright.ops.model import Argument, CompatEntry, Operator, Output, base_name
from kernelwright.ops.signatures import CONTEXT, kernel_signature

Description = dict[str, Any]

_LABEL_WIDTH = 12
_VERBATIM_KEYS = ("inplace", "view", "invoke", "composite")


def describe(name: str, schemas: StrPath | Catalog) -> list[Description]:
    """Each definition of an operator, found by its name or else by its legacy name."""
    catalog = as_catalog(schemas)
    renamings = [item for entry in catalog.compat for item in (entry.op, *entry.backward)]
    found = catalog.named(name)
    if not found:
        names = dict.fromkeys(item.name for item in renamings if item.legacy == name)
        found = [operator for each in names for operator in catalog.named(each, "dense")]
    if catalog.may_be_unread(name):
        errors = [fault for fault in catalog.diagnostics if fault.severity == "error"]
        raise InputError(*([fault for fault in errors if f"`{name}`" in fault.message] or errors))
    if not found:
        fault = error("unknown-operator", f"no operator is called `{name}`", Span(catalog.folder, line=0))
        raise InputError(fault.suggest(name, [operator.name for operator in catalog.operators]))
    return [_description(operator, catalog) for operator in found]


def _description(operator: Operator, catalog: Catalog) -> Description:
    entries, legacy_name = _compat_of(operator, catalog)
    legacy = {name: old for entry in entries for name, old in entry.legacy_arguments.items()}

    def item(of: Argument | Output) -> Description:
        described = {"name": of.name, "type": of.type, "optional": of.name in operator.optional}
        detail = {"default": of.default} if isinstance(of, Argument) else {"size": of.size}
        return described | detail | {"legacy_name": legacy.get(of.name)}

    extras = dict.fromkeys(extra for entry in entries for extra in entry.extra_attributes or ())
    return {
        "name": operator.name,
        "legacy_name": legacy_name,
        "namespace": operator.role.namespace,
        "variant": operator.role.variant,
        "file": operator.span.file,
        "line": operator.span.line,
        "inputs": [item(of) for of in operator.interface.inputs],
        "attributes": [item(of) for of in operator.interface.attributes],
        "outputs": [item(of) for of in operator.interface.outputs],
        "extra_attributes": [item(of) for of in extras],
        "forward": operator.forward.name if operator.forward else None,
        "backward": [link.name for link in catalog.backward_chain(operator)],
        **{key: operator.texts[key].text if key in operator.texts else None for key in _VERBATIM_KEYS},
        "kernels": [
            {
                "name": call.name,
                "params": [
                    {"name": param.name, "type": param.type}
                    for param in (CONTEXT, *kernel_signature(operator, call))
                ],
            }
            for call in operator.kernels
        ],
    }


def _compat_of(operator: Operator, catalog: Catalog) -> tuple[list[CompatEntry], str | None]:
    prefix = "" if operator.role.namespace == "dense" else operator.role.namespace + "_"
    name = prefix + base_name(operator.name)
    found = [
        (entry, renaming)
        for entry in catalog.compat
        for renaming in (entry.op, *entry.backward)
        if base_name(renaming.name) == name
    ]
    legacy = next((item.legacy for _, item in found if item.legacy != item.name), None)
    return [entry for entry, _ in found], legacy


def description_text(descriptions: list[Description]) -> str:
    blocks = []
    for described in descriptions:
        place = f"{described['file']}:{described['line']}"
        lines = [f"{described['name']}  ({described['namespace']}, {described['variant']})  {place}"]
        for label, rows in _sections(described):
            labels = [label] + [""] * len(rows)
            lines += [f"  {each:{_LABEL_WIDTH}}{row}" for each, row in zip(labels, rows, strict=False)]
        blocks.append("".join(printable(line) + "\n" for line in lines))
    return "\n".join(blocks)


def _sections(described: Description) -> Iterator[tuple[str, list[str]]]:
    def single(key: str) -> list[str]:
        return [described[key]] if described[key] else []

    yield "legacy name", single("legacy_name")
    for key in ("inputs", "attributes", "outputs", "extra_attributes"):
        yield key.partition("_")[0], [_item_text(item) for item in described[key]]
    for key in ("forward", *_VERBATIM_KEYS):
        yield key, single(key)
    yield "backward", [" -> ".join(described["backward"])] if described["backward"] else []
    for kernel in described["kernels"]:
        params = ", ".join(f"{param['type']} {param['name']}" for param in kernel["params"])
        yield "kernel", [kernel["name"], f"void ({params})", *_registration_rows(kernel)]


def _item_text(item: Description) -> str:
    remarks = ["optional"] * item["optional"] + [f"legacy {item['legacy_name']}"] * bool(item["legacy_name"])
    text = f"{item['type']} {item['name']}"
    text += f" = {item['default']}" if item.get("default") else ""
    text += f" {{{item['size']}}}" if item.get("size") else ""
    return f"{text}  ({', '.join(remarks)})" if remarks else text


def _registration_rows(kernel: Description) -> list[str]:
    """Only a description that was joined with a tree's kernels has these."""
    rows = [
        f"{found['backend']}: {found['function']} [{', '.join(found['dtypes'])}]"
        + f"  {found['file']}:{found['line']}"
        + (f"  #if {found['when']}" if found["when"] else "")
        for found in kernel.get("registrations", ())
    ]
    return rows or ["registered nowhere"] * ("registrations" in kernel)
