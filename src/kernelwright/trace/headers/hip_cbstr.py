"""HIP's `hip_cbstr.h` of 2018."""

from collections.abc import Iterator

from kernelwright.cxx.literals import string_literal
from kernelwright.trace.headers import plan as parts
from kernelwright.trace.headers.plan import Plan, Style, Value
from kernelwright.trace.model import Function, Kind
from kernelwright.trace.styles import HIP_CBSTR

CBSTR_STYLE = Style(
    HIP_CBSTR,
    "hip_cbstr.h.in",
    prefixes={},
    id_prefix="HIP_API_ID_",
    own_pattern=r"hip\w+|HIP_API_ID_\w+",
    words=frozenset(),
    site_words=frozenset({"args"}),
)

_CASTS = {
    Kind.BOOL: "int",
    Kind.SIGNED: "long long",
    Kind.UNSIGNED: "unsigned long long",
    Kind.ENUM: "long long",
    Kind.FLOAT: "double",
    Kind.POINTER: "const void*",
    Kind.FUNCTION_POINTER: "const void*",
}


def emit_hip_cbstr(plan: Plan) -> str:
    functions = plan.functions
    return parts.fill_template(
        CBSTR_STYLE,
        plan,
        ids=parts.id_lines("HIP_API_ID_", plan),
        number=max(plan.ids.values(), default=-1) + 1,
        names=parts.name_cases("HIP_API_ID_", plan, functions),
        structs=parts.argument_structs(plan, {each.name: parts.plain_members(each) for each in functions}),
        macros=[line for each in functions for line in parts.init_macro(each, plan, copy_strings=False)],
        strings=[line for each in functions for line in _string_case(each, plan)],
    )


def _string_case(function: Function, plan: Plan) -> Iterator[str]:
    pieces: list[str | Value] = [f"{function.name}("]
    arguments = f"data->args.{plan.members[function.name]}"
    for index, parameter in enumerate(parts.stored_parameters(function)):
        pieces.append(f"{',' if index else ''} {parameter.name}=")
        code = f"{arguments}.{parameter.name}"
        if length := parts.certain_length(function, parameter):
            pieces.append(Value(parameter.type, code, f"{arguments}.{length}"))
        else:
            pieces += parts.printed(parameter.type, code)
    yield f"    case HIP_API_ID_{plan.labels[function.name]}:"
    for piece in parts.joined_text([*pieces, ")"]):
        yield f"      oss << {string_literal(piece) if isinstance(piece, str) else _streamable(piece)};"
    yield "      break;"


def _streamable(value: Value) -> str:
    if value.type.kind is Kind.STRING:
        code = value.code
        text = f"std::string({code}, strnlen({code}, (size_t){value.length}))" if value.length else code
        return f'({code} ? {text} : "NULL")'
    return f"({_CASTS[value.type.kind]}){value.code}"
