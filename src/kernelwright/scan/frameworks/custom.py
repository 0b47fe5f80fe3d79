"""A library's own registration macros, described in a TOML file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.documents import locate, parse_toml, refuse_unknown_keys, require_version
from kernelwright.core.inputs import StrPath, read_source
from kernelwright.core.source import Source
from kernelwright.cxx.fragments import split_list, tidy, without_space
from kernelwright.cxx.limits import SourceError
from kernelwright.cxx.literals import is_identifier, read_string
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.dtypes import ORDER, canonical_dtype, is_known_dtype
from kernelwright.scan.frameworks import BUILT_IN
from kernelwright.scan.frameworks.constraints import unknown_dtypes
from kernelwright.scan.frameworks.lookup import with_signatures
from kernelwright.scan.model import Kernel

if TYPE_CHECKING:
    from kernelwright.cxx.calls import Call
    from kernelwright.scan.tree import Tree

FORMAT_VERSION = 1

_FIXED = ("backend", "layout", "scope")  # What a macro may set for all its calls.
_REST = "dtypes..."
_ROLES = ("name", "function", "dtype", _REST, "_", *_FIXED)


class _Macro(NamedTuple):
    arguments: list[str]  # The role of each.
    fixed: dict[str, str]


class Custom(Dialect):
    """What one dialect file describes."""

    def __init__(self, name: str, macros: dict[str, _Macro], dtypes: dict[str, str], text: str) -> None:
        self.name = name
        self.calls = frozenset(macros)
        self.fingerprint = text
        self._macros = macros
        self._dtypes = {without_space(spelling): dtype for spelling, dtype in dtypes.items()}

    def read_call(self, call: "Call") -> Iterator[Finding]:
        roles, fixed = self._macros[call.name]
        arguments = split_list(",".join(call.arguments))[0]
        least = len(roles) - (_REST in roles)
        if len(arguments) < least or (len(arguments) > least and _REST not in roles):
            wanted = f"at least {least}" if _REST in roles else least
            raise SourceError(f"`{call.name}` takes {wanted} argument(s), not {len(arguments)}")
        given = {
            role: read_string(text) or without_space(text)
            for role, text in zip(roles, arguments, strict=False)
        }
        if not given["name"]:
            raise SourceError(f"the name in `{call.name}` is empty")
        types = [text for role, text in zip(roles, arguments, strict=False) if role == "dtype"] + arguments[
            least:
        ]
        yield self.kernel(
            call,
            given["name"],
            function=given.get("function", "").removeprefix("&"),
            dtypes=tuple(dict.fromkeys(self._dtype(text) for text in types if text)),
            facts={"macro": call.name, "cxx_namespace": call.namespace},
            **fixed | {role: given[role] for role in _FIXED if role in given},
        )

    def link(self, found: Sequence[Kernel], tree: "Tree") -> Iterator[Finding]:
        yield from with_signatures(found, tree)
        yield from unknown_dtypes(found, tree)

    def _dtype(self, text: str) -> str:
        spelling = read_string(text) or tidy(text)
        return self._dtypes.get(without_space(spelling)) or canonical_dtype(spelling)


def read_dialect(path: StrPath) -> Custom:
    """Raises `InputError`."""
    source = read_source(path)
    document = parse_toml(source)
    require_version(source, document, FORMAT_VERSION)
    refuse_unknown_keys(source, document, ("version", "name", "macros", "dtypes"))
    name, macros, dtypes = document.get("name"), document.get("macros"), document.get("dtypes", {})
    if not isinstance(name, str) or not name or name in BUILT_IN:
        raise _invalid(source, "the dialect needs a `name` that no built-in dialect has", "name")
    if not isinstance(macros, dict) or not macros:
        raise _invalid(source, "the dialect needs a table `[macros.NAME]` for each macro", "macros")
    if not isinstance(dtypes, dict):
        raise _invalid(source, "`dtypes` must be a table", "dtypes")
    for spelling, dtype in dtypes.items():
        if not isinstance(dtype, str) or not is_known_dtype(dtype):
            fault = error(
                "invalid-value", f"`{dtype}` is not a canonical dtype", locate(source, "dtypes", spelling)
            )
            raise InputError(fault.suggest(str(dtype), ORDER))
    read = {macro: _read_macro(source, macro, table) for macro, table in macros.items()}
    return Custom(name, read, dtypes, source.text)


def _read_macro(source: Source, macro: str, table: Mapping[str, Any]) -> _Macro:
    if not is_identifier(macro) or not isinstance(table, dict):
        raise _invalid(source, f"`{macro}` must be a macro's name, with a table of its own", macro)
    refuse_unknown_keys(source, table, ("arguments", *_FIXED), macro)
    roles = table.get("arguments")
    if not isinstance(roles, list) or "name" not in roles:
        raise _invalid(source, "`arguments` must be a list that holds `name`", macro, "arguments")
    for index, role in enumerate(roles):
        if role not in _ROLES:
            fault = error(
                "invalid-value", f"an argument cannot be `{role}`", locate(source, macro, "arguments")
            )
            raise InputError(fault.with_help(f"choose from {', '.join(_ROLES)}").suggest(str(role), _ROLES))
        if role == _REST and index < len(roles) - 1:
            raise _invalid(source, f"`{_REST}` must be the last argument", macro, "arguments")
        if role in table or (role in roles[:index] and role not in ("dtype", "_")):
            raise _invalid(source, f"`{role}` is given twice", macro, "arguments")
    fixed = {key: value for key, value in table.items() if key in _FIXED}
    for key, value in fixed.items():
        if not isinstance(value, str):
            raise _invalid(source, f"`{key}` must be a string", macro, key)
    return _Macro(roles, fixed)


def _invalid(source: Source, message: str, *keys: str) -> InputError:
    return InputError(error("invalid-value", message, locate(source, *keys)))
