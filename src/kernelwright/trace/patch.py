"""Gives each tracing macro the name of the function that it is in, and changes no other byte."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.core.inputs import StrPath
from kernelwright.core.outputs import Outputs
from kernelwright.core.source import Source
from kernelwright.trace.reader import HeaderOptions
from kernelwright.trace.sites import Library, Likeness, Site, read_library
from kernelwright.trace.styles import HIP_CBSTR, HIP_PROF_STR, NO_LABEL, PLAIN, as_hip_builds, macros_of


class PatchedFile(NamedTuple):
    path: str
    before: str
    after: str


class Patch(NamedTuple):
    """The changes that `plan_patch` would make. Nothing is written until `apply`."""

    files: tuple[PatchedFile, ...]  # Only those that change.
    calls: int  # The tracing macros found.
    changed: int  # And how many of them change.
    style: str
    warnings: tuple[Diagnostic, ...]

    def diff(self) -> str:
        """A unified diff that `patch -p0` applies."""
        return "".join(map(_unified_diff, self.files))

    def stage(self, outputs: Outputs) -> None:
        for file in self.files:
            outputs.write(file.path, file.after, in_place=True)

    def apply(self) -> None:
        """Change all of the files, or none of them."""
        with Outputs() as outputs:
            self.stage(outputs)


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def plan_patch(
    header: StrPath,
    sources: StrPath | Sequence[StrPath],
    *,
    style: str | None = None,
    macro: str | None = None,
    include: Sequence[StrPath] = (),
    define: Sequence[str] = (),
    language: str | None = None,
    prefix: str | Sequence[str] = (),
    also: Sequence[StrPath] = (),
) -> Patch:
    """Work out the labels of the tracing macros in `sources`, which are folders or files.

    Without `style`, it is `plain` if `macro` is given, and else whichever of HIP's the sources use.
    The other arguments are those of `read_api`.
    """
    roots = [sources] if isinstance(sources, str | os.PathLike) else sources
    options = HeaderOptions(include, define, language, prefix, also)
    style = style or (PLAIN if macro else None)
    macros = macros_of(style, header, options, macro)
    options = options if style == PLAIN else as_hip_builds(header, options)
    library = read_library(header, options, roots, macros)
    style = style or _style_in_use(library)
    library = library.in_style(style)
    edits: dict[Source, list[_Edit]] = {}
    warnings = list(library.warnings())
    declared = {function.name for function in library.api.functions}
    changed = 0
    for site in library.sites:
        outcome = _insert_label(site) if style == HIP_CBSTR else _relabel(site, style, declared)
        if isinstance(outcome, Diagnostic):
            warnings.append(outcome)
        elif outcome:
            edits.setdefault(site.call.source, []).extend(outcome)
            changed += 1
    if not library.sites:
        fault = warning("no-tracing-macros", f"the sources call no `{macros.marker}` macro", None)
        warnings.append(fault.with_help("for a library's own macro, pass `--style plain` or `--macro`"))
    files = tuple(PatchedFile(each.name, each.text, _edited(each.text, edits[each])) for each in edits)
    return Patch(files, len(library.sites), changed, style, tuple(warnings))


def _style_in_use(library: Library) -> str:
    """Both of HIP's styles have `HIP_INIT_API`; only in the later one does it start with a label."""
    if any("_CB_" in site.call.macro.text for site in library.sites):
        return HIP_CBSTR
    labels = {NO_LABEL, *(function.name for function in library.api.functions)}
    for site in library.sites:
        if (
            site.label
            and (site.label in labels or site.label == site.name)
            and not site.starts_with_parameter
        ):
            return HIP_PROF_STR
    return HIP_CBSTR


