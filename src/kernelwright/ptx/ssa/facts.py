"""What is known on one path through a kernel, and the range of a value given that."""

from __future__ import annotations

from kernelwright.ptx.ssa.values import (
    Atom,
    Linear,
    Terms,
    Test,
    add_terms,
    alignment,
    factor_out,
    linear,
    negation,
)

Range = tuple[int, int]  # Both ends are included.

# Forgetting is always safe, and keeps a long chain of branches from taking quadratic time.
MOST_SUMS = 12
MOST_ATOMS = 256


class Facts:
    """Narrower ranges for some atoms and sums. The two dictionaries are never changed once shared."""

    __slots__ = ("atoms", "proved", "sums")

    def __init__(self, atoms: dict[Atom, Range], sums: dict[Terms, Range]) -> None:
        self.atoms = atoms
        self.sums = sums
        self.proved: dict[Terms, Range] = {}  # What `bounds` has worked out from them.


def no_facts() -> Facts:
    return Facts({}, {})


def plain_bounds(terms: Terms, facts: Facts) -> Range:
    """The range of a sum, taking each atom on its own."""
    low = high = 0
    narrowed = facts.atoms
    for atom, coefficient in terms:
        least, most = narrowed.get(atom) or (atom.low, atom.high)
        if coefficient < 0:
            least, most = most, least
        low += least * coefficient
        high += most * coefficient
    return low, high


def bounds(value: Linear, facts: Facts) -> Range:
    """The narrowest range that we can prove."""
    terms, number = value
    if len(terms) == 1 and not terms[0][0].is_in_sum:  # The commonest case by far.
        atom, coefficient = terms[0]
        low, high = facts.atoms.get(atom) or (atom.low, atom.high)
        low, high = low * coefficient + number, high * coefficient + number
        return (low, high) if coefficient > 0 else (high, low)
    if terms not in facts.proved:
        facts.proved[terms] = _bounds_through_quotients(terms, facts)
    low, high = facts.proved[terms]
    return low + number, high + number


