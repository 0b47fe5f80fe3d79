"""Loads, stores and asynchronous copies. Memory is sequentially consistent, so fences do nothing."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kernelwright.ptx.interpreter.form import Form
from kernelwright.ptx.interpreter.memory import WINDOWS, Access
from kernelwright.ptx.interpreter.steps import Poll, Step
from kernelwright.ptx.interpreter.values import Action, Array, Threads, Unsupported, dtype_of
from kernelwright.ptx.syntax import SINK, TYPE_BITS, Address, Immediate, Operand, Register, Symbol

SCOPES = ("cta", "cluster", "gpu", "sys")
CACHE_HINTS = ("ca", "cg", "cs", "lu", "wb", "wt", "L1", "L2")

Located = Iterator[tuple[Threads, Access]]
Locator = Callable[[Threads], Located]

_SPACES = (*WINDOWS, "shared::cta", "param::entry", "param::func")
_ORDERS = ("volatile", "relaxed", "acquire", "release", "mmio", "cv")
_DATA_TYPES = tuple(type for type in TYPE_BITS if type != "pred")


def take_space(form: Form) -> str | None:
    space = form.take(*_SPACES)
    return space and space.partition("::")[0]


def operands_without_policy(form: Form, count: int) -> Sequence[Operand]:
    """Takes the cache hints, and the operand that one of them adds."""
    operands = form.operands(count + ("L2::cache_hint" in form.modifiers))[:count]
    form.drop(CACHE_HINTS)
    return operands


def locator(form: Form, operand: Operand, space: str | None, size: int) -> Locator:
    """A function that checks the access of some threads, and yields its part in each region."""
    if size > 32:
        raise Unsupported(f"it moves {size} bytes")
    if space == "param" and isinstance(operand, Address):
        # A device function's parameters, and those of the calls that it makes, are kept in local memory.
        region = form.frame.regions.get(operand.base.name) if isinstance(operand.base, Symbol) else None
        space = region.space if region else "local" if form.frame.depth else space
    address, memory = form.address(operand, space), form.machine.memory
    return lambda threads: memory.access(address(threads), size, space, threads)


def load_rows(located: Located, dtype: np.dtype[np.generic], is_constant: object = False) -> Array:
    """A row of elements for each thread."""
    parts = []
    for index, access in located:
        if is_constant:
            access.note_constant_read()
        parts.append((index, access.load().view(dtype).reshape(len(access.numbers), -1)))
    if len(parts) == 1:
        return parts[0][1]
    rows = np.empty((sum(len(values) for _, values in parts), parts[0][1].shape[1]), dtype)
    for index, values in parts:
        rows[index] = values
    return rows


def store_rows(located: Located, rows: Array) -> None:
    """A single row is stored by every thread."""
    for index, access in located:
        access.store(np.ascontiguousarray(rows if len(rows) == 1 else rows[index]).reshape(-1))


def _shape(form: Form) -> tuple[str, int]:
    """The type and the number of the elements."""
    type, vector = form.need(*_DATA_TYPES), form.take("v2", "v4", "v8")
    count = int(vector[1]) if vector else 1
    return ("b64", 2 * count) if type == "b128" else (type, count)


def _take_order(form: Form) -> bool:
    is_ordered = any(modifier in _ORDERS for modifier in form.modifiers)
    form.drop((*_ORDERS, *SCOPES, "weak"))
    return is_ordered


def _load(form: Form) -> Step:
    (type, count), space, is_ordered = _shape(form), take_space(form), _take_order(form)
    destination, source = operands_without_policy(form, 2)
    is_constant, dtype = space == "global" and form.take("nc"), dtype_of(type)
    writers = [form.writer(item, type) for item in form.elements(destination, count)]
    locate = locator(form, source, space, count * dtype.itemsize)
    # All threads read the same kernel parameter, so one of them does it for the rest.
    is_uniform = space == "param" and _names_kernel_parameter(form, source)
    numbers = form.machine.wave.numbers

    def run(threads: Threads) -> None:
        rows = load_rows(locate(numbers[threads][:1] if is_uniform else threads), dtype, is_constant)
        for write, column in zip(writers, rows.T, strict=True):
            write(threads, column)

    return Poll(run) if is_ordered else run


def _names_kernel_parameter(form: Form, address: Operand) -> bool:
    base = address.base if isinstance(address, Address) else None
    region = form.frame.regions.get(base.name) if isinstance(base, Symbol) else None
    return region is not None and region.space == "param"


def _store(form: Form) -> Action:
    (type, count), space = _shape(form), take_space(form)
    _take_order(form)
    destination, source = operands_without_policy(form, 2)
    items = form.elements(source, count)
    if SINK in items:
        raise Unsupported("it leaves out elements")
    readers = [form.reader(item, type) for item in items]
    locate = locator(form, destination, space, count * dtype_of(type).itemsize)

    def run(threads: Threads) -> None:
        columns = [read(threads) for read in readers]
        store_rows(locate(threads), np.stack(np.broadcast_arrays(*columns), 1) if count > 1 else columns[0])

    return run


def _copy(form: Form) -> Action:
    """`cp.async` is done at once, so waiting for it does nothing."""
    form.need("async")
    if form.take("commit_group", "wait_group", "wait_all"):
        return _nothing
    if "bulk" in form.modifiers or "mbarrier" in form.modifiers:
        raise Unsupported("it has neither bulk copies nor `mbarrier`")
    count = len(form.instruction.operands) - ("L2::cache_hint" in form.modifiers)
    destination, source, size, *amount = operands_without_policy(form, 4 if count == 4 else 3)
    if not isinstance(size, Immediate) or size.value not in (4, 8, 16):
        raise Unsupported("it copies 4, 8 or 16 bytes")
    target = locator(form, destination, form.need("shared", "shared::cta")[:6], size.value)
    origin, address = locator(form, source, form.need("global"), size.value), form.address(source, "global")
    is_switch = bool(amount) and isinstance(amount[0], Register) and amount[0].type == "pred"
    read_amount = form.reader(amount[0] if amount else size, "pred" if is_switch else "u32")
    machine, byte = form.machine, np.dtype(np.uint8)

    def run(threads: Threads) -> None:
        numbers = machine.wave.numbers[threads]
        amounts = ~read_amount(threads) * size.value if is_switch else read_amount(threads)
        amounts = np.broadcast_to(amounts, numbers.shape)
        rows = np.zeros((len(numbers), size.value), byte)
        if (is_whole := amounts >= size.value).any():
            rows[is_whole] = load_rows(origin(numbers[is_whole]), byte)
        # The rest is filled with zeros, and need not lie in a buffer.
        for offset in range(int(amounts[~is_whole].max(initial=0))):
            wanted = ~is_whole & (amounts > offset)
            addresses = address(numbers[wanted]) + np.uint64(offset)
            parts = machine.memory.access(addresses, 1, "global", numbers[wanted])
            rows[wanted, offset] = load_rows(parts, byte)[:, 0]
        store_rows(target(threads), rows)

    return run


def _nothing(threads: Threads) -> None:
    pass


def _hint(form: Form) -> Step:
    """What orders memory, tunes a cache or passes time, and changes no value."""
    form.modifiers.clear()
    return Poll(_nothing) if form.opcode == "nanosleep" else _nothing


def _create_policy(form: Form) -> Action:
    """A cache policy is opaque, and no access looks at it."""
    form.modifiers.clear()
    write = form.writer(form.operands(1, 2, 4)[0], "b64")
    return lambda threads: write(threads, np.zeros(1, np.uint64))


COMPILERS: dict[str, Callable[[Form], Step]] = {
    "ld": _load,
    "ldu": _load,
    "st": _store,
    "cp": _copy,
    "createpolicy": _create_policy,
    **dict.fromkeys(("membar", "fence", "prefetch", "prefetchu", "applypriority", "nanosleep"), _hint),
    **dict.fromkeys(("griddepcontrol", "pmevent", "setmaxnreg"), _hint),
}
