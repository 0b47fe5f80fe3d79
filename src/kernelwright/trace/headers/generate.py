"""Gathers what a tracing header is made from: the API, its earlier IDs, and the library's sources."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error
from kernelwright.core.inputs import StrPath, read_source
from kernelwright.core.source import Source, Span
from kernelwright.cxx.literals import is_identifier
from kernelwright.cxx.signatures import Param
from kernelwright.trace import styles
from kernelwright.trace.generated import IdTable, read_arguments, read_ids
from kernelwright.trace.headers.copying import with_copying
from kernelwright.trace.headers.from_sources import published_elsewhere, with_sources
from kernelwright.trace.headers.hip_cbstr import CBSTR_STYLE, emit_hip_cbstr
from kernelwright.trace.headers.hip_prof_str import PROF_STR_STYLE, emit_hip_prof_str, unversioned_names
from kernelwright.trace.headers.names import with_free_names
from kernelwright.trace.headers.plain import emit_plain, plain_style
from kernelwright.trace.headers.plan import Plan
from kernelwright.trace.headers.surroundings import Surroundings
from kernelwright.trace.ids import assign_ids
from kernelwright.trace.model import Function, comparable_type
from kernelwright.trace.reader import HeaderOptions
from kernelwright.trace.sites import Library, read_library
from kernelwright.trace.styles import HIP_CBSTR, HIP_PROF_STR, PLAIN

_HIP_STYLES = {HIP_CBSTR: (CBSTR_STYLE, emit_hip_cbstr), HIP_PROF_STR: (PROF_STR_STYLE, emit_hip_prof_str)}


class GeneratedHeader(NamedTuple):
    text: str
    ids: dict[str, int]  # Of each function.
    warnings: tuple[Diagnostic, ...]


def generate_header(
    header: StrPath,
    *,
    style: str = PLAIN,
    sources: StrPath | Sequence[StrPath] = (),
    previous: StrPath | None = None,
    macro: str | None = None,
    include: Sequence[StrPath] = (),
    define: Sequence[str] = (),
    language: str | None = None,
    prefix: str | Sequence[str] = (),
    also: Sequence[StrPath] = (),
) -> GeneratedHeader:
    """The tracing header of an API, in the style `plain`, `hip-cbstr` or `hip-prof-str`.

    `previous` is an earlier output, whose IDs are kept. `sources` are the library's folders or files:
    HIP's styles need the parameters' names in them, and every style reports functions that they do not
    trace. `macro` names the plain style's macro. The other arguments are those of `read_api`.
    """
    roots = [sources] if isinstance(sources, str | os.PathLike) else sources
    options = HeaderOptions(include, define, language, prefix, also)
    macros = styles.macros_of(style, header, options, macro)
    published = None if previous is None else read_source(previous, strict=False)
    earlier = None if published is None else _earlier_ids(published)
    if style == HIP_PROF_STR:
        options = styles.as_hip_builds(header, options)
    source = read_source(header, strict=False, keep_bom=True)  # A pipe can be read only once.
    copies_pointees = style == HIP_PROF_STR
    library = read_library(source, options, roots, macros, pointee_fields=copies_pointees, with_macros=True)
    library = library.in_style(style)
    warnings = list(library.warnings())
    functions = library.api.functions
    if style == HIP_PROF_STR and earlier:
        functions += tuple(published_elsewhere(library, earlier, warnings))
    names = [function.name for function in functions]
    numbering = assign_ids(
        sorted(names) if style == HIP_PROF_STR else names, earlier, int(style != HIP_CBSTR)
    )
    warnings += numbering.warnings
    declared_names = {each.name: tuple(part.name for part in each.parameters) for each in functions}
    plan = Plan(functions, numbering.ids, declared_names, ())
    if roots:
        plan = with_sources(plan, library.sites, style, warnings)
    if published and style != PLAIN:
        members = read_arguments(published)
        plan = plan._replace(functions=tuple(_with_published_names(each, members) for each in functions))
    text = _write(plan, style, source, library, options, macro, warnings)
    return GeneratedHeader(text, {name: numbering.ids[name] for name in names}, tuple(warnings))


def _earlier_ids(source: Source) -> IdTable:
    table = read_ids(source)
    if table is None:
        fault = error("not-a-generated-header", "this file has no enum of IDs", Span(source.name, line=0))
        raise InputError(fault.with_help("give `--previous` the header that was generated last"))
    return table


def _with_published_names(function: Function, members: dict[str, tuple[Param, ...]]) -> Function:
    """Profilers name the members of `args`, so renaming a parameter must not rename its member."""
    published = members.get(function.name, ())
    if len(published) != len(function.parameters):
        return function
    taken = {parameter.name for parameter in function.parameters}
    parameters = []
    for parameter, member in zip(function.parameters, published, strict=True):
        same_type = comparable_type(member.type) == comparable_type(parameter.type.spelling)
        keeps_name = same_type and is_identifier(member.name) and member.name not in taken
        taken.add(member.name)
        parameters.append(parameter._replace(name=member.name) if keeps_name else parameter)
    return function._replace(parameters=tuple(parameters))


def _write(
    plan: Plan,
    style: str,
    source: Source,
    library: Library,
    options: HeaderOptions,
    macro: str | None,
    warnings: list[Diagnostic],
) -> str:
    emit: Callable[[Plan], str]
    if style == PLAIN:
        header = library.api.headers[0]
        includes = [_include_spelling(path, options.include) for path in library.api.headers]
        names = plain_style(styles.plain_stem(header, options), styles.plain_macro(header, options, macro))
        emit = partial(emit_plain, style=names, includes=includes)
    else:
        names, emit = _HIP_STYLES[style]
    api = Surroundings(source, options, library)
    if style == HIP_PROF_STR:
        plan = plan._replace(aliases=tuple(filter(api.may_define, unversioned_names(plan.functions))))
    return emit(with_free_names(with_copying(plan, api), names, api, emit, warnings))


def _include_spelling(header: str, folders: Sequence[StrPath]) -> str:
    """A header's path from the nearest `-I` folder or folder called `include` above it; else its name."""
    path = os.path.abspath(header)
    roots = {os.path.abspath(folder) for folder in folders}
    root = os.path.dirname(path)
    while root not in roots and os.path.basename(root) != "include" and root != os.path.dirname(root):
        root = os.path.dirname(root)
    is_top = root == os.path.dirname(root)
    spelling = os.path.basename(path) if is_top else os.path.relpath(path, root).replace(os.sep, "/")
    if '"' in spelling or not spelling.isprintable():
        raise UsageError(f"`#include` cannot name the file {spelling!r}")
    return spelling
