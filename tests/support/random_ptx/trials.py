"""One trial: a random kernel is specialised in each way, and each result is compared with it."""

import json
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from kernelwright import ptx
from kernelwright.core.diagnostics import InputError
from kernelwright.ptx.launch import Pointer, fields
from kernelwright.ptx.launch_file import parse_launch
from kernelwright.ptx.specializer.pipeline import OPTIONAL_PASSES
from support.random_ptx import launches
from support.random_ptx.elementwise import Elementwise
from support.random_ptx.kernels import arithmetic_kernel, general_kernel
from support.random_ptx.launches import POINTERS


class Trial(NamedTuple):
    text: str
    launch: dict
    others: list  # Launches that the guarded kernel was not made for.
    extra: str  # Which other way to specialise it is tried, beside baked and guarded.
    settings: dict  # For those two.


class Form(NamedTuple):
    name: str
    text: str
    params: tuple | None  # The parameters that it keeps, if not all.
    launches: list  # It must be right for each.


def random_trial(rng):
    layout, kind = (
        launches.random_layout(rng),
        rng.choice(["general"] * 5 + ["elementwise", "arithmetic"] * 2),
    )
    is_alone = kind != "arithmetic" and rng.random() < 0.2
    threads = 1 if is_alone else rng.choice([32, 64, 8, 24])
    if kind == "elementwise":
        text = Elementwise(rng, layout, threads).build()
    else:
        text = (general_kernel if kind == "general" else arithmetic_kernel)(rng, layout)
    launch = launches.random_launch(rng, layout, [threads] if is_alone or kind == "elementwise" else None)
    if is_alone:
        launch["grid"] = [1]
        others = [launches.in_one_buffer(rng, layout, launch) for _ in range(4)]
        launch = others.pop() if rng.random() < 0.3 else launch
    else:
        others = [launches.nearby_launch(rng, layout, launch, ".reqntid" in text) for _ in range(2)]
    extra = rng.choice(["replaced", "replaced", "dynamic", "options", "run time"])
    tuned = [{"unroll_budget": rng.choice([0, 30, 100])}, {"disable": [rng.choice(sorted(OPTIONAL_PASSES))]}]
    return Trial(text, launch, others, extra, rng.choice([{}, {}, {}, *tuned]))


def is_valid(module, launch):
    """Whether the kernel itself runs this launch without a fault, and with a defined result."""
    try:
        return not ptx.run(module, launch, max_steps=20_000).warnings
    except InputError:
        return False


def specialised_forms(module, trial):
    launch = trial.launch
    valid = [launch, *(other for other in trial.others if is_valid(module, other))]
    baked = ptx.specialize(module, launch, bake=True, **trial.settings)
    yield Form("baked", baked.text, baked.params, [launch])
    yield Form("guarded", ptx.specialize(module, launch, **trial.settings).text, None, valid)
    pointers = [launch["args"][at] for at in POINTERS.values()]
    is_aligned = all(
        (launch["buffers"][item["ptr"]]["align"] | item["offset"]) % 16 == 0 for item in pointers
    )
    if trial.extra == "options":
        values = {
            at: item[key] for at, item in enumerate(launch["args"]) for key in item.keys() & {"u32", "u64"}
        }
        sizes = {name: launch[name] for name in ("grid", "block") if name not in launch["runtime"]}
        yield Form(
            "options",
            ptx.specialize(module, values=values, align=16, no_overlap=True, **sizes).text,
            None,
            valid,
        )
    elif trial.extra == "run time" or not is_aligned:
        variant = ptx.Kernel(module).variant(
            launch["grid"], launch["block"], host_arguments(parse_launch(launch))
        )
        yield Form("run time", variant.ptx, None, [launch])
    else:
        are_apart = len({pointer["ptr"] for pointer in pointers}) == len(pointers)
        with tempfile.TemporaryDirectory() as folder:
            (shapes := Path(folder, "shapes.json")).write_text(json.dumps(launches.shape_rows(launch)))
            replaced = ptx.replace(module, shapes, nc=are_apart, dynamic_shape=trial.extra == "dynamic")
        yield Form("replaced", replaced.text, replaced.params, [launch])


def host_arguments(launch):
    """What a Python program would pass: arrays that are aligned and overlap as the launch's, and bytes."""
    arguments = []
    for argument in launch.arguments:
        if isinstance(argument, Pointer):
            buffer = launch.buffers[argument.buffer]
            address = (1 + list(launch.buffers).index(buffer.name) << 32) - buffer.alignment + argument.offset
            interface = {
                "data": (address, False),
                "shape": (buffer.size - argument.offset,),
                "typestr": "|u1",
            }
            arguments.append(SimpleNamespace(__cuda_array_interface__=interface))
        else:
            bits = sum(field.bits << 8 * offset for offset, field in fields(argument))
            data = bits.to_bytes(argument.size, "little")
            arguments.append(
                np.frombuffer(data, np.float32)[0] if getattr(argument, "type", "") == "f32" else bits
            )
    return arguments


def check(trial, also=lambda module: None):
    """Raises if a specialised kernel differs. Returns each form's requests over the original's."""
    module, ratios = ptx.parse_module(trial.text, "original.ptx"), {}
    if not is_valid(module, trial.launch):
        return ratios
    for form in specialised_forms(module, trial):
        specialised = ptx.parse_module(form.text, f"{form.name}.ptx")
        for launch in form.launches:
            result = ptx.verify(module, specialised, launch, params=form.params)
            ratios.setdefault(form.name, result.second.requests / max(result.first.requests, 1))
        also(specialised)
    return ratios
