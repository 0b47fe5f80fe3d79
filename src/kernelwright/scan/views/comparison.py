"""What two inventories differ in: kernels, dtypes, the builds that have them, and signatures."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from kernelwright.cxx.conditions import NEVER, Condition, any_of
from kernelwright.cxx.fragments import split_list
from kernelwright.scan.dtypes import sorted_dtypes
from kernelwright.scan.frameworks.constraints import main_parameter
from kernelwright.scan.model import Inventory, Kernel, Param, Signature, full_name, variant_of
from kernelwright.scan.support import (
    ANY_DTYPE,
    Backends,
    builds_of,
    dtypes_of,
    on_backend,
    possible_builds,
    versions_of,
)
from kernelwright.scan.views.changes import TITLES, Change, Difference, Kind
from kernelwright.scan.views.parameters import plain_type
from kernelwright.scan.views.selection import named


def diff_inventories(old: Inventory, new: Inventory, *, name: Collection[str] = ()) -> Difference:
    """Moving or rewording a registration is no change. `name` holds globs, as for `select_kernels`."""
    old_backends, new_backends = Backends(old.kernels), Backends(new.kernels)
    if name:
        old, new = (
            each._replace(kernels=tuple(named(each.kernels, name)), records=tuple(named(each.records, name)))
            for each in (old, new)
        )
    versions = _version_steps([*old.kernels, *new.kernels])
    before, after = _slots(old, old_backends, versions), _slots(new, new_backends, versions)
    changes = [
        *_shortfall(before, after, "removed", "lost"),
        *_shortfall(after, before, "added", "gained"),
        *_function_changes(old, new),
        *_schema_changes(old, new),
        *_lone_schemas(old, new, "removed"),
        *_lone_schemas(new, old, "added"),
    ]
    order = list(TITLES)
    changes.sort(key=lambda change: (order.index(change.kind), change.dialect, change.name, change.backend))
    return Difference(tuple(changes))


class _Slot(NamedTuple):
    """What one kernel has on one backend in one variant."""

    dtypes: dict[str, Condition]
    first: Kernel


_Slots = dict[tuple[str, str, str, str], _Slot]


def _version_steps(kernels: Iterable[Kernel]) -> dict[tuple[str, str], list[int]]:
    """Where an operator's opset ranges begin or end on either side: ranges may be split in other places."""
    steps: dict[tuple[str, str], set[int]] = {}
    for kernel in kernels:
        if "since" in kernel.facts:
            versions = versions_of(kernel)
            bounds = [versions.start, versions.stop] if kernel.facts["until"] else [versions.start]
            steps.setdefault((full_name(kernel), kernel.backend), set()).update(bounds)
    return {key: sorted(bounds) for key, bounds in steps.items()}


def _slots(inventory: Inventory, backends: Backends, steps: dict[tuple[str, str], list[int]]) -> _Slots:
    slots: _Slots = {}
    for kernel in inventory.kernels:
        builds, name = builds_of(kernel), full_name(kernel)
        if builds is NEVER:
            continue
        variants, items = [variant_of(kernel)], dtypes_of(kernel)
        if "since" in kernel.facts:
            variants = [
                f"opset {step}" for step in steps[name, kernel.backend] if step in versions_of(kernel)
            ]
        if len(constraints := kernel.facts.get("constraints", ())) > 1:
            further = [each for each in constraints if each != main_parameter(constraints)]
            items += tuple(f"{each}={dtype}" for each in further for dtype in constraints[each])
        for key in (
            (kernel.dialect, name, backend, variant)
            for backend in backends.of(kernel)
            for variant in variants
        ):
            if key not in slots:
                slots[key] = _Slot(dict.fromkeys(items, builds), kernel)
            else:
                dtypes = slots[key].dtypes
                dtypes.update({item: dtypes.get(item, NEVER) | builds for item in items})
    return slots


def _shortfall(ours: _Slots, theirs: _Slots, whole: Kind, part: Kind) -> Iterator[Change]:
    """What is in `ours`, in some build, and not in `theirs`."""
    for key, slot in ours.items():
        other = theirs.get(key)
        if other and other.dtypes == slot.dtypes:
            continue
        present = other.dtypes if other else {}
        gaps: dict[tuple[Kind, Condition], list[str]] = {}
        exists, unconstrained = any_of(present.values()), present.get(ANY_DTYPE, NEVER)
        for dtype in sorted_dtypes(slot.dtypes):
            builds = slot.dtypes[dtype] & ~present.get(dtype, NEVER) & ~unconstrained
            if builds.overlaps(possible_builds(key[0], key[2])):
                gaps.setdefault((part if builds.overlaps(exists) else whole, builds), []).append(dtype)
        place = other.first if other and whole == "removed" else slot.first
        for (kind, builds), dtypes in gaps.items():
            shown = () if dtypes == [ANY_DTYPE] and kind == whole else tuple(dtypes)
            when = str(on_backend(builds, key[0], key[2]))
            yield Change(kind, *key[:2], place.file, place.line, *key[2:], shown, when)


