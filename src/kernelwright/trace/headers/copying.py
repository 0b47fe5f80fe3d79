"""Decides how a struct or class gets into the record of a call, where assignment would not compile."""

from kernelwright.trace.headers.plan import Plan
from kernelwright.trace.headers.surroundings import Surroundings
from kernelwright.trace.model import CType, Function, Kind

_ASSIGNABLE = "__is_trivially_destructible(T) && __is_assignable(T&, T&)"
_COPYABLE = "__is_trivially_copyable(T) && __is_trivially_constructible(T, T&)"


def with_copying(plan: Plan, api: Surroundings) -> Plan:
    """Its bytes are copied if that is a copy. If not, an argument's address is kept, and a result is lost."""
    values = [ctype for each in plan.functions for ctype in (each.result, *(p.type for p in each.parameters))]
    held = {*values, *(ctype.pointee for ctype in values if ctype.pointee)}
    records = [ctype for ctype in held if ctype.kind is Kind.RECORD and ctype.size]
    bytewise = {ctype.canonical for ctype in records if _has_constant_member(ctype)}
    bytewise |= {ctype.canonical for ctype in values if ctype.const}
    classes = sorted({(each.canonical, each.spelling) for each in records if _has_own_copying(each)})
    checks = [
        f"namespace kernelwright_{number}_{index} {{ using T = {spelling}; static_assert({trait}); }}"
        for number, (_, spelling) in enumerate(classes)
        for index, trait in enumerate((_ASSIGNABLE, _COPYABLE))
    ]
    failed = api.failing([check.replace("= const ", "= ") for check in checks])
    unassignable = {name: 2 * n + 1 in failed for n, (name, _) in enumerate(classes) if 2 * n in failed}
    uncopyable = frozenset(name for name, is_uncopyable in unassignable.items() if is_uncopyable)
    return plan._replace(
        functions=tuple(_by_address(function, uncopyable) for function in plan.functions),
        bytewise=frozenset(bytewise | unassignable.keys()) - uncopyable,
        uncopyable=uncopyable,
    )


def _parts(ctype: CType) -> list[CType]:
    if ctype.kind is Kind.ARRAY and ctype.pointee:
        return [ctype.pointee]
    return [field.type for field in ctype.fields]


def _has_constant_member(ctype: CType) -> bool:
    return any(part.const or part.reference or _has_constant_member(part) for part in _parts(ctype))


def _has_own_copying(ctype: CType) -> bool:
    return ctype.own_copying or any(map(_has_own_copying, _parts(ctype)))


def _by_address(function: Function, uncopyable: frozenset[str]) -> Function:
    """A parameter outlives the report of the call's exit, so it can be treated as a reference."""
    parameters = tuple(
        each._replace(type=_reference_to(each.type)) if each.type.canonical in uncopyable else each
        for each in function.parameters
    )
    result = function.result._replace(size=0) if function.result.canonical in uncopyable else function.result
    return function._replace(parameters=parameters, result=result)


def _reference_to(ctype: CType) -> CType:
    spelling, canonical = f"const {ctype.spelling} &", f"const {ctype.canonical} &"
    return CType(spelling, canonical, Kind.POINTER, 8, pointee=ctype, reference=True)
