"""`atom` and `red`. Threads that name one address take turns in the order of their numbers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kernelwright.ptx.interpreter import rounding
from kernelwright.ptx.interpreter.form import BITS, FLOATS, INTEGERS, Form
from kernelwright.ptx.interpreter.instructions import accesses
from kernelwright.ptx.interpreter.instructions.bits import LOGIC
from kernelwright.ptx.interpreter.instructions.floats import decoder, element_of, encoder, extreme, per_lane
from kernelwright.ptx.interpreter.memory import Access
from kernelwright.ptx.interpreter.steps import Poll, Step
from kernelwright.ptx.interpreter.values import Array, Fault, Threads, Unsupported, choose, dtype_of
from kernelwright.ptx.syntax import SINK, Address

_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "min": np.minimum, "max": np.maximum, **LOGIC}
_OTHERS: dict[str, Callable[..., Array]] = {
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: choose(old == expected, new, old),
    "inc": lambda old, bound: np.where(old >= bound, 0, old + 1),
    "dec": lambda old, bound: np.where((old == 0) | (old > bound), bound, old - 1),
}
_LONG_QUEUE = 16


class _Operation(NamedTuple):
    apply: Callable[..., Array]
    # The running results for one address, the old value first; None where that needs `apply`.
    scan: Callable[[Array], Array | None] = lambda values: None


def _float_operation(form: Form, name: str, type: str, flushes: bool) -> _Operation:
    format = element_of(type)
    read, finish = decoder(format, flushes), encoder(form, format, "rn", flushes)

    def apply(old: Array, new: Array) -> Array:
        if name == "add":
            return finish(rounding.add(read(old), read(new), format, "rn"))
        return finish(extreme(read(old), read(new), name == "min"))

    def scan(bits: Array) -> Array | None:
        if name != "add" or type not in ("f32", "f64"):
            return None
        values = bits.view(f"f{bits.itemsize}")
        sums = np.add.accumulate(values)
        both = np.abs(np.concatenate((values, sums)))
        is_plain = np.all((both >= np.finfo(values.dtype).smallest_normal) | (both == 0))
        return sums.view(bits.dtype) if is_plain else None

    return _Operation(per_lane(apply, type), scan)


def _operations(form: Form, name: str, type: str) -> dict[str, _Operation]:
    """By state space: only in global memory does an `f32` sum flush subnormal numbers."""
    if type in FLOATS:
        if name not in ("add", "min", "max"):
            raise Unsupported(f"`.{name}` takes integers")
        form.take("noftz")
        flushing = {"global": type == "f32", "shared": False}
        return {space: _float_operation(form, name, type, flushes) for space, flushes in flushing.items()}
    if name in _OTHERS:
        return dict.fromkeys(("global", "shared"), _Operation(_OTHERS[name]))
    ufunc = _UFUNCS[name]
    operation = _Operation(ufunc, lambda values: ufunc.accumulate(values, dtype=values.dtype))
    return dict.fromkeys(("global", "shared"), operation)


def _update(access: Access, operation: _Operation, operands: list[Array]) -> Array:
    """Apply each thread's operands in turn, and return what each found."""
    memory = access.storage.view(operands[0].dtype)
    order = np.argsort(access.cells, kind="stable")
    cells, starts, lengths = np.unique(access.cells[order], return_index=True, return_counts=True)
    found = np.empty(len(order), memory.dtype)
    for queue in np.flatnonzero(lengths > _LONG_QUEUE):
        members, cell = order[starts[queue] :][: lengths[queue]], cells[queue]
        results = operation.scan(np.concatenate((memory[cell : cell + 1], operands[0][members])))
        if results is not None:
            found[members], memory[cell], lengths[queue] = results[:-1], results[-1], 0
    for turn in range(lengths.max()):
        waits = lengths > turn
        cells, starts, lengths = cells[waits], starts[waits], lengths[waits]
        members = order[starts + turn]
        found[members] = old = memory[cells]
        memory[cells] = operation.apply(old, *[operand[members] for operand in operands])
    return found


def _atomic(form: Form) -> Step:
    name, type = form.need(*_UFUNCS, *_OTHERS), form.need(*BITS, *INTEGERS, *FLOATS)
    space, vector = accesses.take_space(form), form.take("v2", "v4", "v8")
    form.drop(("relaxed", "acquire", "release", "acq_rel", *accesses.SCOPES))
    returns, count = form.opcode == "atom", int(vector[1]) if vector else 1
    operands = accesses.operands_without_policy(form, 2 + returns + (name == "cas"))
    destination, address, *sources = operands if returns else (SINK, *operands)
    if not isinstance(address, Address):
        raise Unsupported(f"`{address}` is not an address in brackets")
    operations, size = _operations(form, name, type), dtype_of(type).itemsize
    results = [SINK] * count if destination == SINK else form.elements(destination, count)
    writers = [form.writer(result, type) for result in results]
    readers = [[form.reader(item, type) for item in form.elements(source, count)] for source in sources]
    locate, numbers = accesses.locator(form, address, space, size * count), form.machine.wave.numbers

    def run(threads: Threads) -> None:
        shape = numbers[threads].shape
        values = [[np.broadcast_to(read(threads), shape) for read in lanes] for lanes in readers]
        found = np.empty((count, *shape), dtype_of(type))
        for index, access in locate(threads):
            if access.region.space not in operations:
                message = f"an atomic access to `{access.region.name}`, which is `.{access.region.space}`"
                raise Fault("invalid-access", message, access.numbers[0])
            access.note_write()
            if type in FLOATS and name == "add" and access.region.space == "global":
                access.mark("summed")
            for lane in range(count):
                part = Access(
                    access.region,
                    access.storage,
                    access.cells * access.size + lane * size,
                    size,
                    access.numbers,
                )
                lane_operands = [lanes[lane][index] for lanes in values]
                found[lane][index] = _update(part, operations[access.region.space], lane_operands)
        for write, column in zip(writers, found, strict=True):
            write(threads, column)

    return Poll(run) if name in ("cas", "exch") else run


COMPILERS: dict[str, Callable[[Form], Step]] = {"atom": _atomic, "red": _atomic}
