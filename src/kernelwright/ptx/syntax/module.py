"""Splits a module into its top-level items, and decodes those that are asked for."""

import os
import re

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.inputs import read_source
from kernelwright.core.source import Source
from kernelwright.ptx.syntax.declarations import (
    LINKAGES,
    SPACES,
    InitialValue,
    initial_values,
    parse_declaration,
)
from kernelwright.ptx.syntax.functions import SIGNATURE, decode_function, syntax_error
from kernelwright.ptx.syntax.model import Function, Item, Variable
from kernelwright.ptx.syntax.tokens import (
    COMMENT,
    FILE_ARGUMENTS,
    GAP,
    STRING,
    Malformed,
    blank_comments,
    excerpt,
)

_GAP = re.compile(GAP, re.ASCII)
_WORD = re.compile(r"\.(\w+)")
# These end without a semicolon.
_ARGUMENTS = {
    "version": r"\d{1,4}\.\d{1,4}",
    "target": r"\w+(?:\s*,\s*\w+)*",
    "address_size": r"32|64",
    "file": FILE_ARGUMENTS,
}
# The first class is redundant, but crosses megabytes of code nearly twice as fast as its negated form.
_UP_TO_BRACE = re.compile(rf'(?:[\t\n\r !#-.0-z]++|{COMMENT}|\{{[^{{}}/"]*+\}}|{STRING}|/(?!\*)|[^{{}}/"])*+')
_UP_TO_END = re.compile(rf'(?:[^{{;/".]++|\.pragma(?:[\s,]++|{STRING})++;|\.|{COMMENT}|{STRING}|/(?!\*))*+')
_UP_TO_SEMICOLON = re.compile(rf'(?:[^;/"]++|{COMMENT}|{STRING}|/(?!\*))*+')


