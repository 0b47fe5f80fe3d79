"""ROCm's `hip_prof_str.h`."""

import re
from collections.abc import Callable, Iterable, Iterator

from kernelwright.cxx.literals import string_literal
from kernelwright.trace.headers import plan as parts
from kernelwright.trace.headers.plan import Plan, Style
from kernelwright.trace.model import CType, Function, Kind, Parameter
from kernelwright.trace.styles import BOUNDS, HIP_PROF_STR

PROF_STR_STYLE = Style(
    HIP_PROF_STR,
    "hip_prof_str.h.in",
    prefixes={},
    id_prefix="HIP_API_ID_",
    own_pattern=r"hip(?!_support)\w+|HIP_API_ID_(?!CONCAT)\w+",
    words=frozenset({"roctracer", "hip_support", "detail"}),
    site_words=frozenset({"args"}),
    value_suffix="__val",
)

_PRINT = "roctracer::hip_support::detail::operator<<"
_VERSIONED = r"(\w+)R\d{4}"

# Given a parameter and the expression of its member, the statements for it.
_Action = Callable[[Parameter, str, Plan], Iterable[str]]


def emit_hip_prof_str(plan: Plan) -> str:
    functions = sorted(plan.functions, key=lambda function: function.name)
    private = [label for label in plan.private_labels if label not in plan.aliases]
    return parts.fill_template(
        PROF_STR_STYLE,
        plan,
        ids=parts.id_lines("HIP_API_ID_", plan),
        last=max(plan.ids.values(), default=0),
        aliases=[f"  HIP_API_ID_{name} = HIP_API_ID_CONCAT(HIP_API_ID_,{name})," for name in plan.aliases],
        private_ids=[f"  HIP_API_ID_{label} = HIP_API_ID_NONE," for label in private],
        names=parts.name_cases("HIP_API_ID_", plan, functions),
        lookups=[
            f"  if (strcmp({string_literal(name)}, name) == 0) return HIP_API_ID_{plan.labels[name]};"
            for name, *_ in functions
        ],
        structs=parts.argument_structs(plan, {each.name: list(_members(each, plan)) for each in functions}),
        macros=[
            line
            for each in functions
            for line in (_signature_comment(each), *parts.init_macro(each, plan, copy_strings=True))
        ],
        private_macros=[f"#define INIT_{label}_CB_ARGS_DATA(cb_data) {{}};" for label in private],
        string_frees=_cases(functions, plan, _free_string),
        captures=_cases(functions, plan, _capture),
        capture_frees=_cases(functions, plan, _free_capture),
        strings=[line for each in functions for line in _string_case(each, plan)],
    )


def unversioned_names(functions: Iterable[Function]) -> list[str]:
    """`f` for each `fR0600`. The API's header may make such a name a macro for one of its versions."""
    names = {function.name for function in functions}
    stems = {found[1] for name in names if (found := re.fullmatch(_VERSIONED, name))}
    return sorted(stems - names - set(BOUNDS[HIP_PROF_STR]))


def _value_type(ctype: CType, plan: Plan) -> str | None:
    """The type of the `__val` member that follows a pointer. A handle, being a typedef, has none."""
    pointee = ctype.pointee
    if pointee is None or not pointee.size or pointee.kind is Kind.ARRAY or not ctype.spelling.endswith("*"):
        return None
    if pointee.canonical in plan.uncopyable:
        return None
    spelling = parts.portable(ctype.spelling)[:-1]
    unqualified = re.sub(r"\s*\bconst$" if "*" in spelling else r"\bconst\s", "", spelling)
    # A `const` that is hidden in a typedef would make the whole union impossible to assign.
    return None if pointee.const and unqualified == spelling else unqualified


def _is_buffer(ctype: CType) -> bool:
    return ctype.spelling == "char *"


def _members(function: Function, plan: Plan) -> Iterator[tuple[str, str]]:
    for parameter in parts.stored_parameters(function):
        yield parts.stored_type(parameter.type), parameter.name
        if value_type := _value_type(parameter.type, plan):
            yield value_type, f"{parameter.name}__val"


def _signature_comment(function: Function) -> str:
    """Tools read these comments, so the types are spelt as they always were."""
    pairs = []
    for parameter in function.parameters:
        spelling = re.sub(r"\b(?:struct|enum) ", "", parts.stored_type(parameter.type))
        pairs.append(("unsigned int" if spelling == "uint32_t" else spelling, parameter.name))
    return f"// {function.name}{pairs}"


def _cases(functions: Iterable[Function], plan: Plan, action: _Action) -> Iterator[str]:
    for function in functions:
        statements = [
            f"      {statement}"
            for parameter in parts.stored_parameters(function)
            for statement in action(
                parameter, f"data->args.{plan.members[function.name]}.{parameter.name}", plan
            )
        ]
        if statements:
            yield from [f"    case HIP_API_ID_{plan.labels[function.name]}:", *statements, "      break;"]


def _capture(parameter: Parameter, code: str, plan: Plan) -> Iterator[str]:
    if _is_buffer(parameter.type):
        yield f"{code} = ({code}) ? strdup({code}) : NULL;"
    elif _value_type(parameter.type, plan):
        is_bytewise = parameter.type.pointee and parameter.type.pointee.canonical in plan.bytewise
        copy = parts.copy_bytes(f"{code}__val", code) if is_bytewise else f"{code}__val = *({code});"
        yield f"if ({code}) {copy}"


def _free_string(parameter: Parameter, code: str, plan: Plan) -> Iterator[str]:
    if parts.is_copied(parameter.type):
        yield f"free((void*){code});"
        yield f"{code} = NULL;"


def _free_capture(parameter: Parameter, code: str, plan: Plan) -> Iterator[str]:
    if _is_buffer(parameter.type):
        yield f"free({code});"
        yield f"{code} = NULL;"


def _string_case(function: Function, plan: Plan) -> Iterator[str]:
    yield f"    case HIP_API_ID_{plan.labels[function.name]}:"
    yield f"      oss << {string_literal(f'{function.name}(')};"
    for index, parameter in enumerate(parts.stored_parameters(function)):
        code = f"data->args.{plan.members[function.name]}.{parameter.name}"
        label = f"{', ' if index else ''}{parameter.name}="
        if parts.is_copied(parameter.type) or _is_buffer(parameter.type):
            yield f'      oss << {string_literal(label)} << ({code} ? {code} : "NULL");'
        elif _value_type(parameter.type, plan):
            yield f"      if ({code} == NULL) oss << {string_literal(f'{label}NULL')};"
            yield f"      else {{ oss << {string_literal(label)}; {_PRINT}(oss, {code}__val); }}"
        else:
            yield f"      oss << {string_literal(label)}; {_PRINT}(oss, {code});"
    yield '      oss << ")";'
    yield "      break;"
