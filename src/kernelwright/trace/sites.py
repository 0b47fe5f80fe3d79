"""Joins the tracing macros in a library's sources to the functions of its header."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.core.inputs import StrPath, decode, list_files, read_bytes
from kernelwright.core.source import Source
from kernelwright.trace.model import Api, Function, Parameter, comparable_type
from kernelwright.trace.reader import HeaderOptions, Meanings, read_with_meanings
from kernelwright.trace.styles import PLAIN, Macros, label_of

if TYPE_CHECKING:
    from kernelwright.trace.calls import Call, Definition

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl")


class Likeness(IntEnum):
    """How a definition's types compare with those of the declaration that has its name."""

    SAME = 0
    BUT_FOR_CONST = 1
    UNKNOWN = 2  # It has a type that the header does not know.
    OTHER = 3


class Site(NamedTuple):
    """A tracing macro, and what the header says of it."""

    call: Call
    function: Function | None  # The function of the API that it is in.
    overloaded: Function | None  # Or the one with the same name as its function, and other types.
    name: str  # Of the function that it is in, after macro expansion.
    label: str  # Its first argument, after macro expansion, if it is one name.
    likeness: Likeness
    escaped_name: str = ""  # If the style has another use for `name` as a label.

    @property
    def right_label(self) -> str:
        return self.escaped_name or self.name

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.call.definition.parameters) if self.call.definition else ()

    @property
    def starts_with_parameter(self) -> bool:
        """If so, its first argument is not a label."""
        return bool(self.call.first_word) and self.call.first_word in self.parameter_names

    def wrong_label(self) -> Diagnostic:
        message = f"this call in `{self.name}` is labelled `{self.label}`"
        fault = warning("wrong-label", message, self.call.span)
        return fault.with_help(f"its label should be `{self.right_label}`")


class Library(NamedTuple):
    api: Api
    sites: tuple[Site, ...]
    meanings: Meanings

    def in_style(self, style: str) -> Library:
        """The plain macro takes any function's own name."""
        declared = {function.name for function in self.api.functions}
        sites = [
            site._replace(escaped_name=label_of(site.name, style, declared)) if site.function else site
            for site in self.sites
        ]
        return self if style == PLAIN else self._replace(sites=tuple(sites))

    def warnings(self) -> Iterator[Diagnostic]:
        yield from self.api.warnings
        for site in self.sites:
            if site.function and site.likeness is Likeness.BUT_FOR_CONST:
                message = f"this `{site.name}` is an overload: it differs from its declaration by a `const`"
                fault = warning("definition-differs", message, site.call.span)
                yield fault.with_note("declared here", site.function.location)


def read_library(
    header: StrPath | Source,
    options: HeaderOptions,
    sources: Sequence[StrPath],
    macros: Macros,
    *,
    pointee_fields: bool = False,
    with_macros: bool = False,
) -> Library:
    calls = [call for path in _source_files(sources) for call in _calls_in(path, macros)]
    definitions = [call.definition for call in calls if call.definition]
    types = {parameter.type for definition in definitions for parameter in definition.parameters}
    names = {definition.name for definition in definitions} | {call.first_word for call in calls}
    # Only plain words reach the compiler, so that one odd type cannot spoil the reading of the next.
    plain_types = sorted(text for text in types if re.fullmatch(r"[\w\s*&:<>,()\[\]]+", text))
    words = sorted(filter(None, names))
    api, meanings = read_with_meanings(
        header, options, plain_types, words, pointee_fields=pointee_fields, with_macros=with_macros
    )
    functions = {function.name: function for function in api.functions}
    sites = [_site(call, functions, meanings) for call in calls]
    return Library(api, _with_near_definitions(sites), meanings)


def _site(call: Call, functions: dict[str, Function], meanings: Meanings) -> Site:
    label = meanings.names.get(call.first_word, call.first_word)
    if call.definition is None:
        return Site(call, None, None, "", label, Likeness.OTHER)
    name = meanings.names.get(call.definition.name, call.definition.name)
    declared = functions.get(name)
    if declared is None:
        return Site(call, None, None, name, label, Likeness.OTHER)
    likeness = _likeness(call.definition, declared, meanings, in_c=call.source.name.endswith(".c"))
    same = likeness is Likeness.SAME
    return Site(call, declared if same else None, None if same else declared, name, label, likeness)


def _with_near_definitions(sites: list[Site]) -> tuple[Site, ...]:
    """A definition that is off by a `const` was meant for the declaration, unless another fits it."""
    defined = {site.name for site in sites if site.function}
    return tuple(
        site._replace(function=site.overloaded, overloaded=None)
        if site.likeness is Likeness.BUT_FOR_CONST and site.name not in defined
        else site
        for site in sites
    )


def _likeness(definition: Definition, function: Function, meanings: Meanings, *, in_c: bool) -> Likeness:
    if not definition.exported or definition.variadic != function.variadic:
        return Likeness.OTHER
    if len(definition.parameters) != len(function.parameters):
        return Likeness.OTHER
    if in_c:
        return Likeness.SAME  # C has no overloads, and its compiler checks the types.
    pairs = zip(definition.parameters, function.parameters, strict=True)
    found = [_type_likeness(written.type, declared, meanings) for written, declared in pairs]
    return max(found, default=Likeness.SAME)


def _type_likeness(written: str, declared: Parameter, meanings: Meanings) -> Likeness:
    meaning = meanings.types.get(written)
    if meaning and meaning.canonical == declared.type.canonical:
        return Likeness.SAME
    if meaning:
        ours, theirs = meaning.canonical, [declared.type.canonical]
    else:
        # A header read as C does not know every C++ spelling, such as a struct's bare name.
        ours = comparable_type(written)
        forms = (declared.written, declared.type.spelling, declared.type.canonical)
        theirs = [comparable_type(form) for form in forms]
    if ours in theirs:
        return Likeness.SAME
    if ours.removeprefix("const ") in [text.removeprefix("const ") for text in theirs]:
        return Likeness.BUT_FOR_CONST
    return Likeness.OTHER if meaning else Likeness.UNKNOWN


def _calls_in(path: str, macros: Macros) -> list[Call]:
    from kernelwright.trace.calls import find_calls  # A header made without sources does not pay for it.

    data = read_bytes(path)
    # Dropping zeros finds the macro in UTF-16 too, so that such a file is refused and not passed over.
    if macros.marker.encode() not in data.replace(b"\0", b""):
        return []
    source = decode(path, data, strict=False, keep_bom=True)
    # A compiler ends a line at a lone carriage return. Offsets stay as they are, so edits fit the original.
    as_compiled = Source(path, re.sub("\r(?!\n)", "\n", source.text))
    return [call._replace(source=source) for call in find_calls(as_compiled, macros.pattern)]


def _source_files(roots: Sequence[StrPath]) -> list[str]:
    """Each file once, however many of the folders or links lead to it."""
    files: dict[str, str] = {}
    for root in [os.fspath(each) for each in roots]:
        for path in list_files(root, SOURCE_SUFFIXES) if os.path.isdir(root) else [root]:
            files.setdefault(os.path.realpath(path), path)
    return list(files.values())
