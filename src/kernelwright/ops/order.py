"""Telling parameters that changed places from parameters that were renamed."""

from collections.abc import Sequence


def misplaced_names(declared: Sequence[str], implemented: Sequence[str]) -> list[str]:
    """The names, in `declared`'s order, that two lists of one length share but hold in other places.

    A single such name is left out: its neighbour may have been renamed to what it was called.
    """
    if declared == implemented:
        return []
    differing = [(one, other) for one, other in zip(declared, implemented, strict=True) if one != other]
    elsewhere = {other for _, other in differing}
    moved = [one for one, _ in differing if one and one in elsewhere]
    return moved if len(moved) > 1 else []
