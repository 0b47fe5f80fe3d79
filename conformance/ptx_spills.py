"""Asks ptxas whether any specialisation of these modules' entries starts to spill, or fits fewer blocks.

Each entry gets random launches, guarded and baked, each for one of several GPUs.
`tests/ptx/data/cuda/registers.cu` has kernels to try.
"""

import argparse
import random
import re
import sys
from collections import Counter
from functools import cache
from math import prod
from pathlib import Path
from unittest import mock

from kernelwright import ptx
from kernelwright.ptx.specializer.budget import misfit, takes_any_block
from kernelwright.ptx.specializer.judge import Judge, surroundings
from kernelwright.ptx.toolchain import assemble

BLOCKS = (32, 64, 128, 256, 384, 512, 640, 768, 1024)
SCALARS = (2, 3, 4, 8, 16, 32, 100, 128, 1000, 1024, 4096)
MAX_REGISTERS = (None, None, None, None, None, None, 32, 48, 64, 96, 128)


def single_entries(path):
    """Each entry in a module of its own, so that ptxas need not read the others."""
    module = ptx.read_module(path)
    for name in module.entry_names:
        item = module.definitions[name]
        yield name, module.source.text[item.start : item.end].join(surroundings(module, item))


@cache
def retargeted(text, architecture):
    return ptx.parse_module(re.sub(r"\.target\s+sm_\d+\b", f".target {architecture}", text, count=1))


def random_options(entry, rng):
    declared = entry.sizes("reqntid") or entry.sizes("maxntid")
    counts = [
        at
        for at, parameter in enumerate(entry.parameters)
        if parameter.type in ("u32", "s32") and not parameter.shape
    ]
    return {
        "values": {position: rng.choice(SCALARS) for position in counts if rng.random() < 0.8},
        "grid": rng.choice((None, 4, 64, 1000)),
        "block": None if rng.random() < 0.2 else declared or rng.choice(BLOCKS),
        "align": rng.choice((4, 16, 16)),
        "no_overlap": rng.random() < 0.8,
        "max_registers": rng.choice(MAX_REGISTERS),
        "bake": rng.random() < 0.5,
    }


@cache
def resources(module, name, max_registers):
    return assemble(module, [name], max_registers=max_registers, disassemble=False)[name]


def can_launch(registers, block):
    warps = -(-prod(block if isinstance(block, tuple) else [block or 1]) // 32)
    return (registers + -registers % 8) * 32 * (warps + -warps % 4) <= 65536


def outcome(module, name, options):
    """What became of one specialisation, and what is wrong with it."""
    before = resources(module, name, options["max_registers"])
    if not can_launch(before.registers, options["block"]):
        return "not launchable", None
    with mock.patch.object(Judge, "original", autospec=True, side_effect=Judge.original) as asked:
        result = ptx.specialize(module, entry=name, **options)
    if result.warnings:
        kind = "left for its registers" if "registers" in result.warnings[0].message else "left for its form"
    else:
        held_back = any("registers" in remark.message for remark in result.remarks)
        kind = "rebuilt with fewer passes" if held_back else "rebuilt"
    rewritten = ptx.parse_module(result.text)
    after = resources(rewritten, name, options["max_registers"])
    fault = misfit(before, after, takes_any_block(rewritten.entry(name)))
    return kind + ", in doubt" * asked.called, fault


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="+", type=Path, metavar="PTX")
    parser.add_argument("--launches", type=int, default=4, metavar="N", help="for each entry")
    parser.add_argument("--arch", default="sm_80,sm_86,sm_90,sm_100", metavar="SM,...")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unasked", action="store_true", help="specialise as a machine without ptxas does")
    options = parser.parse_args()
    if options.unasked:
        Judge.original = lambda *_: None
    counts, faults = Counter(), 0
    for path in options.modules:
        for name, text in single_entries(path):
            rng = random.Random(f"{options.seed} {path.name} {name}")
            for _ in range(options.launches):
                module = retargeted(text, rng.choice(options.arch.split(",")))
                facts = random_options(module.entry(name), rng)
                kind, fault = outcome(module, name, facts)
                counts[kind] += 1
                if fault:
                    faults += 1
                    print(f"{path}: {name}, {module.targets[0]}, {facts}: {kind}; {fault}", flush=True)
            resources.cache_clear()
            retargeted.cache_clear()
    for kind, count in counts.most_common():
        print(f"{count:6,} {kind}")
    print(f"{counts.total():6,} in all; {faults} spill more than the original, or fit fewer blocks")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
