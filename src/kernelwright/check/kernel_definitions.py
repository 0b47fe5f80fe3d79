"""Paddle's kernels, each with the function that really runs.

The inventory gives a kernel its public declaration. But a backend's file may define another function of
that name, and only a definition's parameter names say what is done with each argument.
"""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.cxx.expressions import parse_condition
from kernelwright.dialects.ops.paddle import SHARED_DEFINITIONS
from kernelwright.dialects.scan.paddle import KERNELS_FOLDER
from kernelwright.scan.dialect import Finding
from kernelwright.scan.frameworks.paddle import Paddle
from kernelwright.scan.frameworks.paddle_functions import may_be_kernel
from kernelwright.scan.inventory import read_inventory
from kernelwright.scan.model import Inventory, Kernel, Signature
from kernelwright.scan.tree import Tree


def read_kernels(root: StrPath, **build: Any) -> Inventory:
    """The kernels of a folder or of a checkout. `build` is as for `scan.read_inventory`.

    A declaration whose parameters differ from its definition's is a record of role `declaration`.
    """
    nested = os.path.join(root, KERNELS_FOLDER)
    folder = nested if os.path.isdir(nested) else root
    inventory = read_inventory(folder, dialects=[_PaddleDefinitions()], **build)
    if not inventory.kernels:
        fault = error("no-kernels", f"`{root}` registers no Paddle kernel", Span(os.fspath(root), line=0))
        raise InputError(*inventory.diagnostics, fault)
    return inventory


class _PaddleDefinitions(Paddle):
    def link(self, found: Sequence[Kernel], tree: Tree) -> Iterator[Finding]:
        linked = list(super().link(found, tree))
        wanted: dict[str, dict[str, None]] = {
            file: {"": None} for file in tree.files if file.endswith(SHARED_DEFINITIONS)
        }
        shared_files = list(wanted)
        for kernel in linked:
            if isinstance(kernel, Kernel) and kernel.signature and not kernel.signature.is_definition:
                wanted.setdefault(kernel.file, {})[_last_name(kernel.signature)] = None
        tree.prepare(wanted)
        shared: dict[str, list[Signature]] = {}
        for signature in (each for file in shared_files for each in tree.declarations(file)):
            shared.setdefault(signature.name, []).append(signature)
        for kernel in linked:
            if isinstance(kernel, Kernel) and kernel.signature and not kernel.signature.is_definition:
                yield from _with_definitions(kernel, kernel.signature, tree, shared)
            else:
                yield kernel


def _with_definitions(
    kernel: Kernel, declared: Signature, tree: Tree, shared: dict[str, list[Signature]]
) -> Iterator[Kernel]:
    def definitions(signatures: Sequence[Signature]) -> list[Signature]:
        return [
            signature
            for signature in signatures
            if signature.is_definition
            and signature.name == declared.name
            and may_be_kernel(signature)
            and (not signature.when or parse_condition(signature.when).overlaps(kernel.condition))
        ]

    own = definitions(tree.declarations(kernel.file, _last_name(declared)))
    # Of overloads, and in a header that the file may not include, only the declared one is trusted.
    alike = [
        each for each in own or definitions(shared.get(declared.name, ())) if _same_length(each, declared)
    ]
    chosen = alike or (own if len(own) == 1 else [])
    for signature in chosen or [declared]:
        yield kernel._replace(signature=signature)
    if alike and alike[0].params != declared.params:
        yield kernel._replace(role="declaration")


def _same_length(one: Signature, other: Signature) -> bool:
    return len(one.params) == len(other.params)


def _last_name(signature: Signature) -> str:
    return signature.name.rpartition("::")[2]
