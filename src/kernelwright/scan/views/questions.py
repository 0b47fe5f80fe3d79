"""What a user asks of `why`: a kernel and dtype, or a framework's error message."""

import re
from collections.abc import Iterator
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
    is_error: bool = False  # Whether a program has failed to find it.
    is_operator: bool = False  # Whether `name` is that of one of Paddle's old operators.


class _Form(NamedTuple):
    """A message, without its quotes. `details` are what it may say further on."""

    dialect: str
    pattern: str
    details: tuple[str, ...] = ()
    backend: str = ""  # If it names none.
    is_fatal: bool = True


_KEY = r"\((?P<backend>\w+), [\w()]+, (?P<dtype>[\w<>]+)\)"
_OLD_KEY = (
    r"\{?data_type\[(?P<dtype>[\w:<>]+)\][:;] data_layout\[[\w()]+\][:;] "
    r"place\[(?:Place\()?(?P<backend>\w+?)(?:Place|[:)])"
)
_TORCH_NAME = r"(?P<name>\w+::[\w.]*\w)"
_NODE = r"(?:(?P<scope>[\w.]+)\.)?(?P<name>\w+)"
_VERSION = r"\((?P<opset>\d{1,9})\)"
_NODE_DETAILS = (
    r"ep:(?P<backend>\w+?)ExecutionProvider",
    r"has the following type \(tensor\((?P<dtype>\w+)\)",
)
_OP = r"(?P<name>[\w>]+)"
# One node's attributes: those of other nodes may follow in the same message.
_ATTRIBUTE = r"\w+=(?:\[[^]]{0,999}\]|[^][,]{0,999}), "
_ATTRIBUTES = rf"(?:{_ATTRIBUTE}){{0,99}}?(?:T|dtype)=DT_(?P<dtype>\w+?)(?:_REF)?(?: [],.]|$)"
_OP_DETAILS = (rf"(?:attrs:|Attributes:|= NAME) \[?{_ATTRIBUTES}",)

_FORMS = (
    _Form("paddle", rf"kernel with key {_KEY} of kernel (?P<name>\w+?)(?: is not|$)"),
    _Form("paddle", r"The kernel (?P<name>\w+) is not registered"),
    _Form("paddle", rf"The kernel \((?P<operator>\w+)\) with key {_KEY} is not found"),
    _Form("paddle", rf"(?:Operator|\bop) \(?(?P<operator>\w+)\)? does not have kernel for {_OLD_KEY}"),
    _Form("paddle", r"no kernels which are registered in the (?P<operator>\w+) operator"),
    _Form("pytorch", rf"Could not run {_TORCH_NAME} with arguments from the (?P<backend>\w+) backend"),
    _Form("pytorch", rf"operator {_TORCH_NAME} is not currently implemented for the (?P<backend>\w+) device"),
    _Form(
        "pytorch",
        rf"operator {_TORCH_NAME} is not currently supported on the (?P<backend>\w+) backend",
        is_fatal=False,
    ),
    _Form("pytorch", rf"\b{_TORCH_NAME}: attempted to run this operator with Meta tensors", backend="Meta"),
    _Form("pytorch", r"_OpNamespace (?P<scope>\w+) object has no attribute (?P<name>\w+)"),
    _Form("pytorch", rf"No such operator {_TORCH_NAME}"),
    _Form("pytorch", rf"operator {_TORCH_NAME} does not exist"),
    # No provider took the node, and the CPU's is the one that every session has.
    _Form(
        "onnxruntime",
        rf"Could not find an implementation for (?:the node (?:\S*:)? )?(?P<name>\w+){_VERSION}",
        backend="CPU",
    ),
    _Form("onnxruntime", rf"not placed on any Execution Provider\. {_NODE}{_VERSION}", backend="CPU"),
    _Form("onnxruntime", rf"Failed to find kernel for {_NODE}(?:{_VERSION}| \(node)", _NODE_DETAILS),
    _Form(
        "onnxruntime",
        r"error: (?:(?P<scope>[\w.]*):)?(?P<name>\w+)(?:\(-?\d+\))? is not a registered function/op",
    ),
    _Form(
        "onnxruntime",
        r"\b(?P<backend>\w+) kernel not found in registries for Op type: (?P<name>\w+) node name",
        is_fatal=False,
    ),
    _Form("tensorflow", rf"No OpKernel was registered to support Op {_OP} (?:used by|with|$)", _OP_DETAILS),
    _Form("tensorflow", rf"No registered {_OP} OpKernel for (?P<backend>\w+) devices", _OP_DETAILS),
    _Form(
        "tensorflow", rf"Could not find device for node: \{{\{{node [^}}]+\}}\}} = {_OP}\[(?:{_ATTRIBUTES})?"
    ),
    _Form(
        "tensorflow",
        r"no supported kernel for (?P<backend>\w+) devices is available.{0,20000}?"
        rf"(?:\bOp: |\[\[(?:Node: \S+|\{{\{{node [^}}]+\}}\}}) = )"
        rf"{_OP}(?:\[| Node attrs: )(?:{_ATTRIBUTES})?",
    ),
    _Form("tensorflow", rf"Op type not registered {_OP}(?: in binary|\.|$)"),
)
# Colours, and what logs, test runners and quotations put before each line.
_DECORATION = (
    r"(?m)\x1b\[[\d;]*m|│[ \t]*+$"
    r"|^(?:[ \t]*+(?:[>│]|E(?= )|\[\w+\]:|\d+:(?= )|\d{4}-\d\d-\d\d[T ][\d:.,]+Z?))+"
)


