"""Covering arrays: few rows that hold every combination of values of any few parameters.

Parameters are numbered, and so are their values. A set of parameters is a bit set.
"""

from collections.abc import Iterator, Sequence, Set
from itertools import combinations, product
from math import comb, prod

from kernelwright.matrix.constructions import constructions
from kernelwright.matrix.shrinking import shrink

FREE = -1  # Any value will do here.

MAX_ROWS = 2_000_000
MAX_COMBINATIONS = 30_000_000

Array = list[list[int]]


class TooManyCombinationsError(Exception):
    pass


def members(group: int) -> list[int]:
    return [place for place in range(group.bit_length()) if group >> place & 1]


def maximal(groups: set[int]) -> list[int]:
    """The sets that lie within no other."""
    kept: list[int] = []
    for group in sorted(groups, key=lambda each: (-each.bit_count(), each)):
        if not any(group & wider == group for wider in kept if wider.bit_count() > group.bit_count()):
            kept.append(group)
    return kept


def covering_array(levels: Sequence[int], factors: Set[int], strength: int) -> list[tuple[int, ...]]:
    """Rows, in order, with every combination of values of the parameters of any `strength` factors.

    A factor is the set of parameters on which one field depends.
    """
    groups = maximal(set(factors) - {0})
    used = sorted({place for group in groups for place in members(group)})
    if comb(len(groups), min(strength, len(groups))) > MAX_COMBINATIONS // 8:
        raise TooManyCombinationsError
    rows = _grow(levels, groups, strength)
    if len(used) > strength > 1 and all(group.bit_count() == 1 for group in groups):
        rows = _improved(rows, levels, used, strength)
    return sorted({tuple([0 if value < 0 else value for value in row]) for row in rows})


def _improved(rows: Array, levels: Sequence[int], used: list[int], strength: int) -> Array:
    """Where parameters are independent, algebra and local search often do better."""
    own = [levels[place] for place in used]
    fewest = prod(sorted(own)[-strength:])
    if len(rows) == fewest:
        return rows
    best = [[row[place] for place in used] for row in rows]
    for built in constructions(max(own), len(own), strength, fewer_than=len(best)):
        if len(built) < len(best):
            best = [
                [value if value < most else FREE for value, most in zip(row, own, strict=False)]
                for row in built
            ]
    # With two values each, the construction is optimal.
    if strength == 2 and max(own) > 2:
        best = shrink(best, own, fewest)
    widened = [[FREE] * len(levels) for _ in best]
    for row, values in zip(widened, best, strict=True):
        for place, value in zip(used, values, strict=True):
            row[place] = value
    return widened


def _grow(levels: Sequence[int], groups: list[int], strength: int) -> Array:
    """Start with the largest set that must be covered in full, and add one parameter at a time."""

    def size(group: int) -> int:
        return prod([levels[place] for place in members(group)])

    largest = sorted(groups, key=lambda group: -size(group))[: max(strength, 8)]
    done = max(_unions(largest, min(strength, len(largest))), key=size, default=0)
    if size(done) > MAX_ROWS:
        raise TooManyCombinationsError
    choices = [range(level) if done >> place & 1 else (FREE,) for place, level in enumerate(levels)]
    rows = list(map(list, product(*choices)))
    waiting = {place for group in groups for place in members(group & ~done)}
    combinations_left = MAX_COMBINATIONS
    for place in sorted(waiting, key=lambda each: (-levels[each], each)):
        done |= 1 << place
        partners = _partners(place, maximal({group & done for group in groups} - {0}), strength)
        combinations_left -= sum(max(size(group) * levels[place], len(rows)) for group in partners)
        if combinations_left < 0:
            raise TooManyCombinationsError
        _add_parameter(rows, levels, place, list(map(members, partners)))
    return rows


def _unions(groups: Sequence[int], count: int) -> Iterator[int]:
    for chosen in combinations(groups, count):
        union = 0
        for group in chosen:
            union |= group
        yield union


