"""A header of callbacks, argument structs and formatting for any library, in C that C++ accepts too."""

import re
from collections.abc import Iterator, Sequence

from kernelwright.cxx.literals import free_identifier, string_literal
from kernelwright.trace.headers import plan as parts
from kernelwright.trace.headers.plan import Plan, Style, Value
from kernelwright.trace.model import CType, Enumerator, Function, Kind
from kernelwright.trace.strings import length_of, returns_counted_text
from kernelwright.trace.styles import PLAIN

# What follows `<stem>_trace_` in the names that the macros put in the library's functions.
_SITE_ENDINGS = ("scope", "scope_t_", "result", "value", "begin_", "notify_", "end_")


def plain_style(stem: str, macro: str) -> Style:
    """Names start with `<stem>_trace_`."""
    prefix, id_prefix = f"{stem}_trace", f"{stem.upper()}_API_ID_"
    own = [f"{prefix}_{ending}" for ending in _SITE_ENDINGS] + [f"{prefix.upper()}_ENTER"]
    return Style(
        PLAIN,
        "plain.h.in",
        prefixes={"p": prefix, "P": prefix.upper(), "ID": id_prefix, "MACRO": macro},
        id_prefix=id_prefix,
        own_pattern=rf"(?!\w+_IMPLEMENTATION$)(?:{prefix}_|{prefix.upper()}_|{id_prefix}|{macro}_)\w+",
        words=frozenset({*own, "cleanup"}),
        site_words=frozenset({*own, "call", "args", "result", "has_result"}),
        implementation=f"#define {macro}_IMPLEMENTATION\n",
    )


def emit_plain(plan: Plan, style: Style, includes: Sequence[str]) -> str:
    """`includes` are the API's headers, as `#include` spells them."""
    writer = _Writer(plan, style)
    functions = plan.functions
    formats = [line for each in functions for line in writer.format_case(each)]
    results = [
        (parts.stored_type(each.result), plan.members[each.name]) for each in functions if _has_result(each)
    ]
    return parts.fill_template(
        style,
        plan,
        includes=[f'#include "{name}"' for name in includes],
        ids=parts.id_lines(style.id_prefix, plan),
        last=max(plan.ids.values(), default=0),
        structs=parts.argument_structs(plan, {each.name: parts.plain_members(each) for each in functions}),
        results=parts.member_lines(results, "    ") if results else parts.argument_structs(plan, {}),
        keep_result=writer.keep_result(),
        macros=[line for each in functions for line in writer.macro(each)],
        names=parts.name_cases(style.id_prefix, plan, functions),
        enums=writer.enum_tables(),
        formats=formats,
        # The library's functions have the API's macros back.
        **{name: f"__{name}__" if name in plan.hidden_macros else name for name in ("cleanup", "unused")},
    )


def _has_result(function: Function) -> bool:
    return parts.can_be_member(function.result) and not function.result.reference


