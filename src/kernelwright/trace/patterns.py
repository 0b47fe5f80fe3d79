"""Choosing functions by shell-style patterns."""

from collections.abc import Sequence
from fnmatch import filter as matching

from kernelwright.core.diagnostics import UsageError, did_you_mean


def select_names(names: Sequence[str], only: Sequence[str], exclude: Sequence[str]) -> set[str]:
    """With no `only`, all that are not excluded. A pattern that matches nothing is a mistake."""
    return (_matches(names, only) if only else set(names)) - _matches(names, exclude)


def _matches(names: Sequence[str], patterns: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        if not (matched := matching(names, pattern)):
            advice = did_you_mean(pattern, names)
            raise UsageError(f"no function matches `{pattern}`" + (f"; {advice}" if advice else ""))
        found.update(matched)
    return found
