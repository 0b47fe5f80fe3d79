"""Telling whether two functions take the same parameters."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def plain_type(spelling: str) -> str:
    """Without namespaces and spaces, which vary from file to file."""
    return re.sub(r"\w*::|\s+", "", spelling)
