"""Reporting the registered functions that are declared nowhere, where no signature is wanted.

Nearly every function is plainly declared, which a search of the text shows at a tenth of the cost of
reading the declaration. Only the others are looked up, so nothing is reported that a full scan would not.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kernelwright.core.diagnostics import Diagnostic
from kernelwright.cxx.limits import MAX_NESTING
from kernelwright.dialects.scan import paddle
from kernelwright.scan.frameworks.paddle_functions import attach_signatures, declared_in, function_name
from kernelwright.scan.model import Kernel

if TYPE_CHECKING:
    from kernelwright.scan.tree import Tree

# At the start of a line: a namespace or its end, a function, or a macro call with its first argument.
_LINE = (
    r"\n(?! )(?:(namespace) ([\w:]*+) ?\{|(\});? ++// *+(?:\w++ )?namespace"
    r"|(?:[A-Z_]++ )?void (\w++)\(|[A-Z]\w++\(\s*+(\w++))"
)
# What a macro pastes before and after its argument, to name a function.
_PASTED = r"void (?:(\w++)\#\#(?=\w++\#\#))?\w++\#\#(\w++)\("
_MOST_FORMS = 16


def missing_declarations(kernels: Sequence[Kernel], tree: "Tree") -> Iterator[Diagnostic]:
    headers = [file for file in tree.files if file.endswith(paddle.KERNEL_HEADER)]
    public = set[str]().union(*(tree.searched(file, _plain_names) for file in headers))
    doubtful = [
        kernel
        for kernel in kernels
        if kernel.function not in public
        and (name := function_name(kernel)) not in public
        and kernel.facts["macro"] not in paddle.CLASS_MACROS
        and not _is_at_hand(name, kernel.file, tree)
    ]
    for finding in attach_signatures(doubtful, tree) if doubtful else ():
        if isinstance(finding, Diagnostic):
            yield finding


def _is_at_hand(name: str, file: str, tree: "Tree") -> bool:
    """Whether the registering file declares it, or plainly one that it includes."""
    return (
        name in tree.searched(file, _plain_names)
        or bool(declared_in(tree, file, name))
        or any(name in tree.searched(header, _plain_names) for header in tree.included_by(file))
    )


def _plain_names(text: str) -> list[str]:
    """The functions that start a line, and those that a macro of this file may make by pasting."""
    names, namespaces = [], [""]
    forms = [("", ""), *sorted(set(re.findall(_PASTED, text)))[:_MOST_FORMS]] if "\\" in text else []
    for opens, namespace, closes, function, argument in re.findall(_LINE, text):
        if function:
            names.append(namespaces[-1] + function)
        elif argument:
            names += [namespaces[-1] + start + argument + ending for start, ending in forms]
        elif opens and len(namespaces) < MAX_NESTING:
            namespaces.append(namespaces[-1] + (namespace and f"{namespace}::"))
        elif closes:
            namespaces = namespaces[:-1] or namespaces
    return names
