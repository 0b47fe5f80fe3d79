"""Each module here has a table of compilers by opcode. A compiler turns a `Form` into a `Step`."""

from collections.abc import Callable

from kernelwright.ptx.interpreter.form import FLOATS, Form
from kernelwright.ptx.interpreter.instructions import (
    accesses,
    atomics,
    barriers,
    bits,
    comparisons,
    control,
    conversions,
    floats,
    integers,
    matrices,
    warps,
)
from kernelwright.ptx.interpreter.machine import Frame
from kernelwright.ptx.interpreter.steps import Step
from kernelwright.ptx.interpreter.values import Reader, Unsupported
from kernelwright.ptx.syntax import Instruction

COMPILERS: dict[str, Callable[[Form], Step]] = {
    **floats.COMPILERS,
    **integers.COMPILERS,
    **accesses.COMPILERS,
    **atomics.COMPILERS,
    **barriers.COMPILERS,
    **bits.COMPILERS,
    **comparisons.COMPILERS,
    **control.COMPILERS,
    **conversions.COMPILERS,
    **matrices.COMPILERS,
    **warps.COMPILERS,
}


def compile_instruction(frame: Frame, instruction: Instruction) -> tuple[Reader | None, Step]:
    """A reader of the guard, if there is one, and the step. Raises Unsupported."""
    form = Form(frame, instruction)
    guard = form.reader(instruction.guard, "pred") if instruction.guard else None
    try:
        step = _compile(form)
    except Unsupported as reason:
        if guard is None:
            raise
        step = _refusal(reason)
    return guard, step


def _compile(form: Form) -> Step:
    if form.opcode not in COMPILERS:
        raise Unsupported("it does not have this instruction")
    if form.opcode in floats.COMPILERS and any(type in FLOATS for type in form.modifiers):
        step: Step = floats.COMPILERS[form.opcode](form)
    else:
        step = COMPILERS[form.opcode](form)
    if form.modifiers:
        raise Unsupported(f"it does not have the modifier `.{form.modifiers[0]}` here")
    return step


def _refusal(reason: Unsupported) -> Step:
    """A guarded instruction is an error only if some thread passes its guard."""

    def refuse(threads: object) -> None:
        raise reason

    return refuse
