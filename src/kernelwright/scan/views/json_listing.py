"""An inventory as JSON.

Kernels share most of their dtypes and parameters, so encoding each of those once is three times as fast
as encoding every kernel whole.
"""

from functools import lru_cache
from json import dumps
from json.encoder import encode_basestring_ascii as quoted

from kernelwright.core.tables import Json, json_text
from kernelwright.cxx.declarations import read_params
from kernelwright.scan.model import Inventory, Kernel, Param


def inventory_json(inventory: Inventory) -> str:
    """`kernels`, each with its dialect's facts as further keys, and the `schemas` that the tree defines."""
    schemas = [
        {key: getattr(record, key) for key in ("dialect", "name", "when", "file", "line")}
        | {"schema": record.facts.get("schema")}
        for record in inventory.records
        if record.role == "schema"
    ]
    return json_text({"kernels": list(map(kernel_json, inventory.kernels)), "schemas": schemas})


def kernel_json(kernel: Kernel) -> Json:
    dialect, name, file, line, _, when, scope, backend, layout, function, dtypes, facts, signature, _ = kernel
    further = ""
    for key, value in facts.items():
        further += f", {quoted(key)}: {quoted(value) if isinstance(value, str) else dumps(value)}"
    return Json(
        f'{{"dialect": {quoted(dialect)}, "scope": {quoted(scope)}, "name": {quoted(name)}, '
        f'"backend": {quoted(backend)}, "layout": {quoted(layout)}, "function": {quoted(function)}, '
        f'"dtypes": {_dtypes(dtypes)}, "params": {_params(signature.param_text) if signature else "null"}, '
        f'"when": {quoted(when)}, "file": {quoted(file)}, "line": {line}{further}}}'
    )


_dtypes = lru_cache(maxsize=4096)(dumps)


@lru_cache(maxsize=4096)
def _params(text: str) -> str:
    return f"[{', '.join(map(_param, read_params(text)))}]"


@lru_cache(maxsize=8192)
def _param(param: Param) -> str:
    return f'{{"name": {quoted(param.name)}, "type": {quoted(param.type)}}}'
