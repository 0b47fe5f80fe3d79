"""What a specialised kernel takes and assumes, as JSON for a host and as a comment for a reader."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from kernelwright.ptx.specializer.assumptions import Assumptions, Place, Reliance
from kernelwright.ptx.syntax import Function

FORMAT_VERSION = 1


def manifest(
    entry: Function, kept: Sequence[int], assumptions: Assumptions, reliance: Reliance, baked: bool
) -> dict[str, Any]:
    def pointer(place: Place) -> dict[str, Any]:
        return {"param": place[0], "offset": place[1]}

    return {
        "version": FORMAT_VERSION,
        "entry": entry.name,
        "baked": baked,
        "params": list(kept),
        "grid": assumptions.grid and list(assumptions.grid),
        "block": assumptions.block and list(assumptions.block),
        "values": [
            {"param": position, "offset": start, "size": size, "bits": f"{bits:#x}"}
            for (position, start, size), bits in sorted(reliance.values.items())
        ],
        "aligned": [
            pointer(place) | {"bytes": multiple} for place, multiple in sorted(reliance.alignments.items())
        ],
        "equal": [[pointer(first), pointer(place)] for place, first in sorted(reliance.equal.items())],
        "apart": [
            [
                pointer(place) | {"range": extent and list(extent)}
                for place, extent in zip(places, extents, strict=True)
            ]
            for places, extents in sorted(reliance.apart.items())
        ],
    }


def head_comment(entry: Function, manifest: dict[str, Any]) -> str:
    def name(field: dict[str, Any]) -> str:
        return entry.parameters[int(field["param"])].name + (f"+{field['offset']}" if field["offset"] else "")

    lines = [f"the {kind} is {manifest[kind]}" for kind in ("grid", "block") if manifest[kind]]
    lines += [f"{name(field)} is {field['bits']}" for field in manifest["values"]]
    lines += [f"{name(field)} is a multiple of {field['bytes']}" for field in manifest["aligned"]]
    lines += [f"{name(first)} equals {name(second)}" for first, second in manifest["equal"]]
    lines += [f"{name(first)} and {name(second)} do not overlap" for first, second in manifest["apart"]]
    title = (
        f"// kernelwright baked {entry.name} for one launch. It takes the parameters {manifest['params']}.\n"
    )
    return title + "".join(f"// It assumes, and does not test, that {line}.\n" for line in lines)
