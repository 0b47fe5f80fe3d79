"""Keeps sums and products in linear form, so that two addresses can be subtracted."""

from __future__ import annotations

from collections.abc import Sequence

from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.facts import Facts, Range, bounds
from kernelwright.ptx.ssa.values import (
    MIXED,
    ZERO,
    Atom,
    Linear,
    Recipe,
    Terms,
    add,
    alignment,
    factor_out,
    fits,
    offset,
    origin_of,
    scale,
    truncate,
)

MOST_TERMS = 8


def settle(builder: Builder, value: Linear, bits: int) -> Linear:
    """A sum as a register should hold it.

    Sums are computed where they are used. That would keep every term of a running total alive to
    the end, so a sum of several loaded values, or a very long one, is computed here instead.
    """
    value = truncate(value, bits)
    terms = value.terms
    if len(terms) < 2:
        return value
    is_long = len(terms) > MOST_TERMS
    loose: Terms = ()
    for term in terms:
        if (is_long or term[0].is_data) and term[0].origin in (None, MIXED):
            loose += (term,)
    if len(loose) < 2:
        return value
    factor, reduced = factor_out(loose)
    rest = add(value, Linear(loose, 0), -1)
    return add(rest, _computed_here(builder, Linear(reduced, 0), bits), factor)


def _computed_here(builder: Builder, value: Linear, bits: int) -> Linear:
    known = builder.bounds(value)
    width = 32 if bits == 64 and fits(*known, 32) else bits
    atom = builder.compute("", (value,), (width,), width, known if fits(*known, width) else None)
    atom.multiple = alignment(value.terms, 1 << width - 1)
    atom.recipe = Recipe(settle, (value,), (bits,))
    return atom.value


def multiply(builder: Builder, left: Linear, right: Linear, bits: int) -> Linear:
    """A sum with the low `bits` bits of the product."""
    if not right.terms:
        return truncate(scale(left, right.constant), bits)
    if not left.terms:
        return truncate(scale(right, left.constant), bits)
    if _is_data(left) and _is_data(right):
        return _product(builder, left, right, bits)
    # Constants are multiplied out: `(i + 1) * pitch` must be seen to be `i * pitch + pitch`.
    left_factor, left_terms = factor_out(left.terms)
    right_factor, right_terms = factor_out(right.terms)
    product = _product(builder, Linear(left_terms, 0), Linear(right_terms, 0), bits)
    total = add(scale(right, left.constant), Linear(left.terms, 0), right.constant)
    return settle(builder, add(total, product, left_factor * right_factor), bits)


def _is_data(value: Linear) -> bool:
    return any(atom.is_data for atom, _ in value.terms)


def _product(builder: Builder, left: Linear, right: Linear, bits: int) -> Linear:
    if left.terms[0][0].number > right.terms[0][0].number:
        left, right = right, left
    first, second = builder.bounds(left), builder.bounds(right)
    corners = [one * other for one in first for other in second]
    known = min(corners), max(corners)
    both = min(first[0], second[0]), max(first[1], second[1])
    width = operand_width = 32 if bits == 64 and fits(*known, 32) else bits
    opcode = f"mul.lo.s{width}"
    if width == 64 and fits(*both, 32):
        opcode, operand_width = f"mul.wide.{'s' if both[0] < 0 else 'u'}32", 32
    atom = builder.compute(
        opcode + " {0}, {1}, {2}",
        (left, right),
        (operand_width, operand_width),
        width,
        known if fits(*known, width) else None,
    )
    most = 1 << width - 1
    atom.multiple = min(most, whole_alignment(left, most) * whole_alignment(right, most))
    atom.recipe = Recipe(multiply, (left, right), (bits,))
    return atom.value


def whole_alignment(value: Linear, most: int) -> int:
    bits = alignment(value.terms, most) | value.constant
    return bits & -bits


class Choice:
    """One of several values, as the part that all have in common and an atom for the rest."""

    def __init__(self, values: Sequence[Linear], facts: list[Facts], bits: int) -> None:
        self.bits = bits
        self.multiple = 1
        self.known: Range | None = None
        self.common = ZERO
        self.parts = values
        if bits == 1:
            return
        first = values[0]
        shared: Terms = ()
        for term in first.terms:
            if term[0].origin is not None and all(term in other.terms for other in values):
                shared += (term,)
        for_all = 1 << bits - 1
        for value in values:
            for_all = whole_alignment(offset(value, -first.constant), for_all)
        self.multiple = for_all
        # A choice between constants is most often one between floating-point numbers.
        residue = first.constant % for_all if any(value.terms for value in values) else 0
        if not residue:
            self.multiple = whole_alignment(first, for_all)
        if shared or residue:
            self.common = Linear(shared, residue)
            self.parts = [add(value, self.common, -1) for value in values]
        lows, highs = zip(*map(bounds, self.parts, facts), strict=True)
        known = min(lows), max(highs)
        self.known = known if fits(*known, bits) else None

    def value(self, atom: Atom) -> Linear:
        """The chosen value, given the atom that holds the chosen part."""
        origins = set(map(origin_of, self.parts))
        atom.origin = origins.pop() if len(origins) == 1 else MIXED
        atom.multiple = self.multiple
        atom.high -= atom.high % self.multiple
        return add(self.common, atom.value)