def _function_changes(old: Inventory, new: Inventory) -> Iterator[Change]:
    """A function is followed by its name or, if that is gone, by the kernel that it implements."""
    (before, served_before), (after, served_after) = _functions(old), _functions(new)
    pairs = dict.fromkeys((key, key) for key in after if key in before)
    for kernel, key in served_after.items():
        if kernel in served_before and served_before[kernel] not in after:
            pairs[served_before[kernel], key] = None
    for earlier, later in pairs:
        if before[earlier].keys() == after[later].keys():  # As most are, which spares parsing them.
            continue
        ours, theirs = (
            {each.params: each for each in side.values()} for side in (before[earlier], after[later])
        )
        gone = [params for params in ours if not any(_alike(params, each) for each in theirs)]
        come = [params for params in theirs if not any(_alike(params, each) for each in ours)]
        # Only another build's variant, or one more overload, changes no call.
        for was, now in zip(gone, come, strict=False):
            texts = [tuple(f"{param.type} {param.name}".strip() for param in params) for params in (was, now)]
            yield Change("signature", *later, theirs[now].file, theirs[now].line, old=texts[0], new=texts[1])


_Function = tuple[str, str]


def _functions(
    inventory: Inventory,
) -> tuple[dict[_Function, dict[str, Signature]], dict[object, _Function]]:
    """Each function's parameter lists, and each kernel's function. For PyTorch the schema counts instead."""
    functions: dict[_Function, dict[str, Signature]] = {}
    served: dict[object, _Function] = {}
    for kernel in inventory.kernels:
        if kernel.signature and kernel.dialect != "pytorch":
            key = kernel.dialect, kernel.signature.name
            functions.setdefault(key, {}).setdefault(kernel.signature.param_text, kernel.signature)
            served[kernel.dialect, kernel.scope, kernel.name, kernel.backend, kernel.layout] = key
    return functions, served


def _alike(ours: tuple[Param, ...], theirs: tuple[Param, ...]) -> bool:
    """A new name for a parameter changes no call, but a name that moves does."""
    if ours == theirs:
        return True
    if [plain_type(param.type) for param in ours] != [plain_type(param.type) for param in theirs]:
        return False
    positions = {param.name: index for index, param in enumerate(theirs) if param.name}
    return all(positions.get(param.name, index) == index for index, param in enumerate(ours))


def _schema_changes(old: Inventory, new: Inventory) -> Iterator[Change]:
    before, after = _schemas(old), _schemas(new)
    for key in after:
        gone = [record for text, record in before.get(key, {}).items() if text not in after[key]]
        come = [record for text, record in after[key].items() if text not in before.get(key, {})]
        for was, now in zip(gone, come, strict=False):
            yield Change(
                "signature", *key, now.file, now.line, old=_schema_parts(was), new=_schema_parts(now)
            )


def _lone_schemas(ours: Inventory, theirs: Inventory, kind: Kind) -> Iterator[Change]:
    """Schemas that only `ours` has, and that no change of a kernel tells of: Python may implement them."""
    known = {(each.dialect, each.name) for each in (*theirs.records, *theirs.kernels, *ours.kernels)}
    for key, records in _schemas(ours).items():
        if key not in known:
            record = next(iter(records.values()))
            yield Change(kind, *key, record.file, record.line)


def _schema_parts(record: Kernel) -> tuple[str, ...]:
    text = " ".join(record.facts["schema"].split())
    arguments, end = split_list(text, text.find("(") + 1)
    return (*arguments, text[end + 1 :].strip())


def _schemas(inventory: Inventory) -> dict[tuple[str, str], dict[str, Kernel]]:
    """By name, then by what follows the name, without spaces."""
    schemas: dict[tuple[str, str], dict[str, Kernel]] = {}
    for record in inventory.records:
        if record.role == "schema" and "schema" in record.facts:
            text = "".join(record.facts["schema"].partition("(")[2].split())
            schemas.setdefault((record.dialect, record.name), {})[text] = record
    return schemas
