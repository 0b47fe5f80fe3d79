"""Damaged kernels and shape files through the passes: the result is an error, or a module that parses."""

from functools import partial

from harness import REPOSITORY, Target, main

from kernelwright import ptx
from kernelwright.core.source import Source
from kernelwright.ptx.specializer.descriptors import read_rows

DATA = REPOSITORY / "tests/ptx/data"


def specialize(data: bytes) -> None:
    module = ptx.parse_module(data.decode(errors="surrogateescape"))
    for name in module.entry_names[:2]:
        entry = module.entry(name)
        scalars = [
            at
            for at, parameter in enumerate(entry.parameters)
            if parameter.type == "u32" and not parameter.shape
        ]
        facts = partial(
            ptx.specialize, module, entry=name, values=dict.fromkeys(scalars, 52), grid=3, align=16
        )
        block = None if entry.sizes("reqntid") or entry.sizes("maxntid") else 32
        for result in (facts(block=block, no_overlap=True, bake=True), facts()):
            ptx.parse_module(result.text).entry(name)


def shapes(data: bytes) -> None:
    assert all(len(row) % 2 for row in read_rows(Source("shapes.json", data.decode(errors="replace"))))


def seeds(name: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted(DATA.glob(f"*/*/{name}"))]


if __name__ == "__main__":
    main({"passes": Target(specialize, seeds("kernel.ptx")), "shapes": Target(shapes, seeds("shapes.json"))})
