"""The test at the start of a guarded kernel. It reads only parameters and launch sizes, so is uniform."""

from __future__ import annotations

from kernelwright.ptx.specializer.assumptions import Place, Reliance
from kernelwright.ptx.ssa.values import to_signed
from kernelwright.ptx.syntax import Function


def guard_lines(entry: Function, reliance: Reliance, prefix: str, label: str) -> list[str]:
    """Lines that branch to `label` if all that is relied on holds."""
    holds, word, wide, other = (f"%{prefix}_{name}" for name in ("holds", "word", "wide", "other"))
    lines = [
        f".reg .pred {holds};",
        f".reg .b32 {word};",
        f".reg .b64 {wide}, {other};",
        f"mov.pred {holds}, 1;",
    ]

    def load(register: str, place: Place, size: int = 8) -> None:
        position, start = place
        address = entry.parameters[position].name + (f"+{start}" if start else "")
        lines.append(f"ld.param.{'u' if size < 4 else 'b'}{8 * size} {register}, [{address}];")

    def require(relation: str, register: str, value: int | str) -> None:
        bits = 32 if register == word else 64
        shown = to_signed(value, bits) if isinstance(value, int) else value
        lines.append(f"setp.{relation}.and.u{bits} {holds}, {register}, {shown}, {holds};")

    for name, size in sorted(reliance.sizes.items()):
        lines.append(f"mov.u32 {word}, {name};")
        require("eq", word, size)
    for (position, start, size), bits in sorted(reliance.values.items()):
        load(register := wide if size == 8 else word, (position, start), size)
        require("eq", register, bits)
    for place, first in sorted(reliance.equal.items()):
        load(wide, place)
        load(other, first)
        require("eq", wide, other)
    for multiple in sorted(set(reliance.alignments.values())):
        first, *rest = sorted(place for place, wanted in reliance.alignments.items() if wanted == multiple)
        load(wide, first)
        for place in rest:
            load(other, place)
            lines.append(f"or.b64 {wide}, {wide}, {other};")
        lines += f"cvt.u32.u64 {word}, {wide};", f"and.b32 {word}, {word}, {multiple - 1};"
        require("eq", word, 0)
    for (first, second), (one, two) in sorted(reliance.apart.items()):
        assert one
        assert two
        # They overlap if the distance between the pointers lies in a window; one test covers both ends.
        nearest, farthest = two[0] - one[1] + 1, two[1] - one[0] - 1
        load(wide, first)
        load(other, second)
        lines += f"sub.s64 {wide}, {wide}, {other};", f"add.s64 {wide}, {wide}, {-nearest};"
        require("gt", wide, farthest - nearest)
    lines.append(f"@{holds} bra.uni {label};")
    return ["\t{", *[f"\t{line}" for line in lines], "\t}"]
