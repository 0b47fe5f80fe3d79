"""Make-style dependency files, as Ninja, Make, CMake and Meson read them."""

import re
from collections.abc import Iterable


def depfile(targets: Iterable[str], inputs: Iterable[str]) -> str:
    lines = [" ".join(map(_escaped, targets)) + ":", *map(_escaped, inputs)]
    return " \\\n  ".join(lines) + "\n"


def _escaped(path: str) -> str:
    """As gcc does it: backslashes are literal, except in front of a blank."""
    path = re.sub(r"(\\*)([ \t])", r"\1\1\\\2", path)
    return path.replace("#", "\\#").replace("$", "$$")
