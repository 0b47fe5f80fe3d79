"""Joins the tracing macros in a library's sources to the functions of its header."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.inputs import StrPath, decode, depend_on, read_bytes
from kernelwright.core.source import Span
from kernelwright.trace.calls import Call, Definition, find_calls
from kernelwright.trace.model import Api, Function, comparable_type
from kernelwright.trace.reader import HeaderOptions, Meanings, read_with_meanings
from kernelwright.trace.styles import Macros

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl")


class Site(NamedTuple):
    """A tracing macro, and what the header says of it."""

    call: Call
    function: Function | None  # The function of the API that it is in.
    overloaded: Function | None  # Or the one with the same name as its function, and other types.
    name: str  # Of the function that it is in, after macro expansion.
    label: str  # Its first argument, after macro expansion, if it is one name.
    certain: bool = True  # False if only a type that the header does not know tells the two apart.

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.call.definition.parameters) if self.call.definition else ()

    @property
    def starts_with_parameter(self) -> bool:
        """If so, its first argument is not a label."""
        return bool(self.call.first_word) and self.call.first_word in self.parameter_names

    def wrong_label(self) -> Diagnostic:
        message = f"this call in `{self.name}` is labelled `{self.label}`"
        return warning("wrong-label", message, self.call.span).with_help(f"its label should be `{self.name}`")


class Library(NamedTuple):
    api: Api
    sites: tuple[Site, ...]
    meanings: Meanings


def read_library(
    header: StrPath, options: HeaderOptions, sources: Sequence[StrPath], macros: Macros
) -> Library:
    calls = [call for path in _source_files(sources) for call in _calls_in(path, macros)]
    definitions = [call.definition for call in calls if call.definition]
    types = {parameter.type for definition in definitions for parameter in definition.parameters}
    names = {definition.name for definition in definitions} | {call.first_word for call in calls}
    # Only plain words reach the compiler, so that one odd type cannot spoil the reading of the next.
    plain_types = sorted(text for text in types if re.fullmatch(r"[\w\s*&:<>,()\[\]]+", text))
    api, meanings = read_with_meanings(header, options, plain_types, sorted(filter(None, names)))
    functions = {function.name: function for function in api.functions}
    return Library(api, tuple(_site(call, functions, meanings) for call in calls), meanings)


def _site(call: Call, functions: dict[str, Function], meanings: Meanings) -> Site:
    label = meanings.names.get(call.first_word, call.first_word)
    if call.definition is None:
        return Site(call, None, None, "", label)
    name = meanings.names.get(call.definition.name, call.definition.name)
    declared = functions.get(name)
    if declared is None:
        return Site(call, None, None, name, label)
    same = _defines(call.definition, declared, meanings, in_c=call.source.name.endswith(".c"))
    return Site(call, declared if same else None, None if same else declared, name, label, same is not None)


def _defines(definition: Definition, function: Function, meanings: Meanings, *, in_c: bool) -> bool | None:
    """None if it cannot be told."""
    if not definition.exported or definition.variadic != function.variadic:
        return False
    if len(definition.parameters) != len(function.parameters):
        return False
    if in_c:
        return True  # C has no overloads, and its compiler checks the types.
    verdict: bool | None = True
    for written, declared in zip(definition.parameters, function.parameters, strict=True):
        if meaning := meanings.types.get(written.type):
            if meaning.canonical != declared.type.canonical:
                return False
            continue
        # A header read as C does not know every C++ spelling, such as a struct's bare name.
        forms = (declared.written, declared.type.spelling, declared.type.canonical)
        if comparable_type(written.type) not in map(comparable_type, forms):
            verdict = None
    return verdict


def _calls_in(path: str, macros: Macros) -> list[Call]:
    data = read_bytes(path)
    # Dropping zeros finds the macro in UTF-16 too, so that such a file is refused and not passed over.
    if macros.marker.encode() not in data.replace(b"\0", b""):
        return []
    return find_calls(decode(path, data, strict=False, keep_bom=True), macros.pattern)


def _source_files(roots: Sequence[StrPath]) -> list[str]:
    """Each file once, however many of the folders or links lead to it."""
    files: dict[str, str] = {}
    for root in [os.fspath(each) for each in roots]:
        for path in _walk(root) if os.path.isdir(root) else [root]:
            files.setdefault(os.path.realpath(path), path)
    return list(files.values())


def _walk(root: str) -> Iterator[str]:
    def refuse(failure: OSError) -> None:
        message = f"cannot list `{failure.filename}`: {failure.strerror}"
        raise InputError(error("unreadable-file", message, Span(failure.filename, line=0)))

    for folder, subfolders, names in os.walk(root, onerror=refuse):
        depend_on(folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if name.endswith(SOURCE_SUFFIXES) and os.path.isfile(path := os.path.join(folder, name)):
                yield path
