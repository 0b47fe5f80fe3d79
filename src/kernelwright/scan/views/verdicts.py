"""The answer of `why` for one backend: what is there, what hides the rest, and which line to change."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from kernelwright.core.diagnostics import Related, did_you_mean
from kernelwright.core.source import Span
from kernelwright.cxx.conditions import ALWAYS, NEVER, Condition, any_of
from kernelwright.cxx.limits import SourceError
from kernelwright.dialects.scan.dtypes import SPELLINGS
from kernelwright.scan.dtypes import sorted_dtypes
from kernelwright.scan.frameworks.constraints import main_parameter
from kernelwright.scan.model import ALL_DTYPE, Kernel
from kernelwright.scan.profiles import Profile
from kernelwright.scan.support import (
    ANY_DTYPE,
    Backends,
    builds_of,
    dtypes_of,
    is_view,
    on_backend,
    possible_builds,
    versions_of,
)
from kernelwright.scan.tree import Tree
from kernelwright.scan.views.dispatch import serves
from kernelwright.scan.views.guards import Guards
from kernelwright.scan.views.questions import Question

Status = Literal["registered", "conditional", "hidden", "unlisted", "undefined", "missing"]


class Verdict(NamedTuple):
    """The answer for one backend. `notes` lead to the lines that decide it."""

    backend: str
    status: Status
    when: str  # The builds that have it, if `conditional` or `hidden`.
    message: str
    notes: tuple[Related, ...]


class Reading(NamedTuple):
    """One scan, narrowed to the kernel that is asked about."""

    kernels: list[Kernel]
    backends: Backends
    tree: Tree
    guards: Guards

    def on(self, backend: str) -> list[Kernel]:
        return [kernel for kernel in self.kernels if serves(kernel, backend, self.backends)]


class Inquiry(NamedTuple):
    asked: Question
    version: int | None  # Of the operator, for ONNX Runtime.
    everywhere: Reading
    chosen: Reading | None
    build: Profile | None
    schemas: list[Kernel]
    entries: list[Kernel]  # Of the providers' tables.

    def verdicts(self, backends: list[str]) -> tuple[Verdict, ...]:
        *others, last = found = [self._verdict(backend) for backend in backends]
        if self.asked.is_error and all(each.status == "registered" for each in found):
            last = last._replace(notes=(*last.notes, Related(self._despite_the_source(), None)))
        return (*others, last)

    def _despite_the_source(self) -> str:
        cause = "the program was built from other sources, or without this file, or did not load its library"
        if self.version is not None and not self.asked.dtype:
            return (
                f"the error names no dtype: most likely the node has one that is not among these; or {cause}"
            )
        if any(len(kernel.facts.get("constraints", ())) > 1 for kernel in self.everywhere.kernels):
            return f"since the error arose, the types of another parameter do not match, or {cause}"
        return f"since the error arose, {cause}"

    def _verdict(self, backend: str) -> Verdict:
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
            notes = [*self._registered(present), *self._unlisted(defined), *_caveats(present, backend)]
        elif anywhere is not NEVER and self.chosen:
            status, says = "hidden", "is not in this build" + (when and f"; it needs `{when}`")
            notes = [*self._hidden(defined), *self._change(backend, ALWAYS)]
        elif anywhere is not NEVER:
            status, says = "conditional", f"is registered{self._for_which(present)} only when `{when}`"
            lacking = ~anywhere & possible_builds(asked.dialect, backend)
            notes = [*self._hidden(defined), *self._change(backend, lacking)]
        elif defined:
            status, says, notes = "unlisted", "is defined, but not listed", [*self._unlisted(defined)]
        elif entry := self._entry_without_definition(backend):
            status, says = "undefined", "has an entry in the provider's table, but no definition in this tree"
            notes = [Related("the build may generate the definition", self.everywhere.tree.span(entry))]
        else:
            status, says = "missing", "is not registered in any build"
            # If the chosen build lacks the whole backend, the line to change is in another.
            notes = [*(self if reading.on(backend) else self._replace(chosen=None))._change(backend, ALWAYS)]
            if asked.dialect == "pytorch":
                notes.append(Related("what Python registers with `torch.library` is not read", None))
        if backend == "Custom" and asked.backend.lower() not in ("", "custom"):
            notes.append(
                Related(f"a Custom kernel serves any plugin's device, such as {asked.backend}", None)
            )
        return Verdict(backend, status, when, f"{subject} {says}", tuple(dict.fromkeys(notes)))

    def _for_which(self, kernels: list[Kernel]) -> str:
        dtypes = {dtype for kernel in kernels for dtype in dtypes_of(kernel)}
        return "" if self.asked.dtype or ANY_DTYPE in dtypes else f" for {', '.join(sorted_dtypes(dtypes))}"

    def _matching(self, kernels: list[Kernel]) -> list[Kernel]:
        wanted = {self.asked.dtype, ANY_DTYPE}
        if self.asked.is_error:  # Paddle would have taken a view, had the call allowed one.
            kernels = _without_views(kernels)
        return [
            k for k in self._at_opset(kernels) if not self.asked.dtype or not wanted.isdisjoint(dtypes_of(k))
        ]

    def _at_opset(self, kernels: Iterable[Kernel]) -> list[Kernel]:
        return [kernel for kernel in kernels if self.version is None or self.version in versions_of(kernel)]

    def _registered(self, kernels: list[Kernel]) -> Iterator[Related]:
        span = self.everywhere.tree.span
        lines: dict[tuple[Span, str], dict[str, None]] = {}  # One call may register each dtype apart.
        for kernel in kernels:
            dtypes = dtypes_of(kernel) if kernel.dtypes and not self.asked.dtype else ()
            lines.setdefault((span(kernel), _further_types(kernel)), {}).update(dict.fromkeys(dtypes))
        for (place, further), names in lines.items():
            yield Related((f"for {', '.join(names)}" if names else "here") + further, place)
        for kernel in kernels:
            if self.asked.dtype and not kernel.dtypes:
                message = "a registration like this names no dtypes: the function itself decides"
                yield Related(message, span(kernel.signature or kernel))

    def _unlisted(self, kernels: list[Kernel]) -> Iterator[Related]:
        for kernel in kernels:
            if kernel.facts.get("listed") is False:
                from kernelwright.scan.frameworks.onnxruntime import table_entry

                message = f"this defines it for {', '.join(dtypes_of(kernel))}, but no table lists it"
                yield Related(message, self.everywhere.tree.span(kernel))
                yield from self._table_line(
                    kernel, f"to change that, add `{table_entry(kernel)}` beside this entry"
                )

    def _entry_without_definition(self, backend: str) -> Kernel | None:
        """ONNX Runtime makes most kernels for ROCm from those for CUDA, while it builds."""
        defined = {kernel.facts.get("class") for kernel in self.everywhere.kernels}
        names = {f"_{kernel.name}_{kernel.facts.get('domain')}_ver" for kernel in self.everywhere.kernels}
        for entry in self.entries:
            if entry.backend == backend and entry.name not in defined:
                details = [entry.name.partition(name)[2] for name in names]
                if any(map(self._is_asked_for, details)):
                    return entry
        return None

    def _is_asked_for(self, details: str) -> bool:
        """`details` end a class's name: its opsets and type tags, as in `7_12_int32_t`."""
        match = re.fullmatch(r"(\d{1,9})(?:_(\d{1,9}))?(_.*)?", details)
        if not match or not (
            self.version is None or int(match[1]) <= self.version <= int(match[2] or match[1])
        ):
            return False
        spellings = (self.asked.dtype, *SPELLINGS.get(self.asked.dtype, ()))
        return not (self.asked.dtype and match[3]) or any(f"_{each}_" in f"{match[3]}_" for each in spellings)

    def _table_line(self, kernel: Kernel, message: str) -> Iterator[Related]:
        """The entry of the same class, or else opsets, or else operator, or else provider."""
        own = kernel.facts["class"]
        operator = own.rpartition("_ver")[0] + "_ver"
        for start in (own, f"{operator}{kernel.facts['since']}_", operator, kernel.facts["provider"]):
            if entry := next((each for each in self.entries if each.name.startswith(start)), None):
                yield Related(message, self.everywhere.tree.span(entry))
                return

    def _hidden(self, kernels: list[Kernel]) -> Iterator[Related]:
        """What keeps the registrations that would serve from some builds, or from the chosen one."""
        alike: dict[tuple[Condition, str], Kernel] = {}  # Those of each dtype and opset tell the same.
        for kernel in kernels:
            if builds_of(kernel) is not NEVER:
                alike.setdefault((builds_of(kernel), kernel.file), kernel)
        for kernel in alike.values():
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
        reading = self.chosen or self.everywhere
        siblings = _without_views([k for k in reading.on(backend) if builds_of(k).overlaps(lacking)])
        current = self._at_opset(siblings)
        if current and self.asked.dtype:
            yield from self._additions(current, backend)
        elif siblings and self.version is not None:
            if (first := min(versions_of(k).start for k in self.everywhere.kernels)) > self.version:
                yield Related(f"no provider has it before opset {first}", None)
                return
            earlier = [kernel for kernel in siblings if versions_of(kernel).start <= self.version]
            latest = max(earlier or siblings, key=lambda kernel: versions_of(kernel).start)
            message = f"to change that, register version {self.version} of the operator as this does"
            yield Related(message, reading.tree.span(latest))
        elif not self.everywhere.on(backend):
            in_tree = {kernel.backend for kernel in self.everywhere.kernels}
            if not self.asked.is_error and (hint := did_you_mean(backend, in_tree)):
                yield Related(hint, None)
            models = self._matching(self.everywhere.kernels) or self.everywhere.kernels or self.schemas
            model = min(models, key=lambda kernel: kernel.backend not in ("CPU", "CUDA", "GPU"))
            if model.role == "schema":
                message = "this defines only its schema; to change that, register an implementation"
            else:
                message = f"to change that, register it for {backend} as this does for {model.backend}"
            yield Related(message, self.everywhere.tree.span(model))

    def _additions(self, kernels: list[Kernel], backend: str) -> Iterator[Related]:
        """The fewest lines that reach the builds of all `kernels`; of several opsets, the latest."""
        by_builds = {k.condition: k for k in sorted(kernels, key=lambda kernel: versions_of(kernel).start)}
        widest = [
            kernel
            for builds, kernel in by_builds.items()
            if not any(builds.implies(other) for other in by_builds if other is not builds)
        ]
        lines: dict[tuple[str, Span, str], Condition] = {}
        for kernel in widest:
            line = self._where_to_add(kernel)
            lines[line] = lines.get(line, NEVER) | kernel.condition
        for (action, span, reach), builds in lines.items():
            scope = "" if on_backend(builds, self.asked.dialect, backend) is ALWAYS else f" (for `{builds}`)"
            yield Related(f"to change that, {action}{scope}{reach}", span)
        for kernel in widest:
            if kernel.facts.get("type_tags"):  # Each type is a class of its own.
                yield from self._table_line(kernel, "and list the new kernel beside this entry")

    def _where_to_add(self, kernel: Kernel) -> tuple[str, Span, str]:
        reading = self.chosen or self.everywhere
        guards, span, shared = reading.guards, reading.tree.span(kernel), False
        if kernel.dtypes == (ALL_DTYPE,):
            return f"register {self.asked.dtype} apart, since this macro's dtypes leave it out", span, ""
        try:
            written = guards.mentions(kernel, kernel.dtypes[-1:])
            if site := next(
                (each for each in written if guards.condition(each).overlaps(kernel.condition)), None
            ):
                span, shared = guards.span(site), guards.is_in_macro(site)
        except SourceError:
            pass
        reach = "; each use of this macro then gains it" if shared else ""
        return f"add {self.asked.dtype} beside this", span, reach


def _without_views(kernels: list[Kernel]) -> list[Kernel]:
    return [kernel for kernel in kernels if not is_view(kernel)] or kernels


def _further_types(kernel: Kernel) -> str:
    constraints = kernel.facts.get("constraints", {})
    further = [name for name in constraints if name != main_parameter(constraints)]
    return "".join(f"; {name} must be {' or '.join(constraints[name])}" for name in further)


def _caveats(present: list[Kernel], backend: str) -> Iterator[Related]:
    """What else Paddle asks before it runs a kernel that is registered."""
    if all(map(is_view, present)):
        yield Related("only as a view, which Paddle takes if `FLAGS_use_stride_kernel` is on", None)
    elif (present[0].dialect, backend) == ("paddle", "XPU"):
        yield Related("the chip's table in `xpu*_op_list.cc` must have it too, and is not read", None)
