"""What a library's sources add to the plan of its tracing header."""

from collections.abc import Iterator, Sequence

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.trace.generated import IdTable
from kernelwright.trace.headers.plan import Plan
from kernelwright.trace.model import CType, Function, Kind, Parameter
from kernelwright.trace.sites import Library, Site
from kernelwright.trace.styles import BOUNDS, HIP_CBSTR, NO_LABEL, PLAIN, label_of


def published_elsewhere(library: Library, earlier: IdTable, warnings: list[Diagnostic]) -> Iterator[Function]:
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


def with_sources(plan: Plan, sites: Sequence[Site], style: str, warnings: list[Diagnostic]) -> Plan:
    names = {function.name for function in plan.functions}
    functions = {
        each.name if style == PLAIN else label_of(each.name, style, names): each for each in plan.functions
    }
    by_label: dict[str, list[Site]] = {}
    for site in sites:
        if label := _label_of(site, style):
            by_label.setdefault(label, []).append(site)
            if site.function and label != site.right_label:
                warnings.append(site.wrong_label())
    # A function whose macro has the wrong label still has its definition's names, for after the patch.
    for site in sites:
        if site.function and site.right_label not in by_label:
            by_label[site.right_label] = [site]
    local_names = dict(plan.local_names)
    for label, function in functions.items():
        if label not in by_label:
            message = (
                f"the sources have no tracing macro for `{function.name}`, so its calls are not reported"
            )
            warnings.append(warning("untraced-function", message, function.location))
        elif style != PLAIN and (found := _local_names(function, by_label[label], warnings)):
            local_names[function.name] = found
    private = sorted(by_label.keys() - {*functions, *plan.ids, *BOUNDS[style], NO_LABEL})
    return plan._replace(local_names=local_names, private_labels=tuple(private))


def _label_of(site: Site, style: str) -> str:
    """The label that a site has; in `hip-cbstr`, or that `trace patch` will give it."""
    if style == HIP_CBSTR and "_CB_" not in site.call.macro.text:
        return site.right_label if site.function else ""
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
