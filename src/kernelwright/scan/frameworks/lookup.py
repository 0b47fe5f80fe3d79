"""The declaration of a function that a registration names, found as a compiler would find it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from kernelwright.scan.frameworks.chains import last_name
from kernelwright.scan.model import Kernel, Param, Signature

if TYPE_CHECKING:
    from kernelwright.scan.tree import Tree


def with_signatures(kernels: Sequence[Kernel], tree: "Tree") -> Iterator[Kernel]:
    """Look up each `function` from `facts["cxx_namespace"]`, in its file and what that includes.

    A kernel with no such fact, or whose function is not found or is ambiguous, gets no signature.
    """
    if not tree.wants_signatures:
        yield from kernels
        return
    names = [k.function.partition("<")[0] if "cxx_namespace" in k.facts else "" for k in kernels]
    # A source file may hold costly macros that declare other things, so only these names are sought there.
    wanted: dict[str, set[str]] = {}
    for kernel, name in zip(kernels, names, strict=True):
        if name:
            wanted.setdefault(kernel.file, set()).add(last_name(name))
    tree.prepare({file: sorted(wanted[file]) for file in wanted})
    indexes: dict[str, dict[str, list[Signature]]] = {}

    def declared(file: str, name: str) -> list[Signature]:
        if file not in indexes:
            indexes[file] = {}
            for signature in tree.declarations(file):
                indexes[file].setdefault(last_name(signature.name), []).append(signature)
        return indexes[file].get(last_name(name), [])

    for kernel, name in zip(kernels, names, strict=True):
        found = []
        if name:
            own = tree.declarations(kernel.file, last_name(name))
            included = (declared(file, name) for file in tree.included_by(kernel.file))
            found = _meant(name, kernel.facts["cxx_namespace"], chain([own], included))
        if found and not _is_overloaded(found):
            yield from by_build(kernel, sorted(found, key=lambda signature: not signature.is_definition))
        else:
            yield kernel


def _meant(name: str, namespace: str, visible: Iterable[list[Signature]]) -> list[Signature]:
    """Those of the innermost namespace that has the name, or else any that `using` may have brought in."""
    parts = [] if name.startswith("::") else namespace.split("::")[:-1]
    name = name.removeprefix("::")
    choices = ["::".join([*parts[:count], name]) for count in range(len(parts), -1, -1)]
    seen: list[Signature] = []
    for signatures in visible:
        if innermost := [signature for signature in signatures if signature.name == choices[0]]:
            return innermost
        seen += signatures
    for choice in choices:
        if found := [signature for signature in seen if signature.name == choice]:
            return found
    return [signature for signature in seen if signature.name.endswith(f"::{name}")]


def _is_overloaded(signatures: list[Signature]) -> bool:
    """Whether one build has two that cannot be the same function. Types can be spelt in many ways."""
    first = signatures[0]
    return any(
        other.when == first.when
        and (
            other.name != first.name
            or len(other.params) != len(first.params)
            or (other.is_definition and first.is_definition)
        )
        for other in signatures[1:]
    )


def by_build(kernel: Kernel, ranked: Sequence[Signature]) -> Iterator[Kernel]:
    """The kernel with the first signature that each build has; split, if their parameters differ."""
    if not ranked[0].when:
        yield kernel._replace(signature=ranked[0])
        return
    from kernelwright.cxx.conditions import NEVER, Condition
    from kernelwright.cxx.expressions import parse_condition

    remaining = kernel.condition
    variants: dict[tuple[Param, ...], tuple[Signature, Condition]] = {}
    for signature in ranked:
        builds = remaining & parse_condition(signature.when)
        if builds is not NEVER:
            first, earlier = variants.get(signature.params, (signature, NEVER))
            variants[signature.params] = first, earlier | builds
            remaining &= ~builds
    if len(variants) < 2:
        yield kernel._replace(signature=next(iter(variants.values()))[0] if variants else ranked[0])
        return
    for signature, builds in variants.values():
        yield kernel._replace(signature=signature, when=str(builds | remaining))
        remaining = NEVER
