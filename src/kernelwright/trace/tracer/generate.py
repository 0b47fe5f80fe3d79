"""From headers and hints to a tracer."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import msgspec

from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error, raise_if_errors, warning
from kernelwright.core.inputs import depend_on, depend_on_environment
from kernelwright.core.source import Span
from kernelwright.core.tables import printable
from kernelwright.cxx.compiler import describe_compiler
from kernelwright.trace.model import CType, Function, Kind
from kernelwright.trace.patterns import select_names
from kernelwright.trace.reader import HeaderOptions, read_with_meanings
from kernelwright.trace.recording.description import Description
from kernelwright.trace.recording.layout import MAX_FUNCTIONS
from kernelwright.trace.tracer.abi import CONVENTIONS
from kernelwright.trace.tracer.build import target_machine
from kernelwright.trace.tracer.hints import RESULT, Hints, include_folders, read_hints
from kernelwright.trace.tracer.meanings import meaning_of, unused_rules
from kernelwright.trace.tracer.plan import FunctionPlan, Traced, pack_plan
from kernelwright.trace.tracer.request import Request, Tracer
from kernelwright.trace.tracer.type_table import TypeTable

# These return twice, or act on where they were called from, so nothing may stand in between.
_UNTRACEABLE = re.compile(r"_*(?:sig)?setjmp|_*vfork|getcontext|swapcontext|dl(?:m?open|v?sym|_iterate_phdr)")


class _Part(NamedTuple):
    """One API of the recording."""

    header: str
    options: HeaderOptions
    hints: Hints
    functions: tuple[Function, ...]


def generate_tracer(request: Request, ready: Sequence[Hints]) -> Tracer:
    """`ready` holds the description of each of `request.apis`."""
    overrides = _joined([read_hints(path) for path in request.overrides])
    warnings: list[Diagnostic] = []
    parts = list(_read_parts(request, ready, overrides, warnings))
    functions = [function for part in parts for function in part.functions]
    names = [function.name for function in functions]
    raise_if_errors(unused_rules(functions, overrides))
    chosen = select_names(names, request.only, request.exclude)
    if not chosen:
        raise UsageError("no function is left to record")
    select_names(names, (*request.resolvers, *overrides.resolvers), ())

    convention = CONVENTIONS[target_machine()]
    types = TypeTable(convention)
    plans: dict[bytes, FunctionPlan] = {}
    for part in parts:
        traced = list(_traced(part, chosen, request.resolvers))
        records = _records_behind_pointers(part, traced)
        types.addresses = part.hints.addresses
        for each in traced:
            name, place = each.function.name, each.function.location
            if _UNTRACEABLE.fullmatch(each.function.symbol):
                warnings.append(warning("unseen-calls", f"`{name}` must be called directly", place))
                continue
            plan = FunctionPlan(each, convention(), types, records)
            plans.setdefault(plan.symbol, plan)
            if plan.unsupported:
                message = f"`{name}` is recorded without its values from `{plan.unsupported}` on"
                warnings.append(warning("values-not-recorded", message, place))
    if len(plans) > MAX_FUNCTIONS:
        fault = error(
            "limit-exceeded", f"more than {MAX_FUNCTIONS:,} functions", Span(parts[0].header, line=0)
        )
        raise InputError(fault.with_help("choose some with `--only` or `--prefix`"))

    ordered = [plans[symbol] for symbol in sorted(plans)]
    libraries = (*request.libraries, *(pattern for hints in ready for pattern in hints.libraries))
    signatures = tuple(plan.signature for plan in ordered)
    description = Description(tuple(map(printable, libraries)), types.types, signatures)
    packed = pack_plan(ordered, [os.fsencode(pattern) for pattern in libraries])
    return Tracer(packed, msgspec.json.encode(description), tuple(warnings))


def _joined(layers: Sequence[Hints]) -> Hints:
    return Hints(
        tuple(rule for layer in layers for rule in layer.pointers),
        tuple(rule for layer in layers for rule in layer.success),
        tuple(name for layer in layers for name in layer.resolvers),
        tuple(name for layer in layers for name in layer.addresses),
    )


def _read_parts(
    request: Request, ready: Sequence[Hints], overrides: Hints, warnings: list[Diagnostic]
) -> Iterator[_Part]:
    own = HeaderOptions(request.include, request.define, request.language, request.prefix, request.also)
    if request.header is not None:
        yield _read_part(request.header, own, overrides)
        own = HeaderOptions(request.include, request.define)
    for name, hints in zip(request.apis, ready, strict=True):
        folders = [*request.include, *include_folders(hints)]
        # A user's definition comes later, and so counts.
        options = own._replace(include=folders, define=(*hints.define, *request.define))
        language = own.language or _language(name, hints, warnings)
        options = options._replace(prefix=own.prefix or hints.prefix, language=language)
        try:
            yield _read_part(_find_header(name, hints.header, folders), options, _joined([hints, overrides]))
        except InputError as failure:
            first, *rest = failure.diagnostics
            if not hints.advice or "file not found" not in first.message:
                raise
            raise InputError(first.with_help(hints.advice), *rest) from None


def _language(api: str, hints: Hints, warnings: list[Diagnostic]) -> str:
    try:
        describe_compiler(hints.language)
    except UsageError as failure:
        if hints.language == "c":
            raise
        depend_on_environment()  # A compiler may be there next time.
        message = f"the functions that `--api {api}` declares only to C++ are not recorded: {failure}"
        warnings.append(warning("unseen-calls", message, None))
        return "c"
    return hints.language


def _read_part(header: str, options: HeaderOptions, hints: Hints) -> _Part:
    api = read_with_meanings(header, options)[0]
    if not api.functions:
        raise InputError(*(found._replace(severity="error") for found in api.warnings))
    return _Part(header, options, hints, api.functions)


def _find_header(api: str, header: str, folders: Sequence[str]) -> str:
    for folder in (*folders, *describe_compiler("c").include_folders):
        depend_on(path := os.path.join(folder, header))
        if os.path.isfile(path):
            return path
    raise UsageError(f"`--api {api}` needs `{header}`: install it, or name its folder with `-I`")


def _traced(part: _Part, chosen: set[str], resolvers: Sequence[str]) -> Iterator[Traced]:
    for function in part.functions:
        meaning = meaning_of(function, part.hints)  # Faults in the hints show whatever is chosen.
        is_resolver = any(fnmatchcase(function.name, name) for name in (*resolvers, *part.hints.resolvers))
        if is_resolver or function.name in chosen:
            yield Traced(function, meaning, is_resolver, function.name not in chosen)


def _records_behind_pointers(part: _Part, traced: Sequence[Traced]) -> dict[str, CType]:
    """The model leaves out the fields of these, so the header is asked again."""
    pointees = [
        ctype.pointee
        for each in traced
        for name, ctype in (
            *((parameter.name, parameter.type) for parameter in each.function.parameters),
            (RESULT, each.function.result),
        )
        if name in each.meaning.directions and ctype.pointee
    ]
    wanted = sorted({each.spelling for each in pointees if each.kind is Kind.RECORD and each.size})
    return read_with_meanings(part.header, part.options, types=wanted)[1].types if wanted else {}
