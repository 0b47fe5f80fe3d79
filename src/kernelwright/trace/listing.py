"""An API as a table or as JSON."""

from kernelwright.core.tables import json_text, text_table
from kernelwright.trace.model import Api, Function, declare


def api_table(api: Api) -> str:
    rows = [(function.name, function.result.spelling, _parameters(function)) for function in api.functions]
    return text_table(("function", "returns", "parameters"), rows)


def api_json(api: Api) -> str:
    return json_text({"functions": [_record(function) for function in api.functions]})


def _parameters(function: Function) -> str:
    declared = [declare(parameter.written, parameter.name) for parameter in function.parameters]
    return ", ".join([*declared, "..."] if function.variadic else declared)


def _record(function: Function) -> dict[str, object]:
    return {
        "name": function.name,
        "symbol": function.symbol,
        "returns": function.result.spelling,
        "params": [
            {"name": each.name, "type": each.written, "kind": each.type.kind, "size": each.type.size}
            for each in function.parameters
        ],
        "variadic": function.variadic,
        "file": function.location.file,
        "line": function.location.line,
    }