def _partners(place: int, groups: list[int], strength: int) -> list[int]:
    """The sets of other parameters whose combinations must each meet every value of this one."""
    bit = 1 << place
    partners = set()
    for own in groups:
        if own & bit:
            others = [group for group in groups if group != own]
            partners.update(
                [(own | union) & ~bit for union in _unions(others, min(strength - 1, len(others)))]
            )
    return maximal(partners) if len({group.bit_count() for group in partners}) > 1 else sorted(partners)


def _add_parameter(rows: Array, levels: Sequence[int], place: int, partners: list[list[int]]) -> None:
    every_value = (1 << levels[place]) - 1
    columns = list(zip(*rows, strict=True))
    # For each partner set: the values still missing beside each of its combinations, and each row's one.
    missing = [[every_value] * prod([levels[each] for each in group]) + [0] for group in partners]
    indexes = [_indexes(columns, levels, group) for group in partners]
    for number, (row, own) in enumerate(zip(rows, zip(*indexes, strict=True), strict=True)):
        wanted = _most_wanted(map(list.__getitem__, missing, own))
        if wanted:
            # Starting at another value in each row spreads the values evenly.
            start = number % levels[place]
            wanted = wanted >> start << start or wanted
            bit = wanted & -wanted
            row[place] = bit.bit_length() - 1
            for table, index in zip(missing, own, strict=True):
                table[index] &= ~bit
    if any(map(any, missing)):
        _place_the_rest(rows, levels, _still_missing(levels, place, partners, missing))


def _indexes(columns: list[tuple[int, ...]], levels: Sequence[int], group: list[int]) -> Sequence[int]:
    """The number of each row's combination, or -1 where a value is still free."""
    indexes: Sequence[int] = columns[group[0]] if group else [0] * len(columns[0])
    for place in group[1:]:
        level = levels[place]
        indexes = [
            -1 if index < 0 or value < 0 else index * level + value
            for index, value in zip(indexes, columns[place], strict=True)
        ]
    return indexes


def _most_wanted(bit_sets: Iterator[int]) -> int:
    """The bits that are in most of the sets, counted for all bits at once in binary digits."""
    digits: list[int] = []
    for carry in filter(None, bit_sets):
        for position, digit in enumerate(digits):
            digits[position] = digit ^ carry
            carry &= digit
            if not carry:
                break
        else:
            digits.append(carry)
    best = digits.pop() if digits else 0
    for digit in reversed(digits):
        best = best & digit or best
    return best


def _still_missing(
    levels: Sequence[int], place: int, partners: list[list[int]], missing: list[list[int]]
) -> Iterator[list[tuple[int, int]]]:
    for group, table in zip(partners, missing, strict=True):
        if any(table):
            for values, bits in zip(product(*(range(levels[each]) for each in group)), table, strict=False):
                for value in members(bits):
                    yield [*zip(group, values, strict=True), (place, value)]


def _place_the_rest(rows: Array, levels: Sequence[int], wanted: Iterator[list[tuple[int, int]]]) -> None:
    """Put each combination into the first row that has room for it, or into a new one."""
    open_rows = [row for row in rows if FREE in row]
    # For each parameter and value, the open rows that have it. Index -1 is for those where it is free.
    having = [[0] * (level + 1) for level in levels]
    for number, row in enumerate(open_rows):
        for table, value in zip(having, row, strict=True):
            table[value] |= 1 << number
    for combination in wanted:
        exact = room = -1
        for place, value in combination:
            exact &= having[place][value]
            room &= having[place][value] | having[place][FREE]
        if exact:
            continue
        if not room:
            room = 1 << len(open_rows)
            open_rows.append([FREE] * len(levels))
            rows.append(open_rows[-1])
            for table in having:
                table[FREE] |= room
        bit = room & -room
        row = open_rows[bit.bit_length() - 1]
        for place, value in combination:
            row[place] = value
            having[place][FREE] &= ~bit
            having[place][value] |= bit
