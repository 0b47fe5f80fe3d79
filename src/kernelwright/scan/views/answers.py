"""Why a kernel or a dtype is there or not, and which line to change."""

from collections.abc import Iterable, Iterator
from glob import escape
from typing import Any, Literal, NamedTuple

from kernelwright.core.diagnostics import InputError, Related, UsageError, did_you_mean, error
from kernelwright.core.inputs import StrPath
from kernelwright.core.render import render_notes
from kernelwright.core.tables import json_text, printable
from kernelwright.core.terminal import paint
from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition, any_of
from kernelwright.cxx.limits import SourceError
from kernelwright.scan.dtypes import sorted_dtypes
from kernelwright.scan.frameworks.onnxruntime import table_entry
from kernelwright.scan.inventory import read_tree
from kernelwright.scan.model import Inventory, Kernel, full_name
from kernelwright.scan.profiles import Profile, select_build
from kernelwright.scan.support import (
    ANY_DTYPE,
    Backends,
    builds_of,
    dtypes_of,
    on_backend,
    possible_builds,
    versions_of,
)
from kernelwright.scan.tree import Tree
from kernelwright.scan.views.guards import Guards
from kernelwright.scan.views.json_listing import kernel_json
from kernelwright.scan.views.listing import inventory_table
from kernelwright.scan.views.questions import Question, read_question
from kernelwright.scan.views.selection import known_dtype, named, similar_kernel

Status = Literal["registered", "conditional", "hidden", "unlisted", "undefined", "missing"]

# PyTorch's keys that serve every backend.
_FOR_ANY_BACKEND = (
    "CatchAll",
    "CompositeImplicitAutograd",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
)
# What a framework calls the device that users also know by another name.
_DEVICE_NAMES = {
    "paddle": {"cuda": "GPU"},
    "tensorflow": {"cuda": "GPU"},
    "cuda": {"cuda": "GPU"},
    "pytorch": {"gpu": "CUDA"},
    "onnxruntime": {"gpu": "CUDA"},
}


class Verdict(NamedTuple):
    """The answer for one backend. `notes` lead to the lines that decide it."""

    backend: str
    status: Status
    when: str  # The builds that have it, if `conditional` or `hidden`.
    message: str
    notes: tuple[Related, ...]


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


class _Reading(NamedTuple):
    """One scan, narrowed to the kernel that is asked about."""

    kernels: list[Kernel]
    backends: Backends
    tree: Tree
    guards: Guards

    def on(self, backend: str) -> list[Kernel]:
        return [
            kernel
            for kernel in self.kernels
            if backend.lower() in (each.lower() for each in (kernel.backend, *self.backends.of(kernel)))
            or (kernel.dialect == "pytorch" and kernel.backend in _FOR_ANY_BACKEND)
            # TensorFlow falls back on these for every device.
            or (kernel.dialect == "tensorflow" and kernel.backend == "DEFAULT")
        ]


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
    meant = _meant(inventory, asked)
    dtype = asked.dtype and known_dtype(asked.dtype, inventory.kernels)
    asked = asked._replace(name=full_name(meant), dialect=meant.dialect, dtype=dtype)
    everywhere = _reading(inventory, tree, asked)
    chosen = _reading(*read_tree(root, profile=build, **options), asked) if build else None
    backends = sorted({each for kernel in everywhere.kernels for each in everywhere.backends.of(kernel)})
    if asked.backend:
        other = _DEVICE_NAMES.get(asked.dialect, {}).get(asked.backend.lower(), asked.backend)
        backends = [each for each in backends if each.lower() == asked.backend.lower()][:1] or [other]
    elif chosen:
        backends = [each for each in backends if chosen.on(each)] or backends
    schemas = [
        record for record in inventory.records if record.role == "schema" and record.name == asked.name
    ]
    entries = [record for record in inventory.records if record.role == "table-entry"]
    inquiry = _Inquiry(asked, everywhere, chosen, build, schemas, entries)
    verdicts = tuple(inquiry.verdict(backend) for backend in backends or [""])
    # A warning of the scan matters here only if what was asked for may be what it could not read.
    is_missing = any(verdict.status == "missing" for verdict in verdicts)
    faults = tuple(fault for fault in inventory.diagnostics if is_missing or fault.severity == "error")
    return Answer(
        asked, verdicts, Inventory(inventory.root, tuple(everywhere.kernels), tuple(schemas), faults)
    )


def _reading(inventory: Inventory, tree: Tree, asked: Question) -> _Reading:
    kernels = [k for k in inventory.kernels if k.dialect == asked.dialect and full_name(k) == asked.name]
    return _Reading(kernels, Backends(inventory.kernels), tree, Guards(tree))


