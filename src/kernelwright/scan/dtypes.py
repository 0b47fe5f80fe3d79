"""One spelling for each element type, whichever framework names it."""

from collections.abc import Iterable
from functools import lru_cache

from kernelwright.dialects.scan.dtypes import FLOATING, ORDER, SPELLINGS

__all__ = ["FLOATING", "ORDER", "canonical_dtype", "canonical_dtypes", "is_known_dtype", "sorted_dtypes"]

_RANK = {name: rank for rank, name in enumerate(ORDER)}
_CANONICAL = {spelling: name for name, spellings in SPELLINGS.items() for spelling in (name, *spellings)}


@lru_cache(maxsize=1024)
def canonical_dtype(spelling: str) -> str:
    """`float16` for `phi::dtype::float16`, `Eigen::half` and the like. An unknown type is kept."""
    words = " ".join(spelling.split())
    # Namespaces differ between frameworks and between their versions; the last name does not.
    base, bracket, arguments = words.partition("<")
    bare = base.rpartition("::")[2].strip() + bracket + arguments.replace(" ", "")
    return _CANONICAL.get(bare) or words.replace(" ::", "::").replace(":: ", "::")


def canonical_dtypes(spellings: Iterable[str]) -> tuple[str, ...]:
    """In the order given, each once."""
    return tuple(dict.fromkeys(map(canonical_dtype, spellings)))


def sorted_dtypes(dtypes: Iterable[str]) -> list[str]:
    """By kind and size, then unknown types by name."""
    return sorted(dtypes, key=lambda name: (_RANK.get(name, len(_RANK)), name))


def is_known_dtype(name: str) -> bool:
    """Whether `name` is a canonical spelling."""
    return name in SPELLINGS