def _insert_label(site: Site) -> list[_Edit] | Diagnostic:
    """`HIP_INIT_API(a, b)` in `f` becomes `HIP_INIT_CB_API(f, a, b)`."""
    call = site.call
    if "_CB_" in call.macro.text:
        return site.wrong_label() if site.function and site.label != site.right_label else []
    if site.function is None:
        return _left_alone(site)
    if not call.macro.text.endswith("_API") or (site.label == site.name and not site.starts_with_parameter):
        fault = warning("unpatched-call", "this call already has a label, as in `hip-prof-str`", call.span)
        return fault.with_help("pass `--style hip-prof-str`")
    suffix = call.macro.end - len("_API")
    return [_Edit(suffix, suffix, "_CB"), _before_arguments(site, site.right_label)]


def _relabel(site: Site, style: str, declared: set[str]) -> list[_Edit] | Diagnostic:
    """The first argument becomes the function's name; in HIP, `NONE` in an overload."""
    call = site.call
    if style == HIP_PROF_STR and not call.macro.text.startswith("HIP_INIT_API"):
        fault = warning("unpatched-call", f"`{call.macro.text}` belongs to `hip-cbstr`", call.span)
        return fault.with_help("pass `--style hip-cbstr`")
    if site.function:
        label = site.right_label
    elif style == HIP_PROF_STR and site.overloaded and site.likeness is not Likeness.UNKNOWN:
        label = NO_LABEL
    elif site.overloaded is None and site.label in declared:
        return []  # A variant, such as HIP's `_spt` functions, is traced as the function it stands for.
    else:
        is_private = style == HIP_PROF_STR and site.label == site.name and not site.overloaded
        return [] if is_private or site.label == NO_LABEL else _left_alone(site)
    if site.label == label:
        return []
    if not call.arguments and style == PLAIN:
        if not all(site.parameter_names):
            return _unnamed_parameter(site)
        return [_Edit(call.inside, call.inside, ", ".join([label, *site.parameter_names]))]
    if not _has_label(site, declared):
        return [_before_arguments(site, label)]
    return [_Edit(call.first[0].offset, call.first[0].end, label)]


def _has_label(site: Site, declared: set[str]) -> bool:
    """A name that may be an argument, such as a local variable, must not be written over."""
    if not site.call.first_word or site.starts_with_parameter:
        return False
    return site.label in declared or site.label == NO_LABEL or site.call.arguments > len(site.parameter_names)


def _unnamed_parameter(site: Site) -> Diagnostic:
    position = site.parameter_names.index("") + 1
    message = f"this call is left alone: no name was found for parameter {position} of `{site.name}`"
    fault = warning("unpatched-call", message, site.call.span)
    return fault.with_help("name the parameter, or write the macro's arguments yourself")


def _before_arguments(site: Site, label: str) -> _Edit:
    call = site.call
    if not call.arguments:
        return _Edit(call.inside, call.inside, label)
    gap = "" if call.source.text[call.inside].isspace() else " "
    return _Edit(call.inside, call.inside, f"{label},{gap}")


def _left_alone(site: Site) -> Diagnostic:
    if site.overloaded:
        message = f"this `{site.name}` is not the one that the header declares, so it is left alone"
        if site.likeness is Likeness.UNKNOWN:
            message = f"this `{site.name}` is left alone: it has a type that the header does not know"
        fault = warning("unpatched-call", message, site.call.span)
        return fault.with_note("the header's is here", site.overloaded.location)
    reason = f"`{site.name}` is not in the API" if site.name else "it is not in exactly one function"
    return warning("unpatched-call", f"this call is left alone: {reason}", site.call.span)


def _edited(text: str, edits: list[_Edit]) -> str:
    pieces = []
    position = 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])


def _unified_diff(file: PatchedFile) -> str:
    from difflib import unified_diff
    from io import StringIO

    # Only `\n` ends a line: `splitlines` would also cut at a form feed.
    before, after = (StringIO(text, newline="\n").readlines() for text in (file.before, file.after))
    name = f"{file.path}\t" if " " in file.path else file.path
    lines = unified_diff(before, after, name, name)
    return "".join(line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)
