"""Reads a header's API with libclang."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Source, Span
from kernelwright.cxx import libclang
from kernelwright.cxx.literals import free_identifier
from kernelwright.trace.model import Api, CType, Function, Parameter
from kernelwright.trace.type_reader import TypeReader, TypeTooLargeError

# Sources spell types that the header never needed.
_PROBE_PRELUDE = (
    "#include <stddef.h>",
    "#include <stdint.h>",
    "#define KERNELWRIGHT_PASTE(a, b) a##b",
    "#define KERNELWRIGHT_NAME(name) KERNELWRIGHT_PASTE(kernelwright_name_, name)",
)
_PROBED_NAME = "kernelwright_name_"


class HeaderOptions(NamedTuple):
    """How to read a header: the keyword arguments of `read_api`."""

    include: Sequence[StrPath] = ()
    define: Sequence[str] = ()
    language: str | None = None
    prefix: str | Sequence[str] = ()
    also: Sequence[StrPath] = ()

    @property
    def prefixes(self) -> tuple[str, ...]:
        return (self.prefix,) if isinstance(self.prefix, str) else tuple(self.prefix)


class Meanings(NamedTuple):
    """What words from a library's sources mean after its header."""

    types: dict[str, CType]  # A type that the header does not know is absent.
    names: dict[str, str]  # Each name after macro expansion.
    macros: set[str]  # If asked for: those without parameters that it defines, even for a while.
    files: tuple[str, ...]  # That the header includes.


def read_api(
    header: StrPath,
    *,
    include: Sequence[StrPath] = (),
    define: Sequence[str] = (),
    language: str | None = None,
    prefix: str | Sequence[str] = (),
    also: Sequence[StrPath] = (),
) -> Api:
    """The functions that `header` declares, or a file that it includes from its own folder or below.

    If that folder is one of the compiler's own, only the header counts, or if it declares nothing, the
    files and folders that are named after it. Static functions are left out, and so are C++'s inline
    functions, operators, templates and members of classes or namespaces.
    `include`, `define` and `language` are a compiler's `-I`, `-D` and `-x`. With `prefix`, only names
    that start with one of them are kept. `also` names more headers of the API, read after the first.
    """
    return read_with_meanings(header, HeaderOptions(include, define, language, prefix, also))[0]


def read_with_meanings(
    header: StrPath | Source,
    options: HeaderOptions,
    types: Sequence[str] = (),
    names: Sequence[str] = (),
    *,
    pointee_fields: bool = False,
    with_macros: bool = False,
) -> tuple[Api, Meanings]:
    """The API, and from the same parse the meanings of `types` and `names`, which are one line each."""
    return libclang.confined(
        lambda: _read(header, options, types, names, pointee_fields, with_macros), header
    )


def failing_checks(header: Source, options: HeaderOptions, checks: Sequence[str]) -> set[int]:
    """The indexes of those pieces of code that do not compile after the header."""
    lines = [(index, line) for index, check in enumerate(checks) for line in check.split("\n")]
    epilogue = [line for _, line in lines]
    failed = libclang.confined(lambda: _parse(header, options, epilogue).failed_lines, header)
    return {lines[number][0] for number in failed}


def _parse(
    header: StrPath | Source, options: HeaderOptions, epilogue: Sequence[str], *, with_macros: bool = False
) -> libclang.Unit:
    return libclang.parse(
        [header, *options.also],
        include=options.include,
        define=options.define,
        language=options.language,
        epilogue=epilogue,
        with_macros=with_macros,
    )


def _read(
    header: StrPath | Source,
    options: HeaderOptions,
    types: Sequence[str],
    names: Sequence[str],
    pointee_fields: bool,
    with_macros: bool,
) -> tuple[Api, Meanings]:
    probes = [f"void kernelwright_type_{index}({text});" for index, text in enumerate(types)]
    probes += [f"void KERNELWRIGHT_NAME({name})(void);" for name in names]
    unit = _parse(header, options, [*_PROBE_PRELUDE, *probes] if probes else [], with_macros=with_macros)
    reader = _FunctionReader(unit, options.prefixes, pointee_fields)
    meanings = Meanings({}, {}, set(), unit.files)
    declared = []
    for cursor in libclang.declarations(unit, "FUNCTION_DECL", "MACRO_DEFINITION"):
        if libclang.cursor_kind(cursor) == "MACRO_DEFINITION":
            if not libclang.takes_arguments(cursor):
                meanings.macros.add(libclang.name_of(cursor))
            continue
        if cursor.linkage.name != "EXTERNAL":
            continue
        where = libclang.place(cursor)
        line = libclang.epilogue_line(where)
        if line is None:
            declared.append((cursor, where))
        elif line not in unit.failed_lines and (index := line - len(_PROBE_PRELUDE)) >= len(types):
            meanings.names[names[index - len(types)]] = libclang.name_of(cursor).removeprefix(_PROBED_NAME)
        elif line not in unit.failed_lines and (probed := reader.only_parameter(cursor)):
            meanings.types[types[index]] = probed
    reader.add_all(declared)
    api = Api(tuple(reader.functions.values()), unit.headers, unit.language, tuple(reader.warnings()))
    return api, meanings


