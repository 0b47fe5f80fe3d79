"""Comparison and selection."""

from collections.abc import Callable

import numpy as np

from kernelwright.ptx.interpreter.form import BITS, FLOATS, INTEGERS, Form
from kernelwright.ptx.interpreter.instructions.bits import LOGIC
from kernelwright.ptx.interpreter.instructions.floats import decoder, element_of, lanes_of, packed
from kernelwright.ptx.interpreter.rounding import encode
from kernelwright.ptx.interpreter.values import Action, Array, Threads, choose, unsigned
from kernelwright.ptx.syntax import TYPE_BITS, Pair

_Test = Callable[[Array, Array], Array]

_ORDERS: dict[str, _Test] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_UNSIGNED_ORDERS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_VALUES = (*BITS, *INTEGERS, *FLOATS)


def _integer_test(form: Form) -> Callable[[Array, Array], list[Array]]:
    name = form.need(*_ORDERS, *_UNSIGNED_ORDERS)
    order = _ORDERS[_UNSIGNED_ORDERS.get(name, name)]
    if name in _UNSIGNED_ORDERS:
        return lambda a, b: [order(unsigned(a), unsigned(b))]
    return lambda a, b: [order(a, b)]


def _float_test(form: Form, type: str) -> Callable[[Array, Array], list[Array]]:
    name = form.need(*_ORDERS, *(f"{order}u" for order in _ORDERS), "num", "nan")
    read, if_unordered = decoder(element_of(type), form.take("ftz")), name == "nan" or name.endswith("u")

    def test(first: Array, second: Array) -> Array:
        a, b = read(first), read(second)
        holds = _ORDERS[name[:2]](a, b) if name[:2] in _ORDERS else name == "num"
        return np.where(np.isnan(a) | np.isnan(b), if_unordered, holds)

    return lambda a, b: list(map(test, lanes_of(a, type), lanes_of(b, type)))


def _outcomes(form: Form, type: str, with_complement: bool) -> Callable[[Threads], list[Array]]:
    """The result for each number of the type, combined with the last operand if there is one."""
    test = _float_test(form, type) if type in FLOATS else _integer_test(form)
    logic = form.take(*LOGIC)
    _, first, second, *third = form.operands(4 if logic else 3)
    a, b = form.reader(first, type), form.reader(second, type)
    others = [form.reader(operand, "pred") for operand in third]

    def outcomes(threads: Threads) -> list[Array]:
        results = test(a(threads), b(threads))
        if with_complement and len(results) == 1:
            results.append(~results[0])
        return [LOGIC[logic](result, others[0](threads)) for result in results] if logic else results

    return outcomes


def _set_predicate(form: Form) -> Action:
    destination = form.operands(3, 4)[0]
    outcomes = _outcomes(form, form.need(*_VALUES), isinstance(destination, Pair))
    writers = form.pair_writers(destination, "pred")

    def run(threads: Threads) -> None:
        for write, result in zip(writers, outcomes(threads), strict=False):
            write(threads, result)

    return run


def _set(form: Form) -> Action:
    result, source = form.need(*_VALUES), form.need(*_VALUES)
    outcomes, write = _outcomes(form, source, False), form.writer(form.operands(3, 4)[0], result)
    if result in FLOATS:
        true = encode(np.ones(1), element_of(result))
    else:
        true = ~np.zeros(1, f"u{2 if source.endswith('x2') else TYPE_BITS[result] // 8}")
    return lambda threads: write(threads, packed([true * holds for holds in outcomes(threads)]))


def _select(form: Form) -> Action:
    type = form.need(*_VALUES)
    return form.compute(lambda a, b, chooses_a: choose(chooses_a, a, b), type, type, type, "pred")


def _select_by_sign(form: Form) -> Action:
    type, tested = form.need(*_VALUES), form.need("s32", "f32")
    read: Callable[[Array], Array] = decoder(tested, form.take("ftz")) if tested == "f32" else np.asarray
    return form.compute(lambda a, b, c: choose(read(c) >= 0, a, b), type, type, type, tested)


COMPILERS: dict[str, Callable[[Form], Action]] = {
    "setp": _set_predicate,
    "set": _set,
    "selp": _select,
    "slct": _select_by_sign,
}
