"""ROCm's `hip_prof_str.h`."""

import re
from collections.abc import Callable, Iterable, Iterator

from kernelwright.cxx.literals import string_literal
from kernelwright.trace.headers import plan as parts
from kernelwright.trace.headers.plan import Plan
from kernelwright.trace.model import CType, Function, Kind, Parameter

_PRINT = "roctracer::hip_support::detail::operator<<"
_VERSIONED = r"(\w+)R\d{4}"

# Given a parameter and the expression of its member, the statements for it.
_Action = Callable[[Parameter, str], Iterable[str]]


def emit_hip_prof_str(plan: Plan) -> str:
    functions = sorted(plan.functions, key=lambda function: function.name)
    private = [label for label in plan.private_labels if label not in plan.aliases]
    return parts.fill_template(
        "hip_prof_str.h.in",
        ids=[f"  HIP_API_ID_{name} = {number}," for name, number in plan.ids.items()],
        last=max(plan.ids.values(), default=0),
        aliases=[f"  HIP_API_ID_{name} = HIP_API_ID_CONCAT(HIP_API_ID_,{name})," for name in plan.aliases],
        private_ids=[f"  HIP_API_ID_{label} = HIP_API_ID_NONE," for label in private],
        names=parts.name_cases("HIP_API_ID_", functions),
        lookups=[
            f"  if (strcmp({string_literal(each.name)}, name) == 0) return HIP_API_ID_{each.name};"
            for each in functions
        ],
        structs=parts.argument_structs({each.name: list(_members(each)) for each in functions}),
        macros=[
            line
            for each in functions
            for line in (_signature_comment(each), *parts.init_macro(each, plan, copy_strings=True))
        ],
        private_macros=[f"#define INIT_{label}_CB_ARGS_DATA(cb_data) {{}};" for label in private],
        string_frees=_cases(functions, _free_string),
        captures=_cases(functions, _capture),
        capture_frees=_cases(functions, _free_capture),
        strings=[line for each in functions for line in _string_case(each)],
    )


def unversioned_names(functions: Iterable[Function]) -> list[str]:
    """`f` for each `fR0600`. The API's header may make such a name a macro for one of its versions."""
    names = {function.name for function in functions}
    return sorted({found[1] for name in names if (found := re.fullmatch(_VERSIONED, name))} - names)


def _value_type(ctype: CType) -> str | None:
    """The type of the `__val` member that follows a pointer. A handle, being a typedef, has none."""
    pointee = ctype.pointee
    if pointee is None or not pointee.size or pointee.kind is Kind.ARRAY or not ctype.spelling.endswith("*"):
        return None
    spelling = parts.portable(ctype.spelling)[:-1]
    unqualified = re.sub(r"\s*\bconst$" if "*" in spelling else r"\bconst\s", "", spelling)
    # A `const` that is hidden in a typedef would make the whole union impossible to assign.
    return None if pointee.const and unqualified == spelling else unqualified


def _is_buffer(ctype: CType) -> bool:
    return ctype.spelling == "char *"


def _members(function: Function) -> Iterator[str]:
    for parameter in parts.stored_parameters(function):
        yield parts.member(parts.stored_type(parameter.type), parameter.name)
        if value_type := _value_type(parameter.type):
            yield parts.member(value_type, f"{parameter.name}__val")


def _signature_comment(function: Function) -> str:
    """Tools read these comments, so the types are spelt as they always were."""
    pairs = []
    for parameter in function.parameters:
        spelling = re.sub(r"\b(?:struct|enum) ", "", parts.stored_type(parameter.type))
        pairs.append(("unsigned int" if spelling == "uint32_t" else spelling, parameter.name))
    return f"// {function.name}{pairs}"


def _cases(functions: Iterable[Function], action: _Action) -> Iterator[str]:
    for function in functions:
        statements = [
            f"      {statement}"
            for parameter in parts.stored_parameters(function)
            for statement in action(parameter, f"data->args.{function.name}.{parameter.name}")
        ]
        if statements:
            yield from [f"    case HIP_API_ID_{function.name}:", *statements, "      break;"]


def _capture(parameter: Parameter, code: str) -> Iterator[str]:
    if _is_buffer(parameter.type):
        yield f"{code} = ({code}) ? strdup({code}) : NULL;"
    elif _value_type(parameter.type):
        yield f"if ({code}) {code}__val = *({code});"


def _free_string(parameter: Parameter, code: str) -> Iterator[str]:
    if parts.is_copied(parameter.type):
        yield f"free((void*){code});"
        yield f"{code} = NULL;"


def _free_capture(parameter: Parameter, code: str) -> Iterator[str]:
    if _is_buffer(parameter.type):
        yield f"free({code});"
        yield f"{code} = NULL;"


def _string_case(function: Function) -> Iterator[str]:
    yield f"    case HIP_API_ID_{function.name}:"
    yield f"      oss << {string_literal(f'{function.name}(')};"
    for index, parameter in enumerate(parts.stored_parameters(function)):
        code = f"data->args.{function.name}.{parameter.name}"
        label = f"{', ' if index else ''}{parameter.name}="
        if parts.is_copied(parameter.type) or _is_buffer(parameter.type):
            yield f'      oss << {string_literal(label)} << ({code} ? {code} : "NULL");'
        elif _value_type(parameter.type):
            yield f"      if ({code} == NULL) oss << {string_literal(f'{label}NULL')};"
            yield f"      else {{ oss << {string_literal(label)}; {_PRINT}(oss, {code}__val); }}"
        else:
            yield f"      oss << {string_literal(label)}; {_PRINT}(oss, {code});"
    yield '      oss << ")";'
    yield "      break;"
