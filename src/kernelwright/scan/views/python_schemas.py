"""PyTorch schemas that a library defines in Python, while their implementations are in C++."""

import os
import re

from kernelwright.core.diagnostics import InputError
from kernelwright.core.inputs import read_source
from kernelwright.scan.files import list_sources


def names_defined_in_python(root: str) -> set[str]:
    """The names given to `define` and `custom_op` under `root`, as written: with a namespace or without."""
    names: set[str] = set()
    for file in list_sources(root, (".py",))[0] if os.path.isdir(root) else ():
        path = os.path.join(root, file)
        try:
            text = read_source(path, strict=False).text if os.path.isfile(path) else ""
        except InputError:
            continue
        if "define" in text or "custom_op" in text:
            names.update(re.findall(r"""(?:define|custom_op|triton_op)\(\s*["']+\s*([\w:.]+)""", text))
    return names
