"""Uses the range of a value to drop extensions, decide comparisons and narrow what remains."""

from __future__ import annotations

from kernelwright.ptx.passes.addresses import Choice, whole_alignment
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.facts import Range, assume, assume_not, bears_on, decide, decide_test, plain_bounds
from kernelwright.ptx.ssa.values import (
    ONE,
    ZERO,
    Linear,
    Recipe,
    Test,
    add,
    alignment,
    constant,
    factor_out,
    fits,
    negation,
    offset,
    origin_of,
    truncate,
    type_range,
)

NAME = "ranges"
BINARY = " {0}, {1}, {2}"


def exact(builder: Builder, value: Linear, bits: int, signed: bool) -> Linear:
    """The number that a register of this type holds when it has the low bits of `value`."""
    least, most = type_range(bits, signed)
    value = truncate(value, bits)
    if not value.terms:
        return constant((value.constant - least) % (1 << bits) + least)
    low, high = plain_bounds(value.terms, builder.block.facts)
    if builder.guessing or (least <= low + value.constant and high + value.constant <= most):
        return value
    low, high = builder.bounds(value)
    turns = (low - least) >> bits
    if turns == (high - least) >> bits:
        return offset(value, -(turns << bits))
    # It may wrap. Adding to a multiple of four less than four never does, so that part stays out.
    multiple = alignment(value.terms, 1 << bits - 1)
    residue = value.constant % multiple
    wrapping = offset(value, -residue)
    known = least, most - multiple + 1
    if bits == 8:
        kind = "s" if signed else "u"
        atom = builder.compute(f"cvt.{kind}32.{kind}8 {{0}}, {{1}}", (wrapping,), (32,), 32, known)
    else:
        atom = builder.compute("", (wrapping,), (bits,), bits, known)
    if atom.recipe is None:
        atom.recipe = Recipe(exact, (wrapping,), (bits, signed))
        atom.multiple = multiple
        atom.origin = origin_of(wrapping) if bits == 64 else atom.origin
    return offset(atom.value, residue)


def narrowest(known: Range) -> tuple[int, str]:
    """The width and the PTX type in which to work on a range."""
    bits = 32 if fits(*known, 32) else 64
    return bits, f"{'s' if known[0] < 0 else 'u'}{bits}"


