"""Writes a line for each call of a group by filling one `%` template, which is many times quicker."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

from kernelwright.trace.recording.columns import Column, Group
from kernelwright.trace.recording.reader import Array
from kernelwright.trace.recording.spelling import as_json


class Lines:
    def __init__(self, group: Group) -> None:
        self._count = group.table.shape[1]
        self._template: list[str] = []
        self._columns: list[Iterable[Any]] = []

    def text(self, text: str) -> None:
        """The same on every line."""
        self._template.append(text.replace("%", "%%"))

    def numbers(self, template: str, *columns: Array) -> None:
        self._template.append(template)
        self._columns += [column.tolist() for column in columns]

    def each(self, keys: Array, spell: Callable[[int], str]) -> None:
        """Text that depends on a number of which few occur."""
        if (keys == keys[0]).all():
            self.text(spell(int(keys[0])))
        else:
            self.value(Column("", "value", int), keys.tolist(), spell)

    def value(self, column: Column, raws: list[Any], spell: Callable[[Any], str]) -> None:
        if raws.count(raws[0]) == len(raws):
            self.text(spell(column.decode(raws[0])))
        else:
            self._template.append("%d" if column.role == "integer" else "%s")
            self._columns.append(raws if column.role == "integer" else column.converted(raws, spell))

    def json_members(self, columns: list[tuple[Column, list[Any]]]) -> None:
        for position, (column, raws) in enumerate(columns):
            self.text(", " * (position > 0) + f"{as_json(column.label)}: ")
            self.value(column, raws, as_json)

    def finish(self) -> list[str]:
        rows = zip(*self._columns, strict=True) if self._columns else repeat((), self._count)
        return list(map("".join(self._template).__mod__, rows))