def _bounds_through_quotients(terms: Terms, facts: Facts) -> Range:
    low, high = _sum_bounds(terms, facts)
    # `x - 48 * (x / 48)` has a narrow range though its terms do not. Put `(x - remainder) / 48`
    # for each quotient, latest first, and keep the best range met on the way.
    denominator, slack_low, slack_high = 1, 0, 0
    for _ in range(8):
        if len(terms) < 2:
            break
        for atom, coefficient in reversed(terms):  # noqa: B007
            if atom.quotient:
                break
        if not atom.quotient:
            break
        dividend, divisor = atom.quotient
        others = tuple([(other, factor * divisor) for other, factor in terms if other is not atom])
        terms = add_terms(others, dividend.terms, coefficient)
        ends = (coefficient * dividend.constant, coefficient * (dividend.constant - divisor + 1))
        slack_low = slack_low * divisor + min(ends)
        slack_high = slack_high * divisor + max(ends)
        denominator *= divisor
        least, most = _sum_bounds(terms, facts)
        low = max(low, -(-(least + slack_low) // denominator))
        high = min(high, (most + slack_high) // denominator)
    return low, high


def _sum_bounds(terms: Terms, facts: Facts) -> Range:
    low, high = plain_bounds(terms, facts)
    if not terms or not facts.sums:
        return low, high
    taken_low = taken_high = 0
    wanted = dict(terms)
    for known, (least, most) in reversed(facts.sums.items()):
        # Take away as many times the known sum as removes the first atom that both have.
        for atom, coefficient in known:  # noqa: B007
            if atom in wanted:
                break
        if atom not in wanted or wanted[atom] % coefficient:
            continue
        factor = wanted[atom] // coefficient
        rest = add_terms(terms, known, -factor)
        least, most = (least * factor, most * factor) if factor > 0 else (most * factor, least * factor)
        rest_low, rest_high = plain_bounds(rest, facts)
        low = max(low, taken_low + least + rest_low)
        high = min(high, taken_high + most + rest_high)
        if len(rest) == len(terms) - len(known):
            terms, taken_low, taken_high = rest, taken_low + least, taken_high + most
            wanted = dict(terms)
    return low, high


def limit(facts: Facts, value: Linear, most: int) -> Facts:
    """The facts, and that `value <= most`."""
    if not value.terms:
        return facts
    factor, terms = factor_out(value.terms)
    low, high = bounds(linear((terms, 0)), facts)
    if factor > 0:
        high = min(high, (most - value.constant) // factor)
    else:
        low = max(low, -((most - value.constant) // -factor))
    return _with_range(facts, terms, low, high)


def assume(facts: Facts, predicate: Linear) -> Facts:
    """The facts, and that a predicate holds."""
    if not predicate.terms:
        return facts
    atom, sign = predicate.terms[0]
    holds = sign > 0
    if atom.test:
        facts = _assume_test(facts, atom.test, holds)
    facts = _with_range(facts, atom.value.terms, int(holds), int(holds))
    if holds:
        for part in atom.conjuncts:
            facts = assume(facts, part)
    return facts


def assume_not(facts: Facts, predicate: Linear) -> Facts:
    return assume(facts, negation(predicate))


def bears_on(predicate: Linear, value: Linear) -> bool:
    """Whether knowing a predicate may narrow a value. It says nothing of atoms that came after it."""
    tested = predicate.terms[0][0].number
    return any(atom.number <= tested or atom.is_in_sum or atom.quotient for atom, _ in value.terms)


def _assume_test(facts: Facts, test: Test, holds: bool) -> Facts:
    terms, bound, equality = test
    if equality and holds:
        return _with_range(facts, terms, bound, bound)
    low, high = bounds(linear((terms, 0)), facts)
    if not equality and holds:
        return _with_range(facts, terms, low, min(high, bound - 1))
    if not equality:
        return _with_range(facts, terms, max(low, bound), high)
    if bound not in (low, high):
        return facts
    return _with_range(facts, terms, low + (low == bound), high - (high == bound))


def _with_range(facts: Facts, terms: Terms, low: int, high: int) -> Facts:
    multiple = alignment(terms, 1 << 64)
    low, high = low + -low % multiple, high - high % multiple
    if low > high:  # No thread takes this path.
        return facts
    if len(terms) == 1:
        atoms = facts.atoms | {terms[0][0]: (low, high)}
        if len(atoms) > MOST_ATOMS:
            del atoms[next(iter(atoms))]
        return Facts(atoms, facts.sums)
    for atom, _ in terms:
        atom.is_in_sum = True
    sums = facts.sums | {terms: (low, high)}
    if len(sums) > MOST_SUMS:
        del sums[next(iter(sums))]
    return Facts(facts.atoms, sums)


def meet(first: Facts, second: Facts) -> Facts:
    """What holds whichever of two paths was taken."""
    atoms = {}
    for atom, known in first.atoms.items():
        other = second.atoms.get(atom)
        if other and (hull := known if known is other else _hull(known, other)) != (atom.low, atom.high):
            atoms[atom] = hull
    sums = {
        terms: _hull(known, second.sums[terms]) for terms, known in first.sums.items() if terms in second.sums
    }
    return Facts(atoms, sums)


def _hull(first: Range, second: Range) -> Range:
    return min(first[0], second[0]), max(first[1], second[1])


def decide(predicate: Linear, facts: Facts) -> bool | None:
    """Whether a predicate holds on this path, if it is the same for all threads there."""
    if not predicate.terms:
        return bool(predicate.constant)
    atom, sign = predicate.terms[0]
    low, high = facts.atoms.get(atom, (0, 1))
    holds = bool(low) if low == high else None
    if holds is None and atom.test and (facts.atoms or facts.sums):
        holds = decide_test(atom.test, facts)
    return None if holds is None else holds == (sign > 0)


def decide_test(test: Test, facts: Facts) -> bool | None:
    low, high = bounds(linear((test.terms, -test.bound)), facts)
    if test.equality:
        return False if low > 0 or high < 0 else True if low == high else None
    return True if high < 0 else False if low >= 0 else None
