"""The changes between two inventories, and their forms as text, Markdown and JSON."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from kernelwright.core.tables import json_text, markdown_table, markdown_text, plural, printable

Kind = Literal["removed", "lost", "signature", "added", "gained"]

# In the order of a report: what follows the count of one, and of several.
TITLES: dict[Kind, tuple[str, str]] = {
    "removed": ("{} removed", "{}s removed"),
    "lost": ("{} loses dtypes", "{}s lose dtypes"),
    "signature": ("{} signature changed", "{} signatures changed"),
    "added": ("{} added", "{}s added"),
    "gained": ("{} gains dtypes", "{}s gain dtypes"),
}
_WIDEST_NAME = 60


class Change(NamedTuple):
    """One difference. Its place is in the new tree, unless only the old one has it."""

    kind: Kind
    dialect: str
    name: str  # Of the kernel; for a C++ signature, of the function.
    file: str
    line: int
    backend: str = ""
    variant: str = ""
    dtypes: tuple[str, ...] = ()  # Those of a further type parameter are written `Tindices=int64`.
    when: str = ""  # The builds that it affects; empty for all.
    old: tuple[str, ...] = ()  # A signature's parameters, and last a schema's `-> result`.
    new: tuple[str, ...] = ()

    def describe(self) -> str:
        """What changed, in one line."""
        if self.kind != "signature":
            return "  ".join(filter(None, [" ".join(self.dtypes), self.when and f"#if {self.when}"]))
        from difflib import SequenceMatcher

        edits = []
        for action, i, i_end, j, j_end in SequenceMatcher(
            None, self.old, self.new, autojunk=False
        ).get_opcodes():
            if action != "equal":
                edits += [f"-[{each}]" for each in self.old[i:i_end]] + [
                    f"+[{each}]" for each in self.new[j:j_end]
                ]
        old, new = (
            sum(not each.startswith("->") and each != "*" for each in side) for side in (self.old, self.new)
        )
        return ("" if old == new else f"{old} to {new} parameters: ") + " ".join(edits)


class Difference(NamedTuple):
    """The changes from one inventory to another, losses first."""

    changes: tuple[Change, ...]

    @property
    def has_loss(self) -> bool:
        """Whether some build no longer has a kernel or a dtype that it had."""
        return any(change.kind in ("removed", "lost") for change in self.changes)

    @property
    def summary(self) -> str:
        return ", ".join(title for title, _ in self._sections()) or "no changes"

    def _sections(self) -> Iterator[tuple[str, list[Change]]]:
        """Where kernels are registered, `__global__` functions are only their parts, so they count apart."""
        for is_global, noun in ((False, "kernel"), (True, "__global__ function")):
            for kind, (one, several) in TITLES.items():
                if changes := [
                    c for c in self.changes if c.kind == kind and (c.dialect == "cuda") == is_global
                ]:
                    count = len({(change.dialect, change.name, change.backend) for change in changes})
                    yield plural(count, one.format(noun), several.format(noun)), changes

    def text(self) -> str:
        sections = []
        for title, changes in self._sections():
            subjects = [" ".join(filter(None, [c.name, c.backend, c.variant])) for c in changes]
            width = min(_WIDEST_NAME, max(map(len, subjects)))
            lines = [
                f"  {subject:{width}}  {c.describe()}" for subject, c in zip(subjects, changes, strict=True)
            ]
            sections.append(f"{title}:\n" + "".join(f"{printable(line).rstrip()}\n" for line in lines))
        return "\n".join(sections) or "no changes\n"

    def markdown(self) -> str:
        """For a pull request: a table for each kind of change."""
        sections = []
        for title, changes in self._sections():
            columns = {
                "Name": [change.name for change in changes],
                "Backend": [f"{change.backend} {change.variant}".strip() for change in changes],
                "Dtypes": [", ".join(change.dtypes) for change in changes],
                "When": [change.when for change in changes],
                "Change": [change.describe() if change.kind == "signature" else "" for change in changes],
            }
            shown = {heading: cells for heading, cells in columns.items() if any(cells)}
            table = markdown_table(list(shown), zip(*shown.values(), strict=True))
            sections.append(f"### {markdown_text(title)}\n\n{table}")
        return "\n".join(sections) or "No kernel changed.\n"

    def json(self) -> str:
        return json_text(
            {"has_loss": self.has_loss, "changes": [change._asdict() for change in self.changes]}
        )
