"""Make-style dependency files, as Ninja, Make, CMake and Meson read them."""

import os
import re
from collections.abc import Iterable, Sequence


def depfile(targets: Iterable[str], inputs: Sequence[str], *, for_make: bool = False) -> str:
    """Make stops at a deleted input that has no rule, so `for_make` gives each an empty one."""
    lines = [" ".join(map(_escaped, targets)) + ":", *map(_escaped, inputs)]
    empty_rules = [f"{_escaped(name)}:\n" for name in inputs if for_make]
    return " \\\n  ".join(lines) + "\n" + "".join(empty_rules)


def watched_path(path: str) -> str:
    """A build tool takes a missing input as always new, so watch the folder in which it would appear."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def _escaped(path: str) -> str:
    """As gcc does it: backslashes are literal, except in front of a blank."""
    path = re.sub(r"(\\*)([ \t])", r"\1\1\\\2", path)
    return path.replace("#", "\\#").replace("$", "$$")
