"""Finding the declaration of the function that a Paddle registration names.

It is sought in the `*_kernel.h` headers of the registering file's folder and of each above it, then
in that file, then in what that file includes, and last in any other `*_kernel.h`.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kernelwright.core.diagnostics import warning
from kernelwright.cxx.includes import nearest
from kernelwright.dialects.scan import paddle
from kernelwright.scan.dialect import Finding
from kernelwright.scan.frameworks.lookup import by_build
from kernelwright.scan.model import Kernel, Signature

if TYPE_CHECKING:
    from kernelwright.scan.tree import Tree

_SIGNATURE = Kernel._fields.index("signature")


def attach_signatures(kernels: Sequence[Kernel], tree: "Tree") -> Iterator[Finding]:
    """Each kernel with its signature, or with a warning."""
    finder = _Finder(tree)
    names = list(map(function_name, kernels))
    public = [finder.in_headers_above(kernel.file, name) for kernel, name in zip(kernels, names, strict=True)]
    private: dict[str, dict[str, None]] = {}
    for kernel, name, found in zip(kernels, names, public, strict=True):
        if not found and kernel.facts["macro"] not in paddle.CLASS_MACROS:
            private.setdefault(kernel.file, {})[name.rpartition("::")[2]] = None
    tree.prepare(private)
    for kernel, name, found in zip(kernels, names, public, strict=True):
        if kernel.facts["macro"] in paddle.CLASS_MACROS:
            yield kernel
            continue
        found = found or finder.elsewhere(kernel.file, name)
        if len(found) == 1:
            yield tuple.__new__(Kernel, (*kernel[:_SIGNATURE], found[0], kernel.role))
        elif found:
            yield from by_build(kernel, sorted(found, key=lambda signature: not may_be_kernel(signature)))
        else:
            yield kernel
            yield warning("no-declaration", f"no declaration of `{name}` is found", tree.span(kernel))


def function_name(kernel: Kernel) -> str:
    return kernel.function.partition("<")[0].removeprefix("::")


class _Finder:
    def __init__(self, tree: "Tree") -> None:
        self.tree = tree
        # By qualified name, then by folder.
        self.headers: dict[str, dict[str, list[Signature]]] = {}
        files = [file for file in tree.files if file.endswith(paddle.KERNEL_HEADER)]
        tree.prepare(dict.fromkeys(files, ("",)))
        for file in files:
            folder = file.rpartition("/")[0]
            for signature in tree.declarations(file):
                self.headers.setdefault(signature.name, {}).setdefault(folder, []).append(signature)

    def in_headers_above(self, file: str, name: str) -> list[Signature]:
        by_folder = self.headers.get(name, {})
        while file and by_folder:
            file = file.rpartition("/")[0]
            if file in by_folder:
                return by_folder[file]
        return []

    def elsewhere(self, file: str, name: str) -> list[Signature]:
        if found := declared_in(self.tree, file, name):
            return found
        for included in self.tree.included_by(file):
            if found := declared_in(self.tree, included, name):
                return found
        if by_folder := self.headers.get(name):
            return by_folder[nearest(file, [f"{folder}/" for folder in by_folder])[:-1]]
        return []


def declared_in(tree: "Tree", file: str, name: str) -> list[Signature]:
    alike = tree.declarations(file, name.rpartition("::")[2])
    # A registration inside a namespace, or after `using namespace`, need not give the whole name.
    return [s for s in alike if s.name == name] or [s for s in alike if s.name.endswith(f"::{name}")]


def may_be_kernel(signature: Signature) -> bool:
    """A kernel is a template, not a specialisation, and takes the device's context first."""
    is_template = signature.text.startswith("template") and "<>" not in signature.text[:12]
    return is_template and bool(signature.params) and "Context" in signature.params[0].type