def read_question(text: str) -> Question:
    """`text` is a kernel's name, or holds a "not registered" error. Raises `UsageError`."""
    if len(words := text.split(maxsplit=1)) == 1:
        return Question(words[0])
    plain = re.sub(r"[`'\"‘’“”\\]|\*\*", "", re.sub(_DECORATION, "", text.replace("\\n", "\n")))
    lines = [" ".join(line.split()) for line in plain.splitlines()]
    # A line was broken between two words or, by a terminal, in the middle of one.
    found = [question for glue in (" ", "") if (question := _last_message(glue.join(filter(None, lines))))]
    if found:
        return max(found, key=lambda question: sum(map(bool, question)))
    if re.search(r"\"\s+not\s+implemented\s+for\s+'\w+'", text):
        raise UsageError(
            "that error comes from an `AT_DISPATCH` macro inside a kernel; search for the quoted name"
        )
    raise UsageError(
        "give a kernel's name, or the error message of Paddle, PyTorch, ONNX Runtime or TensorFlow"
    )


def _matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """A space may have been lost at the end of a line."""
    return re.finditer(pattern.replace(" ", " ?"), text)


def _last_message(text: str) -> Question | None:
    """A log ends with the error that stopped the program. A mere warning counts if there is no error."""
    found = [(form, match) for form in _FORMS for match in _matches(form.pattern, text)]
    if not found:
        return None
    form, match = max(found, key=lambda each: (each[0].is_fatal, each[1].start()))
    parts = match.groupdict("")
    name = parts.get("name") or parts["operator"]
    for pattern in form.details:
        if detail := next(_matches(pattern.replace("NAME", re.escape(name)), text[match.end() :]), None):
            parts |= detail.groupdict()
    backend, dtype = parts.get("backend") or form.backend, parts.get("dtype", "")
    if "Undefined" in (backend, dtype):
        raise UsageError(
            f"no kernel can have that key: `Undefined` means that `{name}` got a tensor that holds no data"
        )
    if form.dialect == "pytorch" and backend.islower():
        backend = "PrivateUse1"  # The message has the name that a plugin gave to this key.
    scope = parts.get("scope", "")
    return Question(
        f"{scope}::{name}" if scope not in ("", "ai.onnx") else name,
        canonical_dtype(dtype.lower().replace("float8e", "float8_e")),
        backend,
        int(parts["opset"]) if parts.get("opset") else None,
        dialect=form.dialect,
        is_error=True,
        is_operator="operator" in parts,
    )
