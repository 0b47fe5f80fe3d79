"""Decoded values as C-like text, as JSON and as YAML."""

import json
import math
import re
from typing import Any

from kernelwright.trace.recording.values import MISSING, Address, CutString, Name

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_PLAIN_YAML = re.compile(r"(?!(?:yes|no|on|off|true|false|null)$)[a-z_]\w*", re.IGNORECASE | re.ASCII)


def as_text(value: Any) -> str:
    match value:
        case Address():
            return hex(value) if value else "NULL"
        case Name():
            return _escaped(value)
        case str():
            return f'"{_escaped(value)}"' + "..." * isinstance(value, CutString)
        case bool():
            return str(value).lower()
        case bytes():
            return f"<{value.hex()}>"
        case dict():
            return "{" + ", ".join(f"{_escaped(name)}={as_text(each)}" for name, each in value.items()) + "}"
        case list():
            return "[" + ", ".join("..." if each is MISSING else as_text(each) for each in value) + "]"
    return "?" if value is MISSING else repr(value)


def _escaped(text: str) -> str:
    """A byte that is not printable UTF-8 becomes `\\xNN`."""
    return "".join(
        _ESCAPES.get(letter)
        or (letter if letter.isprintable() else "".join(f"\\x{byte:02x}" for byte in _bytes_of(letter)))
        for letter in text
    )


def _bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def as_data(value: Any) -> Any:
    """Only what JSON can hold."""
    match value:
        case Address():
            return hex(value) if value else None
        case str():
            return _bytes_of(value).decode(errors="backslashreplace") + "..." * isinstance(value, CutString)
        case float():
            return value if math.isfinite(value) else repr(value)
        case bytes():
            return value.hex()
        case dict():
            return {name: as_data(each) for name, each in value.items()}
        case list():
            return ["..." if each is MISSING else as_data(each) for each in value]
    return None if value is MISSING else value


def as_json(value: Any) -> str:
    return json.dumps(as_data(value))


def as_yaml(value: Any) -> str:
    """A scalar, spelt so that YAML 1.1 reads it back as the same."""
    if isinstance(value, float):
        if not math.isfinite(value):
            return repr(value).replace("inf", ".inf").replace("nan", ".nan")
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    data = as_data(value)
    if not isinstance(data, str):
        return json.dumps(data)
    if _PLAIN_YAML.fullmatch(data):
        return data
    letters = (_ESCAPES.get(each) or (each if each.isprintable() else f"\\U{ord(each):08x}") for each in data)
    return '"' + "".join(letters) + '"'
