"""What a user asks of `why`: a kernel and dtype, or a framework's error message."""

import re
from typing import NamedTuple

from kernelwright.core.diagnostics import UsageError
from kernelwright.scan.dtypes import canonical_dtype


class Question(NamedTuple):
    """Only `name` is needed."""

    name: str
    dtype: str = ""
    backend: str = ""
    opset: int | None = None  # The version of the operator, or else the opset of the model.
    is_model_opset: bool = False
    dialect: str = ""


# The most telling form of each framework comes first. White space has been reduced to single spaces.
_MESSAGES = {
    "paddle": (
        r"kernel with key \((?P<backend>\w+), ?[\w()]+, ?(?P<dtype>[\w<>]+)\) of kernel `?(?P<name>\w+)",
        r"The kernel `?(?P<name>\w+)`? is not registered",
    ),
    "pytorch": (
        r"Could not run '(?P<name>[\w:.]+)' with arguments from the '(?P<backend>\w+)' backend",
        r"The operator '(?P<name>[\w:.]+)' is not currently implemented for the (?P<backend>\w+) device",
        r"(?<![\w:.])(?P<name>\w+::[\w.]+): attempted to run this operator with (?P<backend>Meta) tensors",
        r"'_OpNamespace' '(?P<scope>\w+)' object has no attribute '(?P<name>\w+)'",
        r"(?:No such operator|operator) (?P<name>\w+::[\w.]*\w)",
    ),
    "onnxruntime": (
        r"Could not find an implementation for (?:the node \S+ ?:)?(?P<name>\w+)\((?P<opset>\d{1,9})\)",
        r"Failed to find kernel for (?:(?P<scope>[\w.]+)\.)?(?P<name>\w+)\((?P<opset>\d{1,9})\)",
    ),
    "tensorflow": (
        r"No OpKernel was registered to support Op '(?P<name>[\w>]+)'",
        r"No registered '(?P<name>[\w>]+)' OpKernel for '?(?P<backend>\w+)'? devices",
    ),
}
# What a message may say further on.
_DETAILS = {
    "onnxruntime": (
        r"ep:'(?P<backend>\w+)ExecutionProvider'",
        r"has the following type \(tensor\((?P<dtype>\w+)\)",
    ),
    "tensorflow": (r"\b(?:T|dtype)=DT_(?P<dtype>\w+)",),
}


def read_question(text: str) -> Question:
    """`text` is a kernel's name, or holds a "not registered" error. Raises `UsageError`."""
    text = " ".join(text.split())
    if text and " " not in text:
        return Question(text)
    for dialect, patterns in _MESSAGES.items():
        if match := next(filter(None, (re.search(pattern, text) for pattern in patterns)), None):
            parts = match.groupdict("")
            for detail in filter(None, (re.search(pattern, text) for pattern in _DETAILS.get(dialect, ()))):
                parts |= detail.groupdict()
            name = "::".join(filter(None, [parts.get("scope"), parts["name"]]))
            dtype = canonical_dtype(parts.get("dtype", "").lower().replace("float8e", "float8_e"))
            opset = int(parts["opset"]) if "opset" in parts else None
            return Question(name, dtype, parts.get("backend", ""), opset, dialect=dialect)
    if re.search(r"\" not implemented for '\w+'", text):
        raise UsageError(
            "that error comes from an `AT_DISPATCH` macro inside a kernel; search for the quoted name"
        )
    raise UsageError(
        "give a kernel's name, or the error message of Paddle, PyTorch, ONNX Runtime or TensorFlow"
    )
