"""Gathers what a tracing header is made from: the API, its earlier IDs, and the library's sources."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error, warning
from kernelwright.core.inputs import StrPath, read_source
from kernelwright.core.source import Span
from kernelwright.trace import styles
from kernelwright.trace.generated import IdTable, read_ids
from kernelwright.trace.headers.hip_cbstr import emit_hip_cbstr
from kernelwright.trace.headers.hip_prof_str import emit_hip_prof_str, unversioned_names
from kernelwright.trace.headers.plain import emit_plain
from kernelwright.trace.headers.plan import Plan
from kernelwright.trace.ids import assign_ids
from kernelwright.trace.model import CType, Function, Kind, Parameter
from kernelwright.trace.reader import HeaderOptions
from kernelwright.trace.sites import Library, Site, read_library
from kernelwright.trace.styles import HIP_CBSTR, HIP_PROF_STR, NO_LABEL, PLAIN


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
    earlier = None if previous is None else _read_previous(previous)
    if style == HIP_PROF_STR:
        options = styles.with_hip_companions(header, options)
    library = read_library(header, options, roots, macros)
    warnings = list(library.api.warnings)
    functions = library.api.functions
    if style == HIP_PROF_STR and earlier:
        functions += tuple(_published_elsewhere(library, earlier, warnings))
    names = [function.name for function in functions]
    numbering = assign_ids(
        sorted(names) if style == HIP_PROF_STR else names, earlier, int(style != HIP_CBSTR)
    )
    warnings += numbering.warnings
    plan = Plan(functions, numbering.ids, {}, ())
    if roots:
        plan = _with_sources(plan, library.sites, style, warnings)
    text = _emit(plan, style, library, options, macro)
    return GeneratedHeader(text, {name: numbering.ids[name] for name in names}, tuple(warnings))


def _read_previous(path: StrPath) -> IdTable:
    source = read_source(path, strict=False)
    table = read_ids(source)
    if table is None:
        fault = error("not-a-generated-header", "this file has no enum of IDs", Span(source.name, line=0))
        raise InputError(fault.with_help("give `--previous` the header that was generated last"))
    return table


def _emit(plan: Plan, style: str, library: Library, options: HeaderOptions, macro: str | None) -> str:
    if style == HIP_CBSTR:
        return emit_hip_cbstr(plan)
    if style == HIP_PROF_STR:
        return emit_hip_prof_str(plan._replace(aliases=tuple(unversioned_names(plan.functions))))
    header = library.api.headers[0]
    includes = [_include_spelling(path, options.include) for path in library.api.headers]
    stem = styles.plain_stem(header, options)
    return emit_plain(plan, stem, styles.plain_macro(header, options, macro), includes)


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


def _published_elsewhere(
    library: Library, earlier: IdTable, warnings: list[Diagnostic]
) -> Iterator[Function]:
    """Functions with an ID that the sources still trace, and that the header does not declare.

    HIP declares a few in a header that only its own compiler can read. They are taken from their definitions.
    """
    known = {function.name for function in library.api.functions}
    for site in library.sites:
        definition = site.call.definition
        if not definition or site.label != site.name or site.name in known or site.name not in earlier:
            continue
        known.add(site.name)
        parameters = []
        for index, written in enumerate(definition.parameters):
            # A type of no size is not stored.
            ctype = library.meanings.types.get(written.type) or CType(written.type, "", Kind.OTHER, 0)
            parameters.append(Parameter(written.name or f"arg{index}", ctype, written.type))
        lost = ", ".join(f"`{each.name}`" for each in parameters if not each.type.size)
        if lost:
            message = f"`{site.name}` keeps its ID, but the header lacks the type of {lost}"
            fault = warning("unrecorded-argument", message, site.call.span)
            warnings.append(fault.with_help("name the header that declares it with `--also`"))
        void = CType("void", "void", Kind.VOID, 0)
        yield Function(site.name, site.name, void, tuple(parameters), definition.variadic, site.call.span)


def _with_sources(plan: Plan, sites: Sequence[Site], style: str, warnings: list[Diagnostic]) -> Plan:
    functions = {function.name: function for function in plan.functions}
    by_label: dict[str, list[Site]] = {}
    for site in sites:
        if label := _label_of(site, style):
            by_label.setdefault(label, []).append(site)
            if site.function and label != site.name:
                warnings.append(site.wrong_label())
    # A function whose macro has the wrong label still has its definition's names, for after the patch.
    for site in sites:
        if site.function and site.name not in by_label:
            by_label[site.name] = [site]
    local_names = {}
    for name, function in functions.items():
        if name not in by_label:
            message = f"the sources have no tracing macro for `{name}`, so its calls are not reported"
            warnings.append(warning("untraced-function", message, function.location))
        elif style != PLAIN and (names := _local_names(function, by_label[name], warnings)):
            local_names[name] = names
    private = sorted(label for label in by_label if label not in plan.ids and label != NO_LABEL)
    return plan._replace(local_names=local_names, private_labels=tuple(private))


def _label_of(site: Site, style: str) -> str:
    """The label that a site has; in `hip-cbstr`, or that `trace patch` will give it."""
    if style == HIP_CBSTR and "_CB_" not in site.call.macro.text:
        return site.name if site.function else ""
    return "" if site.starts_with_parameter else site.label


def _local_names(function: Function, sites: list[Site], warnings: list[Diagnostic]) -> tuple[str, ...]:
    """The parameters' names in the function's own definition, or else in another that has its label."""
    ranked = sorted(sites, key=lambda site: (site.function != function, site.name != function.name))
    fitting = [site for site in ranked if len(site.parameter_names) == len(function.parameters)]
    if not fitting:
        return ()
    names = fitting[0].parameter_names
    for site in ranked:
        missing = [name for name in names if name and name not in site.parameter_names]
        if missing and site.function in (None, function):
            message = f"the macro for `{function.name}` reads `{missing[0]}`, which is no parameter here"
            fault = warning("other-parameter-names", message, site.call.span)
            warnings.append(fault.with_note("the names are taken from here", fitting[0].call.span))
    return names
