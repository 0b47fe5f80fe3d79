"""The one way to parse a header that compiles: libclang, with the compiler's own include folders.

    unit = parse(["api.h"], include=["include"], define=["WIDE"], language="c++")
    for cursor in declarations(unit):
        if cursor_kind(cursor) == "STRUCT_DECL": ...

Cursors and types are those of `clang.cindex`, and live as long as their `Unit`. Ask for their kinds
through `cursor_kind` and `type_kind`: the `kind` attribute raises on kinds newer than its table.
Call `parse` inside `confined`, which enforces the limits. Function bodies are skipped.
Importing this module does not load libclang.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error, missing_extra
from kernelwright.core.inputs import StrPath, depend_on, read_source
from kernelwright.core.source import Source, Span
from kernelwright.cxx import confinement
from kernelwright.cxx.compiler import describe_compiler

Result = TypeVar("Result")

LANGUAGES = ("c", "c++")
MAX_ERRORS_SHOWN = 20

_CXX_SUFFIXES = (".hpp", ".hh", ".hxx", ".h++", ".cuh", ".cc", ".cpp", ".cxx")
_STANDARDS = {"c": "-std=gnu17", "c++": "-std=gnu++17"}
_MAIN = "<kernelwright>"
# A header that stops in mid-declaration fails here, and not in the caller's epilogue.
_SENTINEL = '_Static_assert(1, "");\n'
_RECORD_MACROS = 0x01
_SKIP_FUNCTION_BODIES = 0x40
_KEEP_GOING = 0x200
_ERRORS_PER_LINE = 30  # More than any line of an epilogue causes.
_ERROR = 3
_CONTINUE = 1


class Unit(NamedTuple):
    """Parsed headers."""

    translation_unit: Any
    headers: tuple[str, ...]  # Spelt as `place` spells them.
    language: str
    default_folders: tuple[str, ...]  # The compiler's own include folders.
    failed_lines: frozenset[int]  # Indexes into the epilogue.
    files: tuple[str, ...]  # All that were included, but for the first header.


class Place(NamedTuple):
    file: str
    line: int
    column: int  # In bytes.


def confined(job: Callable[[], Result], header: StrPath | Source) -> Result:
    """Run `job`, which calls `parse` and returns plain data, where no header can harm the caller."""
    _cindex()  # Loaded here, it is loaded once for all jobs.
    return confinement.confined(job, header.name if isinstance(header, Source) else os.fspath(header))


def parse(
    headers: Sequence[StrPath | Source],
    *,
    include: Sequence[StrPath] = (),
    define: Sequence[str] = (),
    language: str | None = None,
    epilogue: Sequence[str] = (),
    despite_errors: bool = False,
    with_macros: bool = False,
) -> Unit:
    """Parse `headers` as if one file included each in turn; raise `InputError` on any error in them.

    Without `language`, the first header's suffix decides, and `.h` is C. Every file read is noted as a
    dependency. `epilogue` is lines of code to follow the headers, which may fail: see `failed_lines`.
    With `despite_errors` nothing is raised, and the caller must test each declaration that it uses.
    With `with_macros`, the declarations include each `MACRO_DEFINITION` that was not skipped.
    """
    cindex = _cindex()
    # Handing libclang the text lets a pipe be read once, and makes a missing header our error.
    given = [each if isinstance(each, Source) else _read(each) for each in headers]
    sources = {"/dev/stdin" if each.name == "<stdin>" else _tidy(each.name): each for each in given}
    names = tuple(sources)
    language = language or ("c++" if names[0].endswith(_CXX_SUFFIXES) else "c")
    if language not in LANGUAGES:
        raise UsageError(f"the language must be `c` or `c++`, not `{language}`")
    contents = {name: each.text.encode(errors="surrogateescape") for name, each in sources.items()}
    contents[_MAIN] = (_SENTINEL + "".join(f"{line}\n" for line in epilogue)).encode(errors="replace")
    arguments = [os.fsencode(word) for word in _arguments(names, include, define, language)]
    error_limit = 0 if despite_errors else _ERRORS_PER_LINE * (_ERRORS_PER_LINE + len(epilogue))
    arguments.append(b"-ferror-limit=%d" % error_limit)
    flags = _SKIP_FUNCTION_BODIES | (_KEEP_GOING * despite_errors) | (_RECORD_MACROS * with_macros)
    unsaved = [(os.fsencode(name), data) for name, data in contents.items()]

    def from_source(log: str | None) -> Any:
        logging = ["-sys-header-deps", "-header-include-file", log] if log else []
        words = [os.fsencode(word) for option in logging for word in ("-Xclang", option)]
        return cindex.TranslationUnit.from_source(_MAIN, arguments + words, unsaved, flags)

    try:
        parsed = confinement.within_limits(from_source, sum(map(len, contents.values())))
    except cindex.TranslationUnitLoadError:
        raise confinement.too_much(names[0]) from None
    included = dict.fromkeys(_file_name(inclusion.include.obj) for inclusion in parsed.get_includes())
    for name in included:
        if name not in contents:
            depend_on(name)
    failed: frozenset[int] = frozenset()
    if not despite_errors:
        failed = _raise_errors(parsed, sources, names[-1], len(epilogue), language)
    files = tuple(name for name in included if name != names[0])
    return Unit(parsed, names, language, describe_compiler(language).include_folders, failed, files)


def _read(path: StrPath) -> Source:
    return read_source(path, strict=False, keep_bom=True)


def _arguments(
    headers: Sequence[str], include: Sequence[StrPath], define: Sequence[str], language: str
) -> list[str]:
    compiler = describe_compiler(language)
    # Spell checking would let a misspelt type stand for a near one.
    words = ["-x", language, _STANDARDS[language], "-nostdinc", "-w", "-fno-spell-checking"]
    words += [f"--target={compiler.target}"] if compiler.target else []
    for path in include:
        depend_on(path)
        words += ["-I", os.fspath(path)]
    for macro in define:
        if not re.match(r"[A-Za-z_]\w*(?:[=(]|$)", macro):
            raise UsageError(f"`-D {macro}` does not start with the name of a macro")
        words += ["-D", macro]
    # PyPI's libclang has no built-in headers, and without <stddef.h> it reads `size_t` as `int`.
    for folder in compiler.include_folders:
        words += ["-isystem", folder]
    for header in headers:
        words += ["-Xclang", "-include", "-Xclang", header]
    return words


def _raise_errors(
    parsed: Any, sources: dict[str, Source], last_header: str, epilogue_size: int, language: str
) -> frozenset[int]:
    """Raise the errors in the headers, and return the lines of the epilogue that have one."""
    faults: list[Diagnostic] = []
    failed: set[int] = set()
    for found in _errors(parsed):
        if len(faults) == MAX_ERRORS_SHOWN:
            break
        message = _text("clang_getDiagnosticSpelling", found.ptr)
        where = _expansion(found.location)
        notes = [_expansion(child.location) for child in found.children]
        if where.file == _MAIN and message == "expected '}'" and notes and notes[0].file != _MAIN:
            where, message = notes[0], "this `{` is never closed"
        if where.file == _MAIN and 2 <= where.line < 2 + epilogue_size:
            failed.add(where.line - 2)
        elif where.file == _MAIN:
            end = sources[last_header].span(len(sources[last_header].text.rstrip()))
            faults.append(error("header-error", "the header ends inside a declaration", end))
        # GCC's <xmmintrin.h> defines functions that clang has built in; no declaration is lost.
        elif not (message.startswith("definition of builtin function") and where.file.endswith("intrin.h")):
            fault = error("header-error", re.sub(r"'([^']+)'", r"`\1`", message), span_of(where, sources))
            faults.append(fault if faults else fault.with_help(_advice(message, language)))
    if faults:
        raise InputError(*faults)
    return frozenset(failed)


def _errors(parsed: Any) -> Iterator[Any]:
    """Indexing `parsed.diagnostics` would have libclang build the whole list anew for each one."""
    cindex = _cindex()
    found = _function("clang_getDiagnosticSetFromTU", cindex.c_object_p)(parsed.obj)
    for index in range(cindex.conf.lib.clang_getNumDiagnosticsInSet(found)):
        diagnostic = cindex.Diagnostic(cindex.conf.lib.clang_getDiagnosticInSet(found, index))
        if diagnostic.severity >= _ERROR:
            yield diagnostic


def _advice(message: str, language: str) -> str:
    if message.startswith("#include nested"):
        return "give the header an include guard"
    if "file not found" in message:
        return "add its folder with `-I`" + (", or pass `-x c++` if it is C++'s" if language == "c" else "")
    other = "`-x c++`" if language == "c" else "`-x c`"
    return f"the header must compile by itself: it may need `-D`, {other}, or a header that includes it"


def span_of(where: Place, sources: dict[str, Source] | None = None) -> Span:
    """A place with its line quoted. `sources` keeps the files that this had to read."""
    sources = {} if sources is None else sources
    if where.file not in sources:
        if not os.path.isfile(where.file):
            return Span(where.file or "<command line>", line=0)
        sources[where.file] = _read(where.file)
    start = sources[where.file].span_at(where.line)
    before = start.text.encode(errors="surrogateescape")[: where.column - 1]
    return start._replace(column=where.column - len(before) + len(before.decode(errors="replace")))


def declarations(unit: Unit, *kinds: str) -> Iterator[Any]:
    """The global declarations in source order, `extern "C"` blocks opened; only of `kinds`, if any."""
    wanted = {number for number, name in _kind_names("CursorKind").items() if name in kinds}
    pending = children(unit.translation_unit.cursor)[::-1]
    while pending:
        cursor = pending.pop()
        if cursor_kind(cursor) in ("LINKAGE_SPEC", "UNEXPOSED_DECL"):
            pending += children(cursor)[::-1]
        elif not kinds or cursor._kind_id in wanted:
            yield cursor


def children(cursor: Any) -> list[Any]:
    """As `get_children`, without its two further calls into libclang for each child."""
    found: list[Any] = []

    def keep(child: Any, parent: Any, data: Any) -> int:
        child._tu = cursor._tu
        found.append(child)
        return _CONTINUE

    cindex = _cindex()
    cindex.conf.lib.clang_visitChildren(cursor, cindex.callbacks["cursor_visit"](keep), None)
    return found


def cursor_kind(cursor: Any) -> str:
    """A name from `CursorKind`, such as `FUNCTION_DECL`; empty for a kind that it lacks."""
    return _kind_names("CursorKind").get(cursor._kind_id, "")


def type_kind(node: Any) -> str:
    """A name from `TypeKind`, such as `POINTER`; empty for a kind that it lacks."""
    return _kind_names("TypeKind").get(node._kind_id, "")


def type_identity(node: Any) -> int:
    """Equal, within one unit, exactly for types that are the same and spelt the same."""
    return int(node.data[0] or 0)


def name_of(cursor: Any) -> str:
    return _text("clang_getCursorSpelling", cursor)


def symbol_of(cursor: Any) -> str:
    """A function's name for the linker."""
    return _text("clang_Cursor_getMangling", cursor)


