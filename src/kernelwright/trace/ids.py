"""Numbers the functions of an API so that a number, once published, never changes its meaning."""

from collections.abc import Iterable
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.cxx.literals import free_identifier
from kernelwright.trace.generated import IdTable


class Numbering(NamedTuple):
    ids: dict[str, int]  # In the order of the enum, `RESERVED_<number>` included.
    warnings: tuple[Diagnostic, ...]


def assign_ids(names: Iterable[str], previous: IdTable | None, first: int) -> Numbering:
    """Earlier numbers are kept, and new names follow the highest in the order given."""
    wanted = dict.fromkeys(names)
    ids: dict[str, int] = {}
    warnings = []
    for name, (number, span, retired) in (previous or {}).items():
        if number < first:
            fault = error(
                "invalid-value", f"in this style IDs start at {first}, and 0 means no function", span
            )
            raise InputError(fault.with_help("give `--previous` a header of the same style"))
        if name in wanted and not retired:
            ids[name] = number
            continue
        ids[free_identifier(f"RESERVED_{number}", wanted)] = number
        if not retired:
            fault = warning("retired-id", f"`{name}` is no longer declared, so ID {number} is retired", span)
            warnings.append(fault.with_help("if it has moved to another header, name that with `--also`"))
    new_names = [name for name in wanted if name not in ids]
    next_number = max(ids.values(), default=first - 1) + 1
    ids |= {name: number for number, name in enumerate(new_names, next_number)}
    return Numbering(ids, tuple(warnings))
