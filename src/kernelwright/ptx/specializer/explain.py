"""The report of what each pass did and refused, line by line."""

from collections.abc import Iterable
from typing import NamedTuple

from kernelwright.core.source import Source
from kernelwright.ptx.ssa.builder import Remark


class Decision(NamedTuple):
    file: str
    line: int
    name: str  # Of the pass.
    applied: bool
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.name}: {'' if self.applied else 'refused: '}{self.reason}"


def decisions(source: Source, remarks: Iterable[Remark]) -> tuple[Decision, ...]:
    """In the order of the file. The copies of an unrolled instruction are listed once."""
    found = (
        Decision(source.name, source.line_of(remark.offset), remark.name, remark.applied, remark.message)
        for remark in remarks
    )
    return tuple(sorted(dict.fromkeys(found), key=lambda decision: decision.line))
