"""API functions that no test record names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from itertools import takewhile

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.trace.model import Api

PLACEHOLDER = "{function}"


def untested_functions(api: Api, tested: Iterable[str], patterns: Sequence[str] = ()) -> Iterator[Diagnostic]:
    """`tested` holds the values of the records' `function` field.

    Such a value names the API function that is spelt so, with or without the API's prefix, and those that
    a shell pattern in `patterns` matches once `{function}` is replaced. Case and underscores are ignored,
    since suites write `matmul` for `hipblasLtMatmul`.
    """
    names = {_folded(name) for name in tested}
    prefix = _prefix_of([function.name for function in api.functions])
    shapes = [_folded(pattern).replace(PLACEHOLDER, name) for pattern in patterns for name in sorted(names)]
    matches_pattern = re.compile("|".join(map(translate, shapes)) or "(?!)").match
    for function in api.functions:
        whole, short = _folded(function.name), _folded(function.name.removeprefix(prefix))
        if whole not in names and short not in names and not matches_pattern(whole):
            yield warning("untested-function", f"no test record names `{function.name}`", function.location)


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _prefix_of(names: list[str]) -> str:
    """The whole words that all names start with: `mb_`, although `mb_saxpy` and `mb_sdot` share `mb_s`."""
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    common = "".join(letters[0] for letters in columns)
    if all(name[len(common) :][:1].isupper() for name in names):
        return common
    return re.sub(r"(?:[A-Z][a-z0-9]*|[a-z0-9]+)$", "", common)
