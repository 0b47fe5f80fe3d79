"""The dialects that come with kernelwright, one module each."""

import os
from collections.abc import Iterable
from importlib import import_module

from kernelwright.core.diagnostics import UsageError, did_you_mean
from kernelwright.core.inputs import StrPath
from kernelwright.scan.dialect import Dialect

# The dialect's name, which is also its module's, and its class. The inventory keeps this order.
BUILT_IN = {
    "paddle": "Paddle",
    "pytorch": "PyTorch",
    "onnxruntime": "OnnxRuntime",
    "tensorflow": "TensorFlow",
    "cuda": "Cuda",
}


def select_dialects(wanted: Iterable[StrPath | Dialect] | None = None) -> list[Dialect]:
    """The dialects that are named, described in a TOML file or given; all the built-in ones for `None`."""
    chosen: dict[str, Dialect] = {}
    for each in BUILT_IN if wanted is None else wanted:
        dialect = each if isinstance(each, Dialect) else _named(os.fspath(each))
        chosen[dialect.name] = dialect
    return [chosen.pop(name) for name in BUILT_IN if name in chosen] + list(chosen.values())


def _named(name: str) -> Dialect:
    if name.lower().endswith(".toml"):
        from kernelwright.scan.frameworks.custom import read_dialect

        return read_dialect(name)
    if name not in BUILT_IN:
        hint = did_you_mean(name, BUILT_IN) or f"name one of {', '.join(BUILT_IN)}, or a TOML file"
        raise UsageError(f"unknown dialect `{name}`; {hint}")
    dialect: Dialect = getattr(import_module(f"{__name__}.{name}"), BUILT_IN[name])()
    return dialect
