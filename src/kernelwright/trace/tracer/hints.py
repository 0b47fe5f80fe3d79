"""What a header does not say: a ready description of an API, or a user's overrides. Both are TOML."""

import os
import re
import sys
from glob import escape, glob
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import InputError, UsageError, did_you_mean, error
from kernelwright.core.documents import locate, parse_toml, refuse_unknown_keys, require_version
from kernelwright.core.inputs import StrPath, package_path, read_source
from kernelwright.core.source import Source, Span

VERSION = 1
RESULT = "return"  # Stands for the result where a parameter is named; no parameter has this name.

_OVERRIDE_LISTS = ("resolvers", "addresses")
_API_LISTS = ("folders", "define", "prefix", "libraries", "static_markers")
_API_TEXTS = ("header", "language", "advice")
_DIRECTION = r"(?:opaque|(in|out|string|out string)\s*(?:\[\s*(\w{1,99})\s*\])?)"


class Direction(NamedTuple):
    """What to read through a pointer."""

    output: bool = False
    string: bool = False
    length: str = ""  # A number or the name of a parameter. A string may be shorter.
    doubtful: bool = False  # The length is a guess, so a string that reaches it is marked as cut.


class Rule(NamedTuple):
    """One setting. Names are patterns, in which `*` stands for anything."""

    function: str  # In a rule on success, it may also be the result's type.
    parameter: str
    setting: str
    source: Source | None  # None in a ready description, whose rules may not apply to every release.

    @property
    def span(self) -> Span | None:
        keys = ("pointers", self.function, self.parameter) if self.parameter else ("success", self.function)
        return None if self.source is None else locate(self.source, *keys)

    @property
    def direction(self) -> Direction | None:
        match = re.fullmatch(_DIRECTION, self.setting)
        assert match is not None
        word, count = match.groups("")
        return Direction(word.startswith("out"), word.endswith("string"), count) if word else None


class Hints(NamedTuple):
    """Of two rules that apply, the later one counts."""

    pointers: tuple[Rule, ...] = ()
    success: tuple[Rule, ...] = ()
    resolvers: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()  # Integer types that hold an address.
    header: str = ""
    language: str = "c"  # `c++` if the header declares some functions only to C++.
    advice: str = ""  # For when a file that the header includes is missing.
    folders: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    static_markers: tuple[str, ...] = ()  # Text that gives away a copy linked into the program.


def ready_apis() -> list[str]:
    names = os.listdir(package_path("dialects", "trace"))
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def ready_api_path(name: str) -> str:
    if name not in (known := ready_apis()):
        advice = did_you_mean(name, known) or f"choose from {', '.join(known)}, or pass `--header`"
        raise UsageError(f"there is no ready description of `{name}`; {advice}")
    return package_path("dialects", "trace", f"{name}.toml")


def read_hints(path: StrPath, *, ready: bool = False) -> Hints:
    source = read_source(path, limit=1 << 20)
    document = parse_toml(source)
    require_version(source, document, VERSION)
    lists = _OVERRIDE_LISTS + (_API_LISTS if ready else ())
    texts = _API_TEXTS if ready else ()
    refuse_unknown_keys(source, document, ["version", "pointers", "success", *lists, *texts])
    owner = None if ready else source
    functions = _table(source, document, dict, "pointers")
    pointers = [
        Rule(function, parameter, setting, owner)
        for function in functions
        for parameter, setting in _table(source, functions, str, "pointers", function).items()
    ]
    for rule in pointers:
        if not re.fullmatch(_DIRECTION, rule.setting):
            fault = error("invalid-value", f"`{rule.setting}` is not a direction", rule.span)
            advice = (
                "write `opaque`, `in`, `out`, `string` or `out string`; `[COUNT]` may follow the last four"
            )
            raise InputError(fault.with_help(advice))
    success = [Rule(name, "", text, owner) for name, text in _table(source, document, str, "success").items()]
    settings: dict[str, Any] = {key: _list(source, document, key) for key in lists}
    settings |= {key: document[key] for key in texts if key in document}
    return Hints(tuple(pointers), tuple(success), **settings)


def _table(source: Source, parent: dict[str, Any], of: type, *keys: str) -> dict[str, Any]:
    table = parent.get(keys[-1], {})
    if not isinstance(table, dict):
        raise InputError(error("invalid-value", f"`{keys[-1]}` must be a table", locate(source, *keys)))
    for key, value in table.items():
        if not isinstance(value, of):
            wanted = "a table of parameters" if of is dict else "a string"
            raise InputError(error("invalid-value", f"`{key}` must be {wanted}", locate(source, *keys, key)))
    return table


def _list(source: Source, document: dict[str, Any], key: str) -> tuple[str, ...]:
    items = document.get(key, [])
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise InputError(error("invalid-value", f"`{key}` must be a list of strings", locate(source, key)))
    return tuple(items)


def include_folders(hints: Hints) -> list[str]:
    """Those that exist of the folders where a ready API's header may be. `$WHEELS` is where pip installs."""
    found: list[str] = []
    for folder in hints.folders:
        variable, _, rest = folder.partition("/")
        roots = _package_folders() if variable == "$WHEELS" else [os.environ.get(variable[1:], "")]
        patterns = [f"{escape(root)}/{rest}" for root in roots if root] if variable else [folder]
        found += [match for pattern in patterns for match in sorted(glob(pattern))]
    return list(dict.fromkeys(found))


def _package_folders() -> list[str]:
    """Those of the active environment come first: this tool may be installed apart from it, as by pipx."""
    prefixes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    active = [sorted(glob(f"{escape(prefix)}/lib/python*/site-packages")) for prefix in prefixes]
    return [*(folder for folders in active for folder in folders), *sys.path]