def spelling_of(node: Any) -> str:
    """A type's text, without the path that clang puts in the name of an unnamed struct."""
    text = _text("clang_getTypeSpelling", node)
    return re.sub(r" at .*?:\d+:\d+\)", ")", text) if " at " in text else text


def place(cursor: Any) -> Place:
    """Where a declaration's name is; for one that a macro makes, where the macro is used."""
    return _expansion(_cindex().conf.lib.clang_getCursorLocation(cursor))


def epilogue_line(where: Place) -> int | None:
    """The index of the epilogue's line that `where` is in, if it is in one."""
    return where.line - 2 if where.file == _MAIN and where.line >= 2 else None


def unqualified(node: Any) -> Any:
    """A type without its top-level `const`, `volatile` and `restrict`."""
    result = _function("clang_getUnqualifiedType", _cindex().Type)(node)
    result._tu = node._tu
    return result


def is_inline(cursor: Any) -> bool:
    return bool(_function("clang_Cursor_isFunctionInlined")(cursor))


def takes_arguments(macro: Any) -> bool:
    return bool(_function("clang_Cursor_isMacroFunctionLike")(macro))


def enumerators(declaration: Any, signed: bool) -> list[tuple[str, int]]:
    library = _cindex().conf.lib
    value = (
        library.clang_getEnumConstantDeclValue if signed else library.clang_getEnumConstantDeclUnsignedValue
    )
    constants = [child for child in children(declaration) if cursor_kind(child) == "ENUM_CONSTANT_DECL"]
    return [(name_of(constant), value(constant)) for constant in constants]