class _Writer:
    def __init__(self, plan: Plan, style: Style) -> None:
        self._plan, self._style = plan, style
        self._enums: dict[tuple[Enumerator, ...], str] = {}

    def _own(self, ending: str, prefix: str = "p") -> str:
        word = f"{self._style.prefixes[prefix]}_{ending}"
        return self._plan.own_words.get(word, word)

    def _id(self, function: Function) -> str:
        return self._style.id_prefix + self._plan.labels[function.name]

    def keep_result(self) -> list[str]:
        slot, value = self._own("result"), self._own("value")
        mark = f"{self._own('scope')}.call.has_result = {self._plan.own_words.get('true', 'true')}"
        if all(each.result.canonical not in self._plan.bytewise for each in self._plan.functions):
            return [f"  (*{slot} = (__VA_ARGS__), {mark}, *{slot})"]
        return [
            f"  __extension__({{ __typeof__(*{slot}) {value} = (__VA_ARGS__); \\",
            f"    {parts.copy_bytes(f'*{slot}', f'&{value}')} \\",
            f"    {mark}; {value}; }})",
        ]

    def macro(self, function: Function) -> Iterator[str]:
        member, scope = self._plan.members[function.name], self._own("scope")
        # A macro parameter named like a member would replace that too.
        stem = self._style.prefixes["p"]
        used = [member, *(parameter.name for parameter in function.parameters)]
        while any(re.fullmatch(rf"{stem}_(?:\d+|end)", name) for name in used):
            stem += "_"
        arguments = [f"{stem}_{index}" for index in range(len(function.parameters))]
        name = f"{self._style.prefixes['MACRO']}_IN_{function.name}"
        yield f"#define {name}({', '.join([*arguments, f'{stem}_end'])}) \\"
        slot = f" {self._own('SLOT_', 'MACRO')}({member});" * _has_result(function)
        yield f"  {self._own('SCOPE_', 'MACRO')};{slot} \\"
        yield f"  if ({self._own('begin_')}(&{scope}, {self._id(function)})) {{ \\"
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if parts.is_stored(parameter):
                target = f"{scope}.call.args.{member}.{parameter.name}"
                yield f"    {self._store(parameter.type, target, argument)} \\"
        yield f"    {self._own('notify_')}(&{scope}, {self._own('ENTER', 'P')}); \\"
        yield "  } ((void)0)"

    def _store(self, ctype: CType, target: str, argument: str) -> str:
        if ctype.canonical not in self._plan.bytewise:
            return f"{target} = {'&' * ctype.reference}({argument});"
        # Through a variable, so that the compiler still checks the argument's type.
        value = self._own("value")
        return f"{{ __typeof__({target}) {value} = ({argument}); {parts.copy_bytes(target, f'&{value}')} }}"

    def format_case(self, function: Function) -> Iterator[str]:
        pieces: list[str | Value] = [f"{function.name}("]
        member = self._plan.members[function.name]
        arguments = f"call->args.{member}"
        for index, parameter in enumerate(parts.stored_parameters(function)):
            pieces.append(f"{', ' if index else ''}{parameter.name}=")
            code = f"{arguments}.{parameter.name}"
            if parameter.type.kind is Kind.STRING and (length := length_of(function, parameter)):
                pieces.append(Value(parameter.type, code, f"{arguments}.{length.parameter}", length.doubtful))
            else:
                pieces += parts.printed(parameter.type, code)
        pieces.append(", ...)" if function.variadic else ")")
        yield f"    case {self._id(function)}:"
        yield from self._statements(pieces)
        if _has_result(function):
            yield "      if (!call->has_result) break;"
            result = function.result
            if result.kind is Kind.STRING and returns_counted_text(function):
                result = result._replace(kind=Kind.POINTER)
            yield from self._statements([" = ", *parts.printed(result, f"call->result.{member}")])
        yield "      break;"

    def enum_tables(self) -> Iterator[str]:
        """Those that `format_case` has used."""
        for enumerators, table in self._enums.items():
            yield f"static const {self._own('name_t_')} {table}[] = {{"
            for name, value in enumerators:
                yield f"  {{{value % 2**64:#x}ull, {string_literal(name)}}},"
            yield "  {0, NULL}};"

    def _next_table(self) -> str:
        return free_identifier(self._own(f"enum{len(self._enums)}_"), self._plan.members)

    def _statements(self, pieces: list[str | Value]) -> Iterator[str]:
        for piece in parts.joined_text(pieces):
            if isinstance(piece, str):
                yield f'      {self._own("print_")}(&out, "%s", {string_literal(piece)});'
            else:
                printer, arguments = self._print_call(piece)
                yield f"      {self._own(printer)}(&out, {arguments});"

    def _print_call(self, value: Value) -> tuple[str, str]:
        ctype, code = value.type, value.code
        match ctype.kind:
            case Kind.ENUM:
                table = self._enums.setdefault(ctype.enumerators, self._next_table())
                return "enum_", f"(long long){code}, {table}"
            case Kind.FLOAT:
                return "float_", f"(double){code}, {int(ctype.size <= 4)}"
            case Kind.STRING:
                length = f"(uint64_t){value.length}" if value.length else "UINT64_MAX"
                return "string_", f"{code}, {length}, {int(value.doubtful)}"
            case Kind.POINTER | Kind.FUNCTION_POINTER:
                return "pointer_", f"(uintptr_t){code}"
            case Kind.BOOL:
                return "print_", f'"%s", {code} ? "true" : "false"'
            case Kind.SIGNED:
                return "print_", f'"%lld", (long long){code}'
            case _:
                return "print_", f'"%llu", (unsigned long long){code}'