class Module:
    """A PTX file. Making one costs a scan for braces; a function is decoded on first use."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.items: tuple[Item, ...] = _split(source)
        settings = {item.kind: item.name for item in reversed(self.items)}
        for position, kind in enumerate(("version", "target")):
            if [item.kind for item in self.items[position : position + 1]] != [kind]:
                start = self.items[position].start if position < len(self.items) else 0
                message = "a PTX module starts with `.version` and `.target`"
                if "\r" in source.text and "\n" not in source.text:
                    message += "; lines that end in a bare CR do not end a `//` comment"
                raise syntax_error(source, Malformed(message), start, start)
        major, minor = settings["version"].split(".")
        self.version: tuple[int, int] = int(major), int(minor)
        self.targets: tuple[str, ...] = tuple(settings["target"].replace(",", " ").split())
        self.address_size: int = int(settings.get("address_size", 32))
        self.definitions: dict[str, Item] = _definitions(source, self.items)
        """Each entry and func that has a body, by name, in the order of the file."""
        self._functions: dict[str, Function] = {}
        self._variables: dict[str, Variable] | None = None

    @property
    def architecture(self) -> int:
        """90 for `sm_90a`; 0 if no target is an architecture."""
        found = re.search(r"\b(?:sm|compute)_(\d{1,4})", " ".join(self.targets))
        return int(found[1]) if found else 0

    @property
    def entry_names(self) -> list[str]:
        return [name for name, item in self.definitions.items() if item.kind == "entry"]

    def entry(self, name: str | None = None) -> Function:
        """The entry of this name, or the only entry. Raises InputError with the choices."""
        names = self.entry_names
        if name in names or (name is None and len(names) == 1):
            return self.function(name or names[0])
        place = self.source.span(0, 0)
        choices = ", ".join(f"`{entry}`" for entry in names[:5]) + (", ..." if names[5:] else "")
        if not names:
            raise InputError(error("unknown-entry", "the module defines no entry", place))
        if name is None:
            message = f"the module has {len(names)} entries; name one of {choices}"
            raise InputError(error("ambiguous-entry", message, place))
        message = f"no entry is named `{name}`; the module has {choices}"
        raise InputError(error("unknown-entry", message, place).suggest(name, names))

    def function(self, name: str) -> Function:
        """The decoded entry or func, whose name must be in `definitions`."""
        if name not in self._functions:
            self._functions[name] = self.decode(name)
        return self._functions[name]

    def decode(self, name: str) -> Function:
        """As `function`, but the module does not keep it: for one pass over all of a large module."""
        return decode_function(self.source, self.definitions[name], self._declares)

    @property
    def variables(self) -> dict[str, Variable]:
        """The variables declared outside functions, by name."""
        if self._variables is None:
            variables: dict[str, Variable] = {}
            for item in self.items:
                if item.kind == "variable":
                    text = blank_comments(self.source.text[item.start : item.end - 1])
                    try:
                        declared = parse_declaration(text, item.start, item.end)
                    except Malformed as fault:
                        raise syntax_error(self.source, fault, item.start, item.start) from None
                    variables.update((variable.name, variable) for variable in declared)
            self._variables = variables
        return self._variables

    def initial_values(self, variable: Variable) -> list[InitialValue]:
        """The decoded initialiser of a variable of the module or of one of its functions."""
        try:
            return list(initial_values(variable))
        except Malformed as fault:
            raise syntax_error(self.source, fault, variable.start, variable.start) from None

    def _declares(self, name: str) -> bool:
        return name in self.definitions or name in self.variables


def parse_module(text: str, name: str = "<ptx>") -> Module:
    """A module from text that is in no file. `name` stands for the file in messages."""
    return Module(Source(name, text))


def read_module(path: str | os.PathLike[str]) -> Module:
    return Module(read_source(path, strict=False))


def _definitions(source: Source, items: tuple[Item, ...]) -> dict[str, Item]:
    definitions: dict[str, Item] = {}
    for item in items:
        if item.body_start is not None and definitions.setdefault(item.name, item) is not item:
            fault = Malformed(f"`{item.name}` is defined twice")
            raise syntax_error(source, fault, item.start, item.start)
    return definitions


def _split(source: Source) -> tuple[Item, ...]:
    text = source.text
    items = []
    position = _skip(_GAP, text, 0)
    while position < len(text):
        try:
            item = _item(text, position)
        except Malformed as fault:
            raise syntax_error(source, fault, position, position + 1) from None
        items.append(item)
        position = _skip(_GAP, text, item.end)
    return tuple(items)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _item(text: str, start: int) -> Item:
    word = _WORD.match(text, start)
    while word and word[1] in LINKAGES:
        word = _WORD.match(text, _skip(_GAP, text, word.end()))
    if not word:
        found = excerpt(text[start : start + 200].partition("\n")[0])
        raise Malformed(f"expected a PTX directive, found `{found}`")
    kind = word[1]
    if kind in ("entry", "func"):
        return _function(text, kind, start)
    if kind in _ARGUMENTS:
        arguments = re.compile(_ARGUMENTS[kind], re.ASCII).match(text, _skip(_GAP, text, word.end()))
        if not arguments:
            raise Malformed(f"`.{kind}` has no valid value")
        return Item(kind, arguments[0], start, arguments.end())
    if kind == "section":
        opening = _skip(_UP_TO_END, text, word.end())
        return Item(kind, text[word.end() : opening].strip(), start, _block_end(text, opening))
    if kind not in SPACES and kind not in ("pragma", "alias", "align", "attribute"):
        raise Malformed(f"`.{kind}` is not a directive of a module")
    end = _skip(_UP_TO_SEMICOLON, text, word.end())
    if text[end : end + 1] != ";":
        raise Malformed("this directive has no `;` at its end; is the file cut short?")
    if kind in ("pragma", "alias"):
        return Item(kind, blank_comments(text[word.end() : end]).strip(), start, end + 1)
    return Item("variable", "", start, end + 1)


def _function(text: str, kind: str, start: int) -> Item:
    opening = _skip(_UP_TO_END, text, start)
    is_prototype = text[opening : opening + 1] == ";"
    end = opening + 1 if is_prototype else _block_end(text, opening)
    signature = SIGNATURE.search(blank_comments(text[start:opening]))
    if not signature:
        raise Malformed(f"this `.{kind}` has no name")
    return Item(kind, signature["name"], start, end, None if is_prototype else opening)


def _block_end(text: str, position: int) -> int:
    """The offset after the `}` that matches the `{` at `position`."""
    depth = 0
    while (brace := text[position : position + 1]) == "{" or (brace == "}" and depth):
        depth += 1 if brace == "{" else -1
        if depth == 0:
            return position + 1
        position = _skip(_UP_TO_BRACE, text, position + 1)
    if brace in ('"', "/"):
        raise Malformed(f"a {'comment' if brace == '/' else 'string'} in this block has no end")
    raise Malformed("this block has no closing `}`; is the file cut short?")
