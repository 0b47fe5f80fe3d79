"""One trial: a random kernel is specialised in each way, and each result is compared with it."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from kernelwright import ptx
from kernelwright.core.diagnostics import InputError
from support.random_ptx.kernels import elementwise_kernel, general_kernel
from support.random_ptx.launches import POINTERS, nearby_launch, random_launch, random_layout, shape_rows


class Trial(NamedTuple):
    text: str
    launch: dict
    others: list  # Launches that the guarded kernel was not made for.


def random_trial(rng):
    layout, is_elementwise = random_layout(rng), rng.random() < 0.12
    threads = rng.choice([32, 64, 8, 24])
    text = elementwise_kernel(rng, layout, threads) if is_elementwise else general_kernel(rng, layout)
    launch = random_launch(rng, layout, [threads] if is_elementwise else None)
    return Trial(text, launch, [nearby_launch(rng, layout, launch, ".reqntid" in text) for _ in range(2)])


def is_valid(module, launch):
    """Whether the kernel itself runs this launch without a fault, and with a defined result."""
    try:
        return not ptx.run(module, launch, max_steps=20_000).warnings
    except InputError:
        return False


def specialised_forms(module, trial):
    """Yields a name, the text, the parameters kept, and the launches that it must be right for."""
    baked = ptx.specialize(module, trial.launch, bake=True)
    yield "baked", baked.text, baked.params, [trial.launch]
    others = [launch for launch in trial.others if is_valid(module, launch)]
    yield "guarded", ptx.specialize(module, trial.launch).text, None, [trial.launch, *others]
    pointers = [trial.launch["args"][at] for at in POINTERS.values()]
    if all((trial.launch["buffers"][p["ptr"]]["align"] | p["offset"]) % 16 == 0 for p in pointers):
        are_apart = len({pointer["ptr"] for pointer in pointers}) == len(pointers)
        with tempfile.TemporaryDirectory() as folder:
            (shapes := Path(folder, "shapes.json")).write_text(json.dumps(shape_rows(trial.launch)))
            replaced = ptx.replace(module, shapes, nc=are_apart, dynamic_shape=len(trial.text) % 4 == 0)
        yield "replaced", replaced.text, replaced.params, [trial.launch]


def check(trial, also=lambda module: None):
    """Raises if a specialised kernel differs. Returns each form's requests over the original's."""
    module, ratios = ptx.parse_module(trial.text, "original.ptx"), {}
    if not is_valid(module, trial.launch):
        return ratios
    for name, text, params, launches in specialised_forms(module, trial):
        specialised = ptx.parse_module(text, f"{name}.ptx")
        for launch in launches:
            result = ptx.verify(module, specialised, launch, params=params)
            ratios.setdefault(name, result.second.requests / max(result.first.requests, 1))
        also(specialised)
    return ratios