def pointer_size(unit: Unit) -> int:
    target = _function("clang_getTranslationUnitTargetInfo", _cindex().c_object_p)
    information = target(unit.translation_unit.obj)
    bits = _function("clang_TargetInfo_getPointerWidth")(information)
    _function("clang_TargetInfo_dispose")(information)
    return int(bits) // 8


def _expansion(location: Any) -> Place:
    from ctypes import byref, c_uint, c_void_p

    file, line, column = c_void_p(), c_uint(), c_uint()
    _function("clang_getExpansionLocation")(location, byref(file), byref(line), byref(column), None)
    return Place(_file_name(file) if file else "", line.value, column.value)


def _file_name(file: Any) -> str:
    return _tidy(_text("clang_getFileName", file))


def _tidy(path: str) -> str:
    """Unlike `normpath`, this is safe where a folder is a symbolic link."""
    while path.startswith("./"):
        path = path[2:].lstrip("/")
    return path


def _text(function: str, subject: Any) -> str:
    """The string that a libclang function returns. `clang.cindex` would fail on bytes that are not UTF-8."""
    string = _function(function, _string_type())(subject)
    data: bytes | None = _function("clang_getCString", _c_string_type())(string)
    _function("clang_disposeString")(string)
    return data.decode(errors="surrogateescape") if data else ""


@cache
def _string_type() -> type:
    import ctypes

    class String(ctypes.Structure):
        _fields_ = (("data", ctypes.c_void_p), ("flags", ctypes.c_uint))

    return String


@cache
def _c_string_type() -> type:
    import ctypes

    return ctypes.c_char_p


@cache
def _function(name: str, result: type | None = None) -> Any:
    """A prototype of our own: indexing the library leaves the one that `clang.cindex` set up alone."""
    function = _cindex().conf.lib[name]
    if result:
        function.restype = result
    return function


@cache
def _kind_names(enumeration: str) -> dict[int, str]:
    kinds = getattr(_cindex(), enumeration)
    return {kind.value: name for name, kind in vars(kinds).items() if isinstance(kind, kinds)}


@cache
def _cindex() -> Any:
    try:
        from clang import cindex
    except ImportError:
        raise missing_extra("trace", "reading a header") from None
    try:
        cindex.conf.lib  # noqa: B018 - the library is loaded on first use.
    except cindex.LibclangError as failure:
        raise UsageError(f"cannot load libclang: {failure}") from None
    return cindex
