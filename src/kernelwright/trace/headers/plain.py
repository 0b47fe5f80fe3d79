"""A header of callbacks, argument structs and formatting for any library, in C that C++ accepts too."""

from collections.abc import Iterator, Sequence

from kernelwright.cxx.literals import string_literal
from kernelwright.trace.headers import plan as parts
from kernelwright.trace.headers.plan import Plan, Value
from kernelwright.trace.model import Enumerator, Function, Kind
from kernelwright.trace.strings import length_of, returns_counted_text


def emit_plain(plan: Plan, stem: str, macro: str, includes: Sequence[str]) -> str:
    """Names start with `<stem>_trace_`. `includes` are the API's headers, as `#include` spells them."""
    writer = _Writer(stem, macro)
    functions = plan.functions
    formats = [line for each in functions for line in writer.format_case(each)]
    results = [
        f"    {parts.member(parts.stored_type(each.result), each.name)}"
        for each in functions
        if _has_result(each)
    ]
    return parts.fill_template(
        "plain.h.in",
        p=writer.prefix,
        ID=writer.id_prefix,
        P=writer.prefix.upper(),
        MACRO=macro,
        includes=[f'#include "{name}"' for name in includes],
        ids=[f"  {writer.id_prefix}{name} = {number}," for name, number in plan.ids.items()],
        last=max(plan.ids.values(), default=0),
        structs=parts.argument_structs({each.name: parts.plain_members(each) for each in functions}),
        results=results or parts.argument_structs({}),
        macros=[line for each in functions for line in writer.macro(each)],
        names=parts.name_cases(writer.id_prefix, functions),
        enums=writer.enum_tables(),
        formats=formats,
    )


def _has_result(function: Function) -> bool:
    return function.result.size > 0 and not function.result.reference


class _Writer:
    def __init__(self, stem: str, macro: str) -> None:
        self.prefix = f"{stem}_trace"
        self.id_prefix = f"{stem.upper()}_API_ID_"
        self._macro = macro
        self._enums: dict[tuple[Enumerator, ...], str] = {}

    def macro(self, function: Function) -> Iterator[str]:
        name, scope = function.name, f"{self.prefix}_scope"
        # A macro parameter named like a member would replace that too.
        arguments = [f"{self.prefix}_{index}" for index in range(len(function.parameters))]
        yield f"#define {self._macro}_IN_{name}({', '.join([*arguments, f'{self.prefix}_end'])}) \\"
        yield f"  {self._macro}_SCOPE_;{f' {self._macro}_SLOT_({name});' * _has_result(function)} \\"
        yield f"  if ({self.prefix}_begin_(&{scope}, {self.id_prefix}{name})) {{ \\"
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if parts.is_stored(parameter):
                value = f"{'&' * parameter.type.reference}({argument})"
                yield f"    {scope}.call.args.{name}.{parameter.name} = {value}; \\"
        yield f"    {self.prefix}_notify_(&{scope}, {self.prefix.upper()}_ENTER); \\"
        yield "  } ((void)0)"

    def format_case(self, function: Function) -> Iterator[str]:
        pieces: list[str | Value] = [f"{function.name}("]
        arguments = f"call->args.{function.name}"
        for index, parameter in enumerate(parts.stored_parameters(function)):
            pieces.append(f"{', ' if index else ''}{parameter.name}=")
            code = f"{arguments}.{parameter.name}"
            if parameter.type.kind is Kind.STRING and (length := length_of(function, parameter)):
                pieces.append(Value(parameter.type, code, f"{arguments}.{length.parameter}", length.doubtful))
            else:
                pieces += parts.printed(parameter.type, code)
        pieces.append(", ...)" if function.variadic else ")")
        yield f"    case {self.id_prefix}{function.name}:"
        yield from self._statements(pieces)
        if _has_result(function):
            yield "      if (!call->has_result) break;"
            result = function.result
            if result.kind is Kind.STRING and returns_counted_text(function):
                result = result._replace(kind=Kind.POINTER)
            yield from self._statements([" = ", *parts.printed(result, f"call->result.{function.name}")])
        yield "      break;"

    def enum_tables(self) -> Iterator[str]:
        """Those that `format_case` has used."""
        for enumerators, table in self._enums.items():
            yield f"static const {self.prefix}_name_t_ {table}[] = {{"
            for name, value in enumerators:
                yield f"  {{{value % 2**64:#x}ull, {string_literal(name)}}},"
            yield "  {0, NULL}};"

    def _statements(self, pieces: list[str | Value]) -> Iterator[str]:
        for piece in parts.joined_text(pieces):
            if isinstance(piece, str):
                yield f'      {self.prefix}_print_(&out, "%s", {string_literal(piece)});'
            else:
                yield f"      {self.prefix}_{self._print_call(piece)};"

    def _print_call(self, value: Value) -> str:
        ctype, code = value.type, value.code
        match ctype.kind:
            case Kind.ENUM:
                table = self._enums.setdefault(ctype.enumerators, f"{self.prefix}_enum{len(self._enums)}_")
                return f"enum_(&out, (long long){code}, {table})"
            case Kind.FLOAT:
                return f"float_(&out, (double){code}, {int(ctype.size <= 4)})"
            case Kind.STRING:
                length = f"(uint64_t){value.length}" if value.length else "UINT64_MAX"
                return f"string_(&out, {code}, {length}, {int(value.doubtful)})"
            case Kind.POINTER | Kind.FUNCTION_POINTER:
                return f"pointer_(&out, (uintptr_t){code})"
            case Kind.BOOL:
                return f'print_(&out, "%s", {code} ? "true" : "false")'
            case Kind.SIGNED:
                return f'print_(&out, "%lld", (long long){code})'
            case _:
                return f'print_(&out, "%llu", (unsigned long long){code})'
