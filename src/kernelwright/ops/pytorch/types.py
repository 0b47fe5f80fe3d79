"""Whether a C++ type can carry a type of a PyTorch schema.

Both are reduced to the text of what the dispatcher compares, such as `int[]?`.
"""

from collections.abc import Iterator
from functools import lru_cache

from kernelwright.dialects.ops import torch
from kernelwright.ops.cxx_types import CxxType, parse_type
from kernelwright.ops.parameters import Verdict
from kernelwright.ops.pytorch.schema import SchemaType

_CONTAINERS = {"Optional": "{}?", "List": "{}[]", "Tuple": "({})", "Dict": "Dict({})"}


def unknown_types(kind: SchemaType) -> Iterator[str]:
    """The names in a type that torch does not know. A dotted one is a class, registered at run time."""
    known = kind.name in _CONTAINERS or kind.name in torch.SCHEMA_TYPES or kind.name in torch.OPAQUE_TYPES
    if not known and "." not in kind.name:
        yield kind.name
    for item in kind.items:
        yield from unknown_types(item)


def holds_tensors(kind: SchemaType) -> bool:
    return kind.name == "Tensor" or any(map(holds_tensors, kind.items))


@lru_cache(4096)
def judge_torch_type(kind: SchemaType, found_text: str, stable: bool) -> Verdict:
    wanted, found = _of_schema(kind), dispatcher_type(found_text)
    if wanted is None or found is None:
        return "unknown"
    # The stable ABI copies the low bytes of its 64-bit slot, which is right for any integer that fits.
    if found == wanted or (stable and found.replace("int32", "int") == wanted):
        return "same"
    if wanted == found + "?":
        return "optional-in-schema"
    return "optional-in-code" if found == wanted + "?" else "different"


def dispatcher_type(text: str) -> str | None:
    """What a C++ type is to the dispatcher, or None if that is not known."""
    parsed = parse_type(text)
    return _of_cxx(parsed) if parsed else None


def _of_schema(kind: SchemaType) -> str | None:
    if kind.name not in _CONTAINERS:
        return torch.SCHEMA_TYPES.get(kind.name)
    return _filled(_CONTAINERS[kind.name], [_of_schema(item) for item in kind.items])


def _of_cxx(kind: CxxType) -> str | None:
    if "*" in kind.marks:
        return None
    if kind.name == "void":
        return "()"
    if kind.name == "complex":
        return "complex"
    if kind.name not in torch.CXX_TEMPLATES:
        return None if kind.arguments else torch.CXX_TYPES.get(kind.name)
    arguments = kind.arguments[:1] if kind.name == "array" else kind.arguments
    return _filled(torch.CXX_TEMPLATES[kind.name], [_of_cxx(item) for item in arguments])


def _filled(pattern: str, items: list[str | None]) -> str | None:
    return None if None in items else pattern.format(", ".join(map(str, items)))
