"""op_compat.yaml against the definitions that it renames."""

from collections.abc import Iterator

from kernelwright.core.diagnostics import Diagnostic, note, warning
from kernelwright.ops.catalog import Catalog
from kernelwright.ops.compat import duplicate_entries, table_rows
from kernelwright.ops.model import CompatEntry, Operator, base_name


def compat_faults(catalog: Catalog) -> Iterator[Diagnostic]:
    faults = list(duplicate_entries(catalog.compat))
    table_rows(catalog.compat, faults)
    yield from faults
    for entry in catalog.compat:
        if any(catalog.may_be_unread(renaming.name) for renaming in (entry.op, *entry.backward)):
            continue
        if operators := catalog.renamed_by(entry):
            yield from _unknown_arguments(entry, operators, catalog)
            yield from _unknown_operators(entry, catalog)
        else:
            message = f"`{entry.op.name}` has a compat entry but no definition in YAML"
            yield note("compat-without-operator", message, entry.op.span)


def _unknown_operators(entry: CompatEntry, catalog: Catalog) -> Iterator[Diagnostic]:
    for renaming in entry.backward:
        if not catalog.named(renaming.name):
            message = (
                f"`{renaming.name}` is in the compat entry of `{entry.op.name}` but has no definition in YAML"
            )
            defined = [name for operator in catalog.renamed_by(entry) for name in operator.backward]
            yield note("compat-without-operator", message, renaming.span).suggest(renaming.name, defined)
    own = [name for renaming in (entry.op, *entry.backward) for name in (renaming.name, renaming.legacy)]
    for mention in entry.operator_mentions:
        if (
            mention.name not in own
            and not catalog.named(mention.name)
            and not catalog.may_be_unread(mention.name)
        ):
            message = f"`{mention.key}` of `{entry.op.name}` names `{mention.name}`, which is not defined"
            yield warning("unknown-operator", message, mention.span).suggest(mention.name, own)


def _unknown_arguments(
    entry: CompatEntry, operators: list[Operator], catalog: Catalog
) -> Iterator[Diagnostic]:
    # An entry also renames the arguments of the backward operators, and its own extra attributes.
    related = [link for operator in operators for link in (operator, *catalog.backward_chain(operator))]
    related += [operator for renaming in entry.backward for operator in catalog.named(renaming.name)]
    if any(catalog.may_be_unread(name) for operator in related for name in operator.backward):
        return
    known = {attribute.name for attribute in entry.extra_attributes or ()}
    for operator in related:
        known.update(operator.interface.names())
        known.update(item.name for item in catalog.backend_attributes.get(base_name(operator.name), ()))
        known.update(operator.forward.interface.names() if operator.forward else ())
    # Some keys may spell an argument by its legacy name.
    legacy = set(entry.legacy_arguments.values())
    for mention in entry.mentions:
        is_renaming = mention.key in ("inputs", "outputs", "attrs")
        if mention.name not in known and (is_renaming or mention.name not in legacy):
            message = (
                f"`{mention.key}` of the compat entry of `{entry.op.name}` names `{mention.name}`, "
                "which the operator does not have"
            )
            fault = warning("compat-unknown-argument", message, mention.span).suggest(mention.name, known)
            yield fault.with_note("defined here", operators[0].span)
