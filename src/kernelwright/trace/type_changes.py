"""Whether a caller built against one release of a type still works with the next."""

import re

from kernelwright.trace.model import CType, Kind
from kernelwright.trace.strings import words

# The pairs of types already compared, by identity: a struct can reach another by very many paths.
_Seen = set[tuple[int, int]]

_RESERVED = re.compile(r"(?:^|_)(?:reserved|unused)")
_PADDING = re.compile(r"(?:^|_)pad(?:ding)?_?\d*_*$")


def type_change(old: CType, new: CType) -> str | None:
    """The first difference, in words. A renamed typedef, a new enumerator and a hidden struct are none."""
    return _change(old, new, set())


def only_gains_const(old: CType, new: CType) -> bool:
    """Every caller of a function that took `T *` can call one that takes `const T *`."""
    if not old.pointee or not new.pointee or new.canonical != f"const {old.canonical}":
        return False
    return new.pointee.const and _layout_change(old.pointee, new.pointee, set()) is None


def _change(old: CType, new: CType, seen: _Seen) -> str | None:
    if old.canonical == new.canonical:
        return _layout_change(old, new, seen)
    if old.spelling == new.spelling:
        return f"{old.spelling} was {old.canonical}, and is {new.canonical}"
    return f"{old.spelling} -> {new.spelling}"


def _layout_change(old: CType, new: CType, seen: _Seen) -> str | None:
    if (id(old), id(new)) in seen:
        return None
    seen.add((id(old), id(new)))
    if 0 < old.length < new.length:
        return f"it took {old.length} elements, and takes {new.length}"
    if old.pointee and new.pointee:
        return _layout_change(old.pointee, new.pointee, seen)
    if old.size and new.size and old.size != new.size:
        return f"{new.spelling} had {old.size} bytes, and has {new.size}"
    values = dict(new.enumerators)
    for name, value in old.enumerators:
        if values.get(name) != value:
            return f"{name} was {value}, and is {values.get(name, 'gone')}"
    return _field_change(old, new, seen) if new.fields else None


def _field_change(old: CType, new: CType, seen: _Seen) -> str | None:
    fields = _named_fields(new)
    for name, (offset, bits, ctype) in _named_fields(old).items():
        if _is_spare(name, ctype):
            continue
        if name not in fields:
            return f"{name} is gone from {new.spelling}"
        if (offset, bits) != fields[name][:2]:
            return f"{name} has moved within {new.spelling}"
        if detail := _change(ctype, fields[name][2], seen):
            return f"{name} of {new.spelling}: {detail}"
    return None


def _is_spare(name: str, ctype: CType) -> bool:
    """Room that later releases may use. A convolution's `padding` or `pad_h` is not."""
    holds_bytes = ctype.kind is Kind.ARRAY and ctype.pointee is not None and ctype.pointee.size == 1
    looks_spare = holds_bytes or name.startswith("_") or name[-1].isdigit()
    return bool(_RESERVED.search(words(name)) or (looks_spare and _PADDING.search(words(name))))


def _named_fields(record: CType, start: int = 0) -> dict[str, tuple[int, int, CType]]:
    """The offset in bits, bit width and type of each field, those of anonymous members included."""
    fields = {}
    for field in record.fields:
        offset = start + 8 * field.offset + field.first_bit
        if field.name:
            fields[field.name] = offset, field.bits, field.type
        else:
            fields |= _named_fields(field.type, offset)
    return fields
