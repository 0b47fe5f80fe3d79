"""Covering arrays that are known from combinatorial design theory."""

from collections.abc import Iterator
from itertools import combinations, count, islice, product
from math import comb
from random import Random

Array = list[list[int]]

_STARTER_STEPS = 60_000
_LARGEST_FIELD = 128


def constructions(values: int, parameters: int, strength: int, fewer_than: int) -> Iterator[Array]:
    """Arrays with at least so many parameters and values, each with fewer rows than the one before."""
    if values == 2 == strength:
        yield _binary(parameters)
        return
    for order in range(max(values, 2), _LARGEST_FIELD):
        if order**strength >= fewer_than:
            break
        if (field := _Field.of(order)) is None:
            continue
        if parameters <= order + 1 and strength <= order:
            built = _polynomials(field, strength)
        elif strength == 2 and parameters <= order * (order + 2) and 2 * order**2 - order < fewer_than:
            built = _product(field, parameters)
        else:
            continue
        fewer_than = len(built)
        yield built
    if strength == 2 and values + 2 <= parameters and parameters * (values - 1) + 1 < fewer_than:
        yield from _cyclic(values, parameters)


def _binary(parameters: int) -> Array:
    """Kleitman and Spencer's, which is optimal: distinct columns of equal weight below a row of zeros."""
    rows = next(rows for rows in count(4) if comb(rows - 1, (rows + 1) // 2) >= parameters)
    columns = list(islice(combinations(range(1, rows), (rows + 1) // 2), parameters))
    return [[int(row in column) for column in columns] for row in range(rows)]


class _Field:
    """Arithmetic in the finite field with `order` elements, as tables."""

    def __init__(self, order: int, add: Array, powers: list[int]) -> None:
        self.order = order
        self.add = add
        self.multiply = [[0] * order for _ in range(order)]
        for (i, left), (j, right) in product(enumerate(powers), repeat=2):
            self.multiply[left][right] = powers[(i + j) % (order - 1)]

    @classmethod
    def of(cls, order: int) -> "_Field | None":
        """An element's digits to the base `prime` are the coefficients of a polynomial."""
        prime = next(divisor for divisor in count(2) if order % divisor == 0)
        weights = [prime**power for power in range(order.bit_length()) if prime**power < order]
        if weights[-1] * prime != order:
            return None
        add = [
            [sum((a // w + b // w) % prime * w for w in weights) for b in range(order)] for a in range(order)
        ]
        # Try each value for the overflow of a multiplication by x, until x generates the whole field.
        for overflow in range(1, order):
            powers = [1]
            while len(powers) < order:
                carry, following = divmod(powers[-1] * prime, order)
                for _ in range(carry):
                    following = add[following][overflow]
                powers.append(following)
            if powers.pop() == 1 and len(set(powers)) == order - 1:
                return cls(order, add, powers)
        return None


def _polynomials(field: _Field, strength: int) -> Array:
    """Bush's orthogonal array: a row is a polynomial's value at every point, and its first coefficient."""
    rows = []
    for coefficients in product(range(field.order), repeat=strength):
        values = [0] * field.order
        for coefficient in coefficients:
            values = [field.add[field.multiply[value][x]][coefficient] for x, value in enumerate(values)]
        rows.append([*values, coefficients[0]])
    return rows


def _product(field: _Field, parameters: int) -> Array:
    """Two orthogonal arrays, one above the other. A parameter is a column of each, but not both last ones."""
    order, lines = field.order, _polynomials(field, 2)
    pairs = list(product(range(order + 1), repeat=2))[:parameters]
    # The constant lines are needed once. There, zeros supply the pairs that the lower half then lacks.
    upper = [[0 if number < order == j else line[i] for i, j in pairs] for number, line in enumerate(lines)]
    return upper + [[line[j] for _, j in pairs] for line in lines[order:]]


def _cyclic(values: int, parameters: int) -> Iterator[Array]:
    """All rotations of a starter, with all values but one shifted cyclically, and a constant row.

    The starter must show every difference of values at every distance; a seeded search looks for one.
    """
    cycle, random = values - 1, Random(0).random
    starter = [int(random() * cycle) for _ in range(parameters)]
    # Place 0 holds the fixed value. `seen[distance][difference]` counts the ordered pairs of other places.
    seen = [[0] * cycle for _ in range(parameters)]
    for first, second in product(range(1, parameters), repeat=2):
        seen[second - first][starter[second] - starter[first]] += first != second

    def move(place: int, value: int) -> int:
        old, change = starter[place], 0
        for other in range(1, parameters):
            if other != place:
                for distance, sign in ((other - place, 1), (place - other, -1)):
                    counts = seen[distance]
                    lost, gained = sign * (starter[other] - old), sign * (starter[other] - value)
                    counts[lost] -= 1
                    change += (counts[lost] == 0) - (counts[gained] == 0)
                    counts[gained] += 1
        starter[place] = value
        return change

    lacking = sum(counts.count(0) for counts in seen[1:])
    for _ in range(_STARTER_STEPS):
        if not lacking:
            rows = [[cycle, *((value + shift) % cycle for value in starter[1:])] for shift in range(cycle)]
            yield [
                [cycle] * parameters,
                *(row[turn:] + row[:turn] for row in rows for turn in range(parameters)),
            ]
            return
        place = 1 + int(random() * (parameters - 1))
        old = starter[place]
        change = move(place, int(random() * cycle))
        if change <= 0 or random() < 0.35**change:
            lacking += change
        else:
            move(place, old)
