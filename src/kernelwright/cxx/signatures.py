"""What a function's declaration says."""

from functools import lru_cache
from typing import NamedTuple


class Param(NamedTuple):
    """One parameter of a function."""

    name: str  # Empty if it has none.
    type: str  # In the style of `lexer.spell`, such as `const std::vector<int>&`.
    default: str = ""


class Signature(NamedTuple):
    """One declaration or definition of a function, and where it is."""

    name: str  # With its namespaces, such as `phi::fusion::WarpKernel`.
    param_text: str  # What stands between its parentheses.
    text: str  # From `template` to the `)` of the parameters; as written, unless a macro made it.
    file: str  # Relative to the root that was read, with `/`.
    line: int  # Of the function's name, or of the macro call that made it.
    column: int
    when: str = ""  # The `#if` condition; empty for every build.
    is_definition: bool = False
    from_macro: bool = False

    @property
    def params(self) -> tuple[Param, ...]:
        """Read on demand, since most views of a tree show none."""
        return _params(self.param_text)


@lru_cache(maxsize=4096)
def _params(text: str) -> tuple[Param, ...]:
    from kernelwright.cxx.declarations import read_params

    return read_params(text)
