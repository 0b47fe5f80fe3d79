"""Branches, calls and returns."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kernelwright.ptx.interpreter.form import Form
from kernelwright.ptx.interpreter.machine import Frame
from kernelwright.ptx.interpreter.steps import Call, Jump, Leave, Step
from kernelwright.ptx.interpreter.values import Action, Array, Fault, Threads, Unsupported, dtype_of
from kernelwright.ptx.syntax import Group, Operand, Symbol, Variable

_ASSERTION_HANDLERS = ("__assertfail", "__assert_fail")


def _label(form: Form, name: str) -> int:
    if name not in form.frame.labels:
        raise Unsupported(f"the function has no label `{name}`")
    return form.frame.labels[name]


def _branch(form: Form) -> Jump:
    form.take("uni")
    target = _label(form, str(form.operands(1)[0]))
    return Jump(lambda numbers: ((target, numbers),))


def _by_value(values: Array, numbers: Array) -> Iterator[tuple[int, Array]]:
    values = np.broadcast_to(values, numbers.shape)
    for value in np.unique(values):
        yield int(value), numbers[values == value]


def _indexed_branch(form: Form) -> Jump:
    form.need("idx")
    form.take("uni")
    index, name = form.operands(2)
    if str(name) not in form.frame.tables:
        raise Unsupported(f"`{name}` is not a list of branch targets")
    labels = [_label(form, entry) for entry in form.frame.tables[str(name)].entries]
    read = form.reader(index, "u32")

    def targets(numbers: Array) -> Iterator[tuple[int, Array]]:
        for value, group in _by_value(read(numbers), numbers):
            if value >= len(labels):
                raise Fault("out-of-bounds", f"a branch to target {value} of {len(labels)}", group[0])
            yield labels[value], group

    return Jump(targets)


def _call(form: Form) -> Step:
    form.take("uni")
    operands = list(form.operands(1, 2, 3, 4))
    results = _take_group(operands)
    if not operands:
        raise Unsupported("it names no function")
    target, machine = operands.pop(0), form.machine
    arguments = _take_group(operands)
    if str(target) in _ASSERTION_HANDLERS:
        return _stop(form, "an assertion fails")
    read_address = form.reader(target, "u64")

    def enter(numbers: Array) -> Iterator[tuple[Frame, Array]]:
        for address, group in _by_value(read_address(numbers), numbers):
            name = machine.function_at(address)
            if name is None:
                raise Fault(
                    "invalid-access", f"a call of address {address:#x}, which is no function", group[0]
                )
            callee = Form(machine.frame(name, form.frame.depth + 1), form.instruction)
            for argument, parameter in _matched(arguments, callee.frame.function.parameters):
                _pass(form, argument, callee, parameter.operand(), parameter, group)
            yield callee.frame, group

    def leave(frame: Frame, numbers: Array) -> None:
        for result, declared in _matched(results, frame.function.results):
            _pass(Form(frame, form.instruction), declared.operand(), form, result, declared, numbers)

    return Call(enter, leave)


def _take_group(operands: list[Operand]) -> Sequence[Operand]:
    first = operands[0] if operands else None
    if not isinstance(first, Group):
        return ()
    del operands[0]
    return first.items


def _matched(given: Sequence[Operand], declared: Sequence[Variable]) -> Iterator[tuple[Operand, Variable]]:
    if len(given) != len(declared):
        raise Unsupported(f"it passes {len(given)} values where the function declares {len(declared)}")
    return zip(given, declared, strict=True)


def _parameter_rows(form: Form, operand: Operand, declared: Variable) -> Array | None:
    """Each thread's bytes of a `.param` variable; None for a register or a constant."""
    region = form.frame.regions.get(operand.name) if isinstance(operand, Symbol) else None
    if region is None or region.space != "local":
        return None
    if region.size != declared.size:
        raise Unsupported(f"`{operand}` has {region.size} bytes, but `{declared.name}` has {declared.size}")
    return form.machine.memory.contents(region)


def _pass(
    source: Form, value: Operand, target: Form, place: Operand, declared: Variable, numbers: Array
) -> None:
    """Copy an argument or a result from one frame to another."""
    origin, destination = _parameter_rows(source, value, declared), _parameter_rows(target, place, declared)
    if origin is not None and destination is not None:
        destination[numbers] = origin[numbers]
        return
    if declared.shape or declared.type == "b128":
        raise Unsupported(f"`{declared.name}` is too large to be passed in a register")
    if origin is None:
        items = source.elements(value, declared.lanes)
        rows = np.stack(
            np.broadcast_arrays(*[source.reader(item, declared.type)(numbers) for item in items]), 1
        )
    else:
        rows = np.ascontiguousarray(origin[numbers]).view(dtype_of(declared.type))
    if destination is None:
        for item, column in zip(target.elements(place, declared.lanes), rows.T, strict=True):
            target.writer(item, declared.type)(numbers, column)
    else:
        destination[numbers] = rows.view(np.uint8)


def _leave(form: Form) -> Leave:
    form.take("uni")
    return Leave(ends_thread=form.opcode == "exit")


def _stop(form: Form, reason: str = "the kernel stops itself") -> Action:
    def run(threads: Threads) -> None:
        raise Fault("kernel-trap", reason, form.machine.wave.numbers[threads][0])

    return run


COMPILERS: dict[str, Callable[[Form], Step]] = {
    "bra": _branch,
    "brx": _indexed_branch,
    "call": _call,
    "ret": _leave,
    "exit": _leave,
    "trap": _stop,
    "brkpt": _stop,
}
