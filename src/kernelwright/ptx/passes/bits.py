"""Masks and shifts, as the additions and divisions that compilers write with them."""

from __future__ import annotations

from kernelwright.ptx.passes.division import floor_divide
from kernelwright.ptx.passes.ranges import BINARY, exact
from kernelwright.ptx.ssa.builder import Builder
from kernelwright.ptx.ssa.values import (
    ZERO,
    Linear,
    Recipe,
    add,
    alignment,
    constant,
    linear,
    offset,
    scale,
    truncate,
)


def possible_bits(builder: Builder, value: Linear, bits: int) -> int:
    """A mask of the bits that may be set in a register that holds the value."""
    every = (1 << bits) - 1
    if not value.terms:
        return value.constant & every
    multiple = alignment(value.terms, 1 << bits)
    mask = _up_to(*builder.bounds(value), every) & -multiple | value.constant % multiple
    if len(value.terms) == 1 and not value.constant:
        return mask
    fields = _fields(builder, value, every)
    return mask & sum(fields) if fields else mask


def _up_to(low: int, high: int, every: int) -> int:
    return every if low < 0 else every & (1 << high.bit_length()) - 1


def _fields(builder: Builder, value: Linear, every: int) -> list[int]:
    """The possible bits of each term and of the constant, if no two of them share a bit."""
    fields, taken = [], value.constant & every
    for term in value.terms:
        known = builder.bounds(linear(((term,), 0)))
        field = _up_to(*known, every) & -alignment((term,), every + 1)
        if field & taken:
            return []
        fields.append(field)
        taken |= field
    return [*fields, value.constant & every]


def bitwise(builder: Builder, left: Linear, right: Linear, name: str, bits: int) -> Linear:
    """`and`, `or` or `xor` on registers."""
    every = (1 << bits) - 1
    if not left.terms:
        left, right = right, left
    if not right.terms:
        mask = right.constant & every
        if name == "xor" and mask == every:
            return add(constant(-1), left, -1)
        common = _masked(builder, left, mask, bits)
        if common is not None:
            # x | m and x ^ m are x + m, less the bits that both have once or twice.
            times = {"or": -1, "xor": -2}.get(name)
            return add(offset(left, mask), common, times) if times else common
        if name == "and":
            return _masked_at_run_time(builder, left, mask, bits)
    first, second = possible_bits(builder, left, bits), possible_bits(builder, right, bits)
    # Fields of loaded data are left as they are, since ptxas packs them better than it adds them.
    if not first & second and sum(atom.is_data for atom, _ in left.terms + right.terms) < 2:
        return ZERO if name == "and" else add(left, right)
    return _computed(builder, left, right, name, first & second if name == "and" else first | second, bits)


def _masked(builder: Builder, value: Linear, mask: int, bits: int) -> Linear | None:
    """`value & mask`, if it is linear."""
    possible = possible_bits(builder, value, bits)
    if not value.terms or not possible & mask:
        return constant(value.constant & mask & possible)
    if not possible & ~mask:
        return value
    # Only the bits up to the mask's highest matter, and they may be those of a small number.
    width = mask.bit_length()
    value = truncate(value, width)
    multiple = alignment(value.terms, 1 << width)
    if mask < multiple:
        return constant(value.constant & mask)
    low, high = builder.bounds(value)
    first = mask & -mask
    if low >> width == high >> width and mask + first == 1 << width:
        inside = offset(value, -(low >> width << width))
        if first <= multiple:
            return offset(inside, -(value.constant % first))
        if low // first == high // first:
            return constant(low & mask)
    fields = _fields(builder, value, (1 << bits) - 1)
    if fields and all(field & mask in (0, field) for field in fields[:-1]):
        kept = [term for term, field in zip(value.terms, fields, strict=False) if field & mask]
        return Linear(tuple(kept), value.constant & mask)
    return None


def _masked_at_run_time(builder: Builder, value: Linear, mask: int, bits: int) -> Linear:
    residue = value.constant % alignment(value.terms, 1 << bits)
    value = offset(value, -residue)
    possible = possible_bits(builder, value, bits) & mask
    return offset(_computed(builder, value, constant(mask), "and", possible, bits), residue & mask)


def _computed(builder: Builder, left: Linear, right: Linear, name: str, possible: int, bits: int) -> Linear:
    if not possible:
        return ZERO
    width = 32 if bits == 64 and not possible >> 32 else bits
    known = None if possible >> bits - 1 else (0, possible)
    template = f"{name}.b{width}" + BINARY
    atom = builder.compute(template, (left, right), (width, width), width, known)
    if atom.recipe is None:  # One made earlier is also used where our facts do not hold.
        atom.multiple = possible & -possible
        atom.recipe = Recipe(bitwise, (left, right), (name, bits))
    return atom.value


def shift_left(builder: Builder, value: Linear, amount: Linear, bits: int) -> Linear:
    if not amount.terms:
        return scale(value, 1 << min(amount.constant % (1 << 32), bits))
    atom = builder.compute(f"shl.b{bits}" + BINARY, (value, amount), (bits, 32), bits)
    atom.recipe = Recipe(shift_left, (value, amount), (bits,))
    return atom.value


def shift_right(builder: Builder, value: Linear, amount: Linear, bits: int, signed: bool) -> Linear:
    value = exact(builder, value, bits, signed)
    if not amount.terms:
        count = min(amount.constant % (1 << 32), bits - signed)
        return floor_divide(builder, value, 1 << count, bits, signed)
    low, high = builder.bounds(value)
    template = f"shr.{'s' if signed else 'u'}{bits}" + BINARY
    known = min(low, 0), max(high, 0)
    atom = builder.compute(template, (value, amount), (bits, 32), bits, known)
    atom.recipe = Recipe(shift_right, (value, amount), (bits, signed))
    return atom.value


def bit_field(builder: Builder, value: Linear, start: Linear, length: Linear, bits: int) -> Linear:
    """An unsigned `bfe` with constant bounds, of which the instruction reads the low bytes."""
    shifted = shift_right(builder, value, constant(start.constant & 255), bits, signed=False)
    return bitwise(builder, shifted, constant((1 << min(length.constant & 255, bits)) - 1), "and", bits)
