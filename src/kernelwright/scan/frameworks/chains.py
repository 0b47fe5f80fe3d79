"""Builder chains such as `Name("Add").Device(DEVICE_CPU).TypeConstraint<float>("T")`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelwright.cxx.fragments import macro_arguments, split_list
from kernelwright.cxx.limits import SourceError


class Step(NamedTuple):
    """One call of a chain."""

    name: str  # Without namespaces.
    templates: list[str]
    arguments: list[str]


def steps(text: str, start: int = 0) -> Iterator[Step]:
    """The calls of the chain at `start`, which may begin with `.` or `->`. Raises `SourceError`."""
    link = re.compile(r"\s*(?:\.|->)?\s*(?:template\s+)?(?:::\s*)?(?:\w+\s*::\s*)*+(\w+)\s*")
    while match := link.match(text, start):
        templates: list[str] = []
        position = match.end()
        if text.startswith("<", position):
            templates, position = split_list(text, position + 1)
            position = _after_space(text, position + 1)
        if not text.startswith("(", position):
            return
        closed = macro_arguments(text, position)
        if closed is None:
            raise SourceError(f"the argument list of `{match[1]}` never closes")
        yield Step(match[1], templates, split_list(text[position + 1 : closed[1] - 1])[0])
        start = _after_space(text, closed[1])
        if not text.startswith((".", "->"), start):
            return


def _after_space(text: str, position: int) -> int:
    while text[position : position + 1].isspace():
        position += 1
    return position


def first_step(text: str) -> Step | None:
    """The call that `text` starts with, if any."""
    return next(steps(text), None)


def last_name(text: str) -> str:
    """`CUDA` for `c10::DispatchKey::CUDA`."""
    return text.rpartition("::")[2].strip()
