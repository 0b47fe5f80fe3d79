"""From a bound function's declaration to its definition, whose names say what each argument is used as."""

import re
from collections.abc import Iterable, Iterator

from kernelwright.ops.cxx_types import parse_type
from kernelwright.ops.pytorch.types import dispatcher_type
from kernelwright.scan.dialect import Finding
from kernelwright.scan.model import Kernel, Signature
from kernelwright.scan.tree import Tree

# A bracket that a `{` follows before any `;`: what may be the head of a definition.
_HEAD = re.compile(r"\((?=[^;{}]{0,20000}+\{)")
_LONGEST_NAME = 200


def with_definitions(linked: Iterable[Finding], tree: Tree) -> Iterator[Finding]:
    """Replace each declaration whose one definition is in the tree, and drop one of several overloads."""
    found = list(linked)
    declared = {
        each.signature
        for each in found
        if isinstance(each, Kernel) and each.signature and not each.signature.is_definition
    }
    definitions = _definitions({_last_name(signature) for signature in declared}, tree)
    for each in found:
        if not isinstance(each, Kernel) or each.signature is None:
            yield each
        elif _is_overloaded(each.signature, tree):
            yield each._replace(signature=None)
        else:
            alike = definitions.get(_identity(each.signature), []) if each.signature in declared else []
            yield each._replace(signature=alike[0]) if len(alike) == 1 else each


def _is_overloaded(signature: Signature, tree: Tree) -> bool:
    """Then a cast chooses the function, and the inventory does not say which."""
    return any(
        other.name == signature.name and other.when == signature.when and _differ(other, signature)
        for other in tree.declarations(signature.file)
    )


def _differ(one: Signature, other: Signature) -> bool:
    """`Tensor` and `at::Tensor`, or a type and its alias, may be one; two known types are not."""
    kinds = (
        (dispatcher_type(first.type), dispatcher_type(second.type))
        for first, second in zip(one.params, other.params, strict=False)
    )
    return any(first and second and first != second for first, second in kinds)


def _definitions(names: set[str], tree: Tree) -> dict[object, list[Signature]]:
    wanted: dict[str, list[str]] = {}
    for file in tree.files if names else ():
        if found := names.intersection(_possibly_defined(tree.text(file))):
            wanted[file] = sorted(found)
    tree.prepare(wanted)
    definitions: dict[object, list[Signature]] = {}
    for file, found_names in wanted.items():
        for signature in (each for name in found_names for each in tree.declarations(file, name)):
            if signature.is_definition:
                definitions.setdefault(_identity(signature), []).append(signature)
    return definitions


def _possibly_defined(text: str) -> Iterator[str]:
    """Searching back from each bracket is many times faster than trying every word."""
    for bracket in _HEAD.finditer(text):
        before = text[max(0, bracket.start() - _LONGEST_NAME) : bracket.start()]
        for word in before.rsplit(None, 1)[-1:]:
            yield word.rpartition(":")[2].lstrip("*&")


def _identity(signature: Signature) -> object:
    return signature.name, tuple(parse_type(param.type) or param.type for param in signature.params)


def _last_name(signature: Signature) -> str:
    return signature.name.rpartition("::")[2]
