"""Keeps the names in a tracing header apart from those of the API, which stay as they are if they can."""

import errno
import re
from collections.abc import Callable, Iterable, Iterator

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.source import Span
from kernelwright.cxx.literals import free_identifier
from kernelwright.trace import styles
from kernelwright.trace.headers.plan import Plan, Style, template_words
from kernelwright.trace.headers.surroundings import Surroundings
from kernelwright.trace.model import CType, Function

# Macros of the C library's headers that a tracing header includes after the API's.
_LIBRARY_MACROS = {
    *("errno", *errno.errorcode.values(), "EOF", "BUFSIZ", "L_tmpnam", "P_tmpdir", "EXIT_SUCCESS"),
    *("EXIT_FAILURE", "SEEK_SET", "SEEK_CUR", "SEEK_END", "RAND_MAX", "FILENAME_MAX", "FOPEN_MAX", "TMP_MAX"),
}
# The templates use these as the macros that they are.
_NEEDED_MACROS = r"bool|true|false|NULL|errno|UINT64_MAX|HIP_PROF_\w+|_[_A-Z]\w*|\w+_IMPLEMENTATION"
_BOOLEAN = {"bool": "unsigned char", "true": "1", "false": "0"}


def with_free_names(
    plan: Plan, style: Style, api: Surroundings, emit: Callable[[Plan], str], warnings: list[Diagnostic]
) -> Plan:
    """`emit` gives the header of a plan. A name that is in the way gets a `_`, and a warning."""
    namer = _Namer(plan, style, api, warnings)
    plan = plan._replace(
        functions=tuple(map(namer.with_free_parameters, plan.functions)),
        members=namer.members(),
        hidden_macros=namer.hidden_macros(),
        labels=namer.labels(()),
        own_words=namer.own_words(()),
    )
    declared = api.declared(namer.own_globals())
    # An API may declare our names just as we do, or include the header itself.
    if declared and not api.accepts(style.implementation + emit(plan)):
        plan = plan._replace(labels=namer.labels(declared), own_words=namer.own_words(declared))
    warnings += namer.warnings_for(plan)
    return plan


class _Namer:
    def __init__(self, plan: Plan, style: Style, api: Surroundings, warnings: list[Diagnostic]) -> None:
        self._functions = {function.name: function for function in plan.functions}
        self._ids, self._style, self._api, self._warnings = plan.ids, style, api, warnings
        self._parameters = {each.name for function in plan.functions for each in function.parameters}
        self._words = template_words(style) | style.words
        self._own = {word for word in self._words if re.fullmatch(style.own_pattern, word)}
        self._inner = {word for word in self._words - self._own if not re.fullmatch(_NEEDED_MACROS, word)}
        types = {each.type for function in plan.functions for each in function.parameters}
        for ctype in types | {function.result for function in plan.functions}:
            self._inner.update(_field_names(ctype))
        self._macros = api.macros({*self._functions, *self._parameters, *self._inner})
        self._has_own_bool = not self._parameters.isdisjoint(_BOOLEAN) or api.has_own_bool()
        self._macros |= dict.fromkeys(_LIBRARY_MACROS, "")

    def _is_spoilt(self, name: str, siblings: Iterable[str] = ()) -> bool:
        """A macro for another name does no harm, since it changes every use alike."""
        return name in self._macros and (not self._macros[name] or self._macros[name] in siblings)

    def with_free_parameters(self, function: Function) -> Function:
        names = [each.name for each in function.parameters]
        made = {f"{name}{self._style.value_suffix}" for name in names if self._style.value_suffix}
        parameters = []
        for each in function.parameters:
            name = each.name
            if name in made or self._is_spoilt(name, names):
                names.append(name := _unused(name, {*names, *self._macros}))
                self._warn(f"the member for parameter `{each.name}`", name, function.location)
            parameters.append(each._replace(name=name))
        return function._replace(parameters=tuple(parameters))

    def members(self) -> dict[str, str]:
        members = {name: name for name in self._functions}
        for name, function in self._functions.items():
            if self._is_spoilt(name, self._functions):
                members[name] = _unused(name, {*members.values(), *self._macros})
                self._warn(f"the member of `args` for `{name}`", members[name], function.location)
        return members

    def hidden_macros(self) -> tuple[str, ...]:
        hidden = sorted(word for word in self._inner if self._is_spoilt(word, self._inner))
        for word in self._style.site_words.intersection(hidden):
            message = f"the API defines `{word}` as a macro, but the tracing macro has to use that name"
            fault = error("name-in-use", message, Span(self._api.header.name, line=0))
            raise InputError(fault.with_help(f"rename the macro, or end the header with `#undef {word}`"))
        return tuple(word for word in hidden if word not in _LIBRARY_MACROS)

    def own_globals(self) -> set[str]:
        return self._own | {self._style.id_prefix + name for name in self._ids}

    def labels(self, declared: Iterable[str]) -> dict[str, str]:
        prefix = self._style.id_prefix
        used = {
            word.removeprefix(prefix) for word in (*declared, *self._parameters) if word.startswith(prefix)
        }
        labels = {name: styles.label_of(name, self._style.name, self._ids) for name in self._ids}
        for name in [name for name in labels if labels[name] in used]:
            labels[name] = _unused(name, {*used, *labels.values(), *styles.BOUNDS[self._style.name]})
        return labels

    def own_words(self, declared: Iterable[str]) -> dict[str, str]:
        # Only where the tracing macro is used can a parameter hide one of our names.
        used = {*declared, *(self._parameters & self._style.site_words)}
        taken = {*used, *self._words, *self._functions, *self._parameters}
        words = {}
        for word in sorted(self._own & used):
            words[word] = _unused(word, taken)
            taken.add(words[word])
        return words | (_BOOLEAN if self._has_own_bool else {})

    def warnings_for(self, plan: Plan) -> Iterator[Diagnostic]:
        for name, function in self._functions.items():
            if plan.labels[name] != name:
                yield _renamed(
                    f"the ID of `{name}`", self._style.id_prefix + plan.labels[name], function.location
                )
        for word, free in plan.own_words.items():
            if word not in _BOOLEAN:
                yield _renamed(f"the generated `{word}`", free, Span(self._api.header.name, line=0))

    def _warn(self, what: str, name: str, place: Span) -> None:
        self._warnings.append(_renamed(what, name, place))


def _renamed(what: str, name: str, place: Span) -> Diagnostic:
    return warning("name-in-use", f"{what} is called `{name}`, since the usual name is in use", place)


def _unused(name: str, taken: set[str]) -> str:
    return free_identifier(f"{name}_", taken)


def _field_names(ctype: CType) -> Iterator[str]:
    for field in ctype.fields:
        yield field.name
        yield from _field_names(field.type)
    if ctype.pointee and ctype.length:
        yield from _field_names(ctype.pointee)