class _FunctionReader:
    """Collects the functions of the API from the declarations of one unit."""

    def __init__(self, unit: libclang.Unit, prefixes: tuple[str, ...], pointee_fields: bool) -> None:
        self.functions: dict[str, Function] = {}
        self._unit = unit
        self._prefixes = prefixes
        self._types = TypeReader(libclang.pointer_size(unit), pointee_fields=pointee_fields)
        self._sources: dict[str, Source] = {}
        self._overloads: dict[str, Function] = {}  # By symbol.

    def add_all(self, declared: Sequence[tuple[Any, libclang.Place]]) -> None:
        files = {where.file for _, where in declared}
        for belongs in (_belongs_to_api, _is_named_after_header):
            owned = {file for file in files if belongs(file, self._unit)}
            for cursor, where in declared:
                if where.file in owned:
                    self._add(cursor, where)
            if self.functions:
                return

    def _add(self, cursor: Any, where: libclang.Place) -> None:
        name = libclang.name_of(cursor)
        if (self._prefixes and not name.startswith(self._prefixes)) or not self._is_exported(cursor, name):
            return
        location = libclang.span_of(where, self._sources)._replace(width=len(name))
        try:
            self._keep(self._function(cursor, name, location))
        except TypeTooLargeError as failure:
            message = f"a type of `{name}` {failure}"
            raise InputError(error("limit-exceeded", message, location)) from None

    def only_parameter(self, cursor: Any) -> CType | None:
        arguments = list(cursor.get_arguments())
        # In `unsigned wide_t`, an unknown type has been read as the parameter's name.
        if len(arguments) != 1 or libclang.name_of(arguments[0]):
            return None
        try:
            return self._types.value(arguments[0].type)[0]
        except TypeTooLargeError:
            return None

    def warnings(self) -> Iterator[Diagnostic]:
        for overload in self._overloads.values():
            message = f"this overload of `{overload.name}` is left out, since a name has one ID"
            kept = self.functions[overload.name].location
            yield warning("overload-left-out", message, overload.location).with_note("this one is kept", kept)
        if not self.functions:
            wanted = " or ".join(f"`{prefix}`" for prefix in self._prefixes)
            message = "the header declares no function" + (f" that starts with {wanted}" if wanted else "")
            advice = "if they are in a header that it includes from elsewhere, name that with `--also`"
            yield warning("empty-api", message, Span(self._unit.headers[0], line=0)).with_help(advice)

    def _is_exported(self, cursor: Any, name: str) -> bool:
        if self._unit.language == "c":
            return True  # A library holds the external definition of C's inline functions.
        is_operator = name.startswith("operator") and (not name.isidentifier())
        if is_operator or libclang.is_inline(cursor) or cursor.get_num_template_arguments() > 0:
            return False
        return libclang.cursor_kind(cursor.semantic_parent) != "NAMESPACE"

    def _function(self, cursor: Any, name: str, location: Span) -> Function:
        arguments = list(cursor.get_arguments())
        names = _unique_names([libclang.name_of(argument) for argument in arguments])
        parameters = tuple(
            Parameter(label, *self._types.value(argument.type))
            for label, argument in zip(names, arguments, strict=True)
        )
        signature = cursor.type.get_canonical()
        prototyped = libclang.type_kind(signature) == "FUNCTIONPROTO"
        variadic = prototyped and bool(signature.is_function_variadic())
        result = self._types.value(cursor.result_type)[0]
        return Function(name, libclang.symbol_of(cursor), result, parameters, variadic, location, prototyped)

    def _keep(self, function: Function) -> None:
        earlier = self.functions.setdefault(function.name, function)
        if earlier is function:
            return
        if not _is_mangled(earlier) and not _is_mangled(function):
            # A later declaration may add an `asm` label, or the prototype that the first one lacks.
            fuller = earlier if earlier.prototyped else function
            self.functions[function.name] = fuller._replace(symbol=function.symbol)
        elif not _is_mangled(function):
            self.functions[function.name] = function
            self._overloads[earlier.symbol] = earlier
        elif function.symbol != earlier.symbol:
            self._overloads.setdefault(function.symbol, function)


def _is_mangled(function: Function) -> bool:
    return function.symbol.startswith(("_Z", "__Z"))


def _unique_names(names: list[str]) -> list[str]:
    for position, name in enumerate(names):
        if not name:
            names[position] = free_identifier(f"arg{position}", names)
    return names


def _belongs_to_api(file: str, unit: libclang.Unit) -> bool:
    # A header may be reached through a link to it or to its folder, so both spellings are tried.
    for resolve in (os.path.abspath, os.path.realpath):
        path = resolve(file)
        defaults = [resolve(folder) for folder in unit.default_folders]
        for header in [resolve(name) for name in unit.headers]:
            folder = os.path.dirname(header)
            # A header in /usr does not own /usr/include, and one in /usr/include owns only itself.
            foreign = [default for default in defaults if _is_within(default, folder)]
            if path == header or (
                _is_within(path, folder) and not any(_is_within(path, default) for default in foreign)
            ):
                return True
    return False


def _is_named_after_header(file: str, unit: libclang.Unit) -> bool:
    """As `lzma/base.h` is after `lzma.h`, and `z3_api.h` after `z3.h`, which declare nothing themselves."""
    stems = [os.path.splitext(os.path.realpath(header))[0] for header in unit.headers]
    return os.path.realpath(file).startswith(
        tuple(stem + mark for stem in stems for mark in (os.sep, "_", "-"))
    )


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))
