"""Why a kernel or a dtype is there or not: the question is put to a tree, and the answer is shown."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import Diagnostic, Related
from kernelwright.core.inputs import StrPath
from kernelwright.core.render import render_notes
from kernelwright.core.tables import json_text, printable
from kernelwright.core.terminal import paint
from kernelwright.scan.inventory import read_tree
from kernelwright.scan.model import Inventory, full_name
from kernelwright.scan.profiles import Profile, select_build
from kernelwright.scan.support import Backends
from kernelwright.scan.tree import Tree
from kernelwright.scan.views.dispatch import backends_tried, meant_kernel, operator_version
from kernelwright.scan.views.guards import Guards
from kernelwright.scan.views.json_listing import kernel_json
from kernelwright.scan.views.listing import inventory_table
from kernelwright.scan.views.questions import Question, read_question
from kernelwright.scan.views.selection import known_dtype
from kernelwright.scan.views.verdicts import Inquiry, Reading, Verdict


class Answer(NamedTuple):
    """`inventory` holds the kernel's registrations, in every build."""

    question: Question
    verdicts: tuple[Verdict, ...]
    inventory: Inventory

    def text(self, *, color: bool = False) -> str:
        parts = [
            paint(printable(verdict.message), "bold", color) + "\n" + render_notes(verdict.notes, color=color)
            for verdict in self.verdicts
        ]
        return "\n".join(filter(None, [*parts, inventory_table(self.inventory)]))

    def json(self) -> str:
        verdicts = [
            each._asdict() | {"notes": [_note_json(note) for note in each.notes]} for each in self.verdicts
        ]
        kernels = [kernel_json(kernel) for kernel in self.inventory.kernels]
        return json_text({"question": self.question._asdict(), "verdicts": verdicts, "kernels": kernels})


def _note_json(note: Related) -> dict[str, object]:
    return {
        "message": note.message,
        "file": note.span and note.span.file,
        "line": note.span and note.span.line,
    }


def explain_kernel(
    root: StrPath,
    question: Question | str,
    *,
    profile: Profile | StrPath | None = None,
    define: Iterable[str] = (),
    **options: Any,
) -> Answer:
    """Answer for every build, or for the one that `profile` and `define` select.

    A text is read with `read_question`. `options` are as for `read_inventory`. Raises `InputError`
    if no build has a kernel or schema of that name.
    """
    asked = read_question(question) if isinstance(question, str) else question
    build = select_build(profile, define)
    inventory, tree = read_tree(root, **options)
    meant = meant_kernel(inventory, asked)
    asked = asked._replace(
        name=full_name(meant),
        dialect=meant.dialect,
        dtype=asked.dtype and known_dtype(asked.dtype, inventory.kernels),
        opset=asked.opset if "since" in meant.facts else None,
    )
    if asked.dtype and asked.dialect == "pytorch" and not tree.wants_signatures:
        # The answer leads to the function, since that decides the dtypes.
        options["signatures"] = True
        inventory, tree = read_tree(root, **options)
    everywhere = _reading(inventory, tree, asked)
    chosen = _reading(*read_tree(root, profile=build, **options), asked) if build else None
    backends = sorted({each for kernel in everywhere.kernels for each in everywhere.backends.of(kernel)})
    if asked.backend:
        others = (*inventory.kernels, *inventory.records)
        backends = backends_tried(asked, backends, {k.backend for k in others if k.dialect == asked.dialect})
    elif chosen:
        backends = [each for each in backends if chosen.on(each)] or backends
    if asked.is_error and not asked.backend and asked.dialect in ("onnxruntime", "tensorflow"):
        backends = sorted({*backends, "CPU"})  # Often the only device that the program had.
    schemas = [
        record for record in inventory.records if record.role == "schema" and record.name == asked.name
    ]
    entries = [record for record in inventory.records if record.role == "table-entry"]
    version = operator_version(asked, everywhere.kernels)
    verdicts = Inquiry(asked, version, everywhere, chosen, build, schemas, entries).verdicts(backends or [""])
    is_missing = any(verdict.status == "missing" for verdict in verdicts)
    faults = tuple(
        fault
        for fault in inventory.diagnostics
        if fault.severity == "error" or (is_missing and _may_hide(fault, everywhere))
    )
    return Answer(
        asked, verdicts, Inventory(inventory.root, tuple(everywhere.kernels), tuple(schemas), faults)
    )


def _reading(inventory: Inventory, tree: Tree, asked: Question) -> Reading:
    kernels = [k for k in inventory.kernels if k.dialect == asked.dialect and full_name(k) == asked.name]
    return Reading(kernels, Backends(inventory.kernels), tree, Guards(tree))


def _may_hide(fault: Diagnostic, reading: Reading) -> bool:
    """Whether what the scan warns of may be what was asked for."""
    if fault.code == "unknown-dtype":
        return any(fault.span == reading.tree.span(kernel) for kernel in reading.kernels)
    return fault.code != "no-declaration"