def _meant(inventory: Inventory, asked: Question) -> Kernel:
    """A kernel or schema of the operator that is meant. A name may lack its namespace or overload."""
    schemas = [record for record in inventory.records if record.role == "schema"]
    found = named([*inventory.kernels, *schemas], escape(asked.name))
    found = [kernel for kernel in found if asked.dialect in ("", kernel.dialect)]
    if not found:
        fault = error("unknown-kernel", f"no build of `{inventory.root}` registers `{asked.name}`", None)
        raise InputError(*inventory.diagnostics, fault.with_help(similar_kernel(asked.name, inventory)))
    # An error of ONNX Runtime names no domain, but its opset tells.
    found = [kernel for kernel in found if asked.opset in versions_of(kernel)] or found
    found = [kernel for kernel in found if full_name(kernel) == asked.name] or found
    found = [kernel for kernel in found if kernel.dialect != "cuda"] or found
    if len(names := sorted(set(map(full_name, found)))) > 1:
        raise UsageError(f"`{asked.name}` may be any of {', '.join(names)}; give its whole name")
    return found[0]


class _Inquiry(NamedTuple):
    asked: Question
    everywhere: _Reading
    chosen: _Reading | None
    build: Profile | None
    schemas: list[Kernel]
    entries: list[Kernel]  # Of the providers' tables.

    def verdict(self, backend: str) -> Verdict:
        asked, reading = self.asked, self.chosen or self.everywhere
        subject = f"`{asked.name}`" + (f" at opset {asked.opset}" if asked.opset is not None else "")
        subject += (f" for {asked.dtype}" if asked.dtype else "") + (f" on {backend}" if backend else "")
        defined = self._matching(self.everywhere.on(backend))
        anywhere = on_backend(any_of(map(builds_of, defined)), asked.dialect, backend)
        present = [kernel for kernel in self._matching(reading.on(backend)) if builds_of(kernel) is not NEVER]
        when = "" if anywhere in (ALWAYS, NEVER) else str(anywhere)
        status: Status
        if present and (self.chosen or anywhere is ALWAYS):
            status, says = "registered", f"is registered{self._for_which(present)}"
            notes = [*self._registered(present), *self._unlisted(defined)]
            if (asked.dialect, backend) == ("paddle", "XPU"):
                notes.append(
                    Related("the chip's table in `xpu*_op_list.cc` must have it too, and is not read", None)
                )
        elif anywhere is not NEVER and self.chosen:
            status, says = "hidden", "is not in this build" + (when and f"; it needs `{when}`")
            notes = [*self._hidden(defined), *self._change(backend, ALWAYS)]
        elif anywhere is not NEVER:
            status, says = "conditional", f"is registered only when `{when}`"
            notes = [
                *self._hidden(defined),
                *self._change(backend, ~anywhere & possible_builds(asked.dialect, backend)),
            ]
        elif defined:
            status, says, notes = "unlisted", "is defined, but not listed", [*self._unlisted(defined)]
        elif entry := self._entry_without_definition(backend):
            status, says = "undefined", "has an entry in the provider's table, but no definition in this tree"
            notes = [Related("the build may generate the definition", self.everywhere.tree.span(entry))]
        else:
            status, says, notes = (
                "missing",
                "is not registered in any build",
                [*self._change(backend, ALWAYS)],
            )
        return Verdict(backend, status, when, f"{subject} {says}", tuple(dict.fromkeys(notes)))

    def _for_which(self, kernels: list[Kernel]) -> str:
        dtypes = {dtype for kernel in kernels for dtype in dtypes_of(kernel)}
        return "" if self.asked.dtype or ANY_DTYPE in dtypes else f" for {', '.join(sorted_dtypes(dtypes))}"

    def _matching(self, kernels: Iterable[Kernel]) -> list[Kernel]:
        wanted = {self.asked.dtype, ANY_DTYPE}
        return [
            k for k in self._at_opset(kernels) if not self.asked.dtype or not wanted.isdisjoint(dtypes_of(k))
        ]

    def _at_opset(self, kernels: Iterable[Kernel]) -> list[Kernel]:
        opset = self.asked.opset
        return [
            kernel
            for kernel in kernels
            if opset is None
            or "since" not in kernel.facts
            or opset in versions_of(kernel)
            # The operator may not have changed since.
            or (self.asked.is_model_opset and kernel.facts["until"] is None and kernel.facts["since"] < opset)
        ]

    def _registered(self, kernels: list[Kernel]) -> Iterator[Related]:
        span = self.everywhere.tree.span
        for kernel in kernels:
            untyped = not kernel.dtypes
            yield Related(
                "here" if untyped or self.asked.dtype else f"for {', '.join(dtypes_of(kernel))}", span(kernel)
            )
            if untyped and self.asked.dtype:
                message = "a registration like this names no dtypes: the function itself decides"
                yield Related(message, span(kernel.signature or kernel))

    def _unlisted(self, kernels: list[Kernel]) -> Iterator[Related]:
        for kernel in kernels:
            if kernel.facts.get("listed") is False:
                message = f"this defines it for {', '.join(dtypes_of(kernel))}, but no table lists it"
                yield Related(message, self.everywhere.tree.span(kernel))
                yield from self._table_line(
                    kernel, f"to change that, add `{table_entry(kernel)}` beside this entry"
                )

    def _entry_without_definition(self, backend: str) -> Kernel | None:
        """ONNX Runtime makes most kernels for ROCm from those for CUDA, while it builds."""
        defined = {kernel.facts.get("class") for kernel in self.everywhere.kernels}
        names = {f"_{kernel.name}_{kernel.facts.get('domain')}_ver" for kernel in self.everywhere.kernels}
        entries = (each for each in self.entries if each.backend.lower() == backend.lower())
        return next(
            (e for e in entries if e.name not in defined and any(name in e.name for name in names)), None
        )

    def _table_line(self, kernel: Kernel, message: str) -> Iterator[Related]:
        """The kernel's own entry, or else one of the same operator, or else any of its provider."""
        own = kernel.facts["class"]
        for start in (own, own.rpartition("_ver")[0] + "_ver", kernel.facts["provider"]):
            if entry := next((each for each in self.entries if each.name.startswith(start)), None):
                yield Related(message, self.everywhere.tree.span(entry))
                return

    def _hidden(self, kernels: list[Kernel]) -> Iterator[Related]:
        """Each registration that would serve, and what keeps it from some builds, or from the chosen one."""
        for kernel in kernels:
            if builds_of(kernel) is NEVER:
                continue
            yield Related("this registers it", self.everywhere.tree.span(kernel))
            if self.build and (folder := self.build.excludes(kernel.file)):
                yield Related(f"the profile `{self.build.name}` leaves out the folder `{folder}`", None)
                continue
            yield from self._guards(kernel)
            for entry in self.entries if "listed_when" in kernel.facts else ():
                if entry.name == kernel.facts["class"]:
                    yield Related("and this lists it", self.everywhere.tree.span(entry))
                    yield from self._guards(entry)

    def _guards(self, kernel: Kernel) -> Iterator[Related]:
        guards = (self.chosen or self.everywhere).guards
        try:
            sites = [guards.call(kernel), *guards.mentions(kernel, [self.asked.dtype])]
            found = [
                each for site in sites for each in guards.guards(site, one_build=self.chosen is not None)
            ]
        except SourceError:  # The scan has reported it.
            return
        for span, is_own in found:
            if self.chosen:
                yield Related(f"this condition is {'false' if is_own else 'true'}, which hides it", span)
            else:
                yield Related(f"only if this condition is {'true' if is_own else 'false'}", span)

    def _change(self, backend: str, lacking: Condition) -> Iterator[Related]:
        """Where the builds of `lacking` could be given what was asked for."""
        reading, asked = self.chosen or self.everywhere, self.asked
        siblings = [k for k in reading.on(backend) if builds_of(k).overlaps(lacking)]
        current = self._at_opset(siblings)
        if current and asked.dtype:
            for kernel in {kernel.when: kernel for kernel in current}.values():
                yield self._where_to_add(kernel, reading)
        elif siblings:
            latest = max(siblings, key=lambda kernel: versions_of(kernel).start)
            yield Related("to change that, register the opset as this does", reading.tree.span(latest))
        elif not self.everywhere.on(backend):
            if hint := did_you_mean(backend, {kernel.backend for kernel in self.everywhere.kernels}):
                yield Related(hint, None)
            models = self._matching(self.everywhere.kernels) or self.everywhere.kernels or self.schemas
            model = min(models, key=lambda kernel: kernel.backend not in ("CPU", "CUDA", "GPU"))
            if model.role == "schema":
                message = "this defines only its schema; to change that, register an implementation"
            else:
                message = f"to change that, register it for {backend} as this does for {model.backend}"
            yield Related(message, self.everywhere.tree.span(model))

    def _where_to_add(self, kernel: Kernel, reading: _Reading) -> Related:
        guards, span, shared = reading.guards, reading.tree.span(kernel), False
        try:
            written = guards.mentions(kernel, kernel.dtypes[-1:])
            if site := next(
                (each for each in written if guards.condition(each).overlaps(kernel.condition)), None
            ):
                span, shared = guards.span(site), guards.is_in_macro(site)
        except SourceError:
            pass
        builds = f" (for `{kernel.when}`)" if kernel.when else ""
        reach = "; each use of this macro then gains it" if shared else ""
        return Related(f"to change that, add {self.asked.dtype} beside this{builds}{reach}", span)