def less(builder: Builder, left: Linear, right: Linear, bits: int, signed: bool) -> Linear:
    """The predicate `left < right` on registers."""
    left, right = exact(builder, left, bits, signed), exact(builder, right, bits, signed)
    difference = add(left, right, -1)
    if not difference.terms:
        return ONE if difference.constant < 0 else ZERO
    # In lowest terms, `4 * i + 1 < 400` and `4 * i + 3 < 400` are one predicate.
    factor, terms = factor_out(difference.terms)
    holds_below = factor > 0
    bound = -(difference.constant // factor) if holds_below else difference.constant // -factor + 1
    bound += -bound % alignment(terms, 1 << bits)
    test = Test(terms, bound, equality=False)
    known = decide_test(test, builder.block.facts)
    if known is not None:
        return ONE if known == holds_below else ZERO
    found = builder.recall(test)
    if not found:
        relation = "lt" if holds_below else "ge"
        if not (left.terms and right.terms):
            low, high = builder.bounds(Linear(terms, 0))
            if fits(low, high, bits):
                relation, left, right, signed = "lt", Linear(terms, 0), constant(bound), low < 0
        # The operands are exact, and for another index they may be outside this type.
        width, kind, options = bits, f"{'s' if signed else 'u'}{bits}", (64, True)
        if bits == 64:
            ends = (*builder.bounds(left), *builder.bounds(right))
            if fits(min(ends), max(ends), 32):
                width, kind = narrowest((min(ends), max(ends)))
            if max(ends) >> 62 > 0:
                options = bits, signed
        atom = builder.compute(f"setp.{relation}.{kind}" + BINARY, (left, right), (width, width), 1)
        atom.test = test
        atom.recipe = Recipe(less if relation == "lt" else at_least, (left, right), options)
        builder.remember(test, found := (atom,))
    return found[0].value if holds_below else negation(found[0].value)


def at_least(builder: Builder, left: Linear, right: Linear, bits: int, signed: bool) -> Linear:
    return negation(less(builder, left, right, bits, signed))


def equal(builder: Builder, left: Linear, right: Linear, bits: int) -> Linear:
    """The predicate `left == right` on registers."""
    difference = truncate(add(left, right, -1), bits)
    if not difference.terms:
        return ZERO if difference.constant else ONE
    if difference.constant % alignment(difference.terms, 1 << bits):
        return ZERO
    low, high = builder.bounds(difference)
    if not builder.guessing and max(-low, high) >> bits:
        left, right = exact(builder, left, bits, True), exact(builder, right, bits, True)
        difference = add(left, right, -1)
        if not difference.terms:
            return ZERO if difference.constant else ONE
        low, high = builder.bounds(difference)
    factor, terms = factor_out(difference.terms)
    test = Test(terms, -difference.constant // factor, equality=True)
    known = False if difference.constant % factor else decide_test(test, builder.block.facts)
    if known is not None:
        return ONE if known else ZERO
    found = builder.recall(test)
    if not found:
        width = bits if max(-low, high) >> 32 else min(bits, 32)
        if not (left.terms and right.terms):
            left, right = Linear(terms, 0), constant(test.bound)
        atom = builder.compute(f"setp.eq.s{width}" + BINARY, (left, right), (width, width), 1)
        atom.test = test
        atom.recipe = Recipe(equal, (left, right), (bits,))
        builder.remember(test, found := (atom,))
    return found[0].value


def both(builder: Builder, left: Linear, right: Linear) -> Linear:
    facts = builder.block.facts
    for one, other in ((left, right), (right, left)):
        known = decide(one, facts)
        if known is not None:
            return other if known else ZERO
    if left.terms[0][0] is right.terms[0][0]:
        return left if left == right else ZERO
    atom = builder.compute("and.pred" + BINARY, (left, right), (1, 1), 1)
    atom.conjuncts = (left, right)
    atom.recipe = Recipe(both, (left, right))
    return atom.value


def either(builder: Builder, left: Linear, right: Linear) -> Linear:
    return negation(both(builder, negation(left), negation(right)))


def differ(builder: Builder, left: Linear, right: Linear) -> Linear:
    for one, other in ((left, right), (right, left)):
        if not one.terms:
            return negation(other) if one.constant else other
    return builder.compute("xor.pred" + BINARY, (left, right), (1, 1), 1).value


def select(builder: Builder, chosen: Linear, other: Linear, predicate: Linear, bits: int) -> Linear:
    facts = builder.block.facts
    known = decide(predicate, facts)
    if known is not None or chosen == other:
        return chosen if known else other
    if bits == 1:
        unless = both(builder, negation(predicate), other)
        return either(builder, both(builder, predicate, chosen), unless)
    if predicate.constant:
        chosen, other, predicate = other, chosen, negation(predicate)
    sides = [
        assume(facts, predicate) if bears_on(predicate, chosen) else facts,
        assume_not(facts, predicate) if bears_on(predicate, other) else facts,
    ]
    choice = Choice([chosen, other], sides, bits)
    template = f"selp.b{bits} {{0}}, {{1}}, {{2}}, {{3}}"
    inputs = (*choice.parts, predicate)
    atom = builder.compute(template, inputs, (bits, bits, 1), bits, choice.known)
    atom.recipe = Recipe(select, inputs, (bits,))
    return choice.value(atom)


def extreme(builder: Builder, left: Linear, right: Linear, name: str, bits: int, signed: bool) -> Linear:
    """The `min` or `max` of two registers."""
    left, right = exact(builder, left, bits, signed), exact(builder, right, bits, signed)
    low, high = builder.bounds(add(left, right, -1))
    if high <= 0 or low >= 0:
        return left if (high <= 0) == (name == "min") else right
    pick = min if name == "min" else max
    first, second = builder.bounds(left), builder.bounds(right)
    known = pick(first[0], second[0]), pick(first[1], second[1])
    template = f"{name}.{'s' if signed else 'u'}{bits}" + BINARY
    atom = builder.compute(template, (left, right), (bits, bits), bits, known)
    atom.multiple = whole_alignment(left, whole_alignment(right, 1 << bits - 1))
    atom.recipe = Recipe(extreme, (left, right), (name, bits, signed))
    return atom.value


def magnitude(builder: Builder, value: Linear, bits: int) -> Linear:
    value = exact(builder, value, bits, signed=True)
    low, high = builder.bounds(value)
    if low >= 0 or high <= 0:
        return value if low >= 0 else add(ZERO, value, -1)
    atom = builder.compute(f"abs.s{bits} {{0}}, {{1}}", (value,), (bits,), bits, (0, max(-low, high)))
    atom.recipe = Recipe(magnitude, (value,), (bits,))
    return atom.value
