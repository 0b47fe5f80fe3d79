"""Fuzzes the PTX parser and printer, the launch reader, the interpreter and the specialiser."""

import json
import re

from harness import REPOSITORY, Target, main

from kernelwright import ptx
from kernelwright.core.diagnostics import InputError
from kernelwright.core.inputs import decode
from kernelwright.ptx.interpreter.data import initial_contents
from kernelwright.ptx.launch_file import launch_from_source
from kernelwright.ptx.syntax import Function, Instruction, Module, print_function, print_module

DATA = REPOSITORY / "tests/ptx/data"
MODULES = [path.read_bytes() for path in sorted(DATA.rglob("*.ptx"))]
LAUNCHES = {path.parent: path.read_bytes() for path in sorted(DATA.rglob("launch.json"))}
LAUNCH_OF_ENTRY = {json.loads(text)["entry"]: json.loads(text) for text in LAUNCHES.values()}
KERNELS = [(folder / "kernel.ptx").read_bytes() for folder in LAUNCHES if folder.parent.name == "kernels"]
EVERYTHING = (DATA / "syntax/everything.ptx").read_bytes()
MAX_STEPS = 5000


def module_of(data: bytes) -> Module:
    return Module(decode("fuzzed.ptx", data, strict=False))


def parse(data: bytes) -> None:
    """What is read is printed back unchanged, and its instructions' spelling reads the same."""
    module = module_of(data)
    for variable in module.variables.values():
        if not variable.type.endswith("ref"):
            module.initial_values(variable)
    functions = [module.function(name) for name in module.definitions]
    assert print_module(module, {f.item: print_function(f, f.body) for f in functions}) == module.source.text
    ptx.stats(module, assemble=False)
    bodies = {
        f: [s._replace(start=0) if isinstance(s, Instruction) else s for s in f.body] for f in functions
    }
    text = print_module(module, {f.item: print_function(f, body) for f, body in bodies.items()})
    again = ptx.parse_module(text)
    for function in functions:
        assert spellings(again.function(function.name)) == spellings(function)


def spellings(function: Function) -> list[str]:
    """Each reading adds its own suffix to a name that a nested scope declares again."""
    return [re.sub(r"\$scope\d+_", "", str(instruction)) for instruction in function.instructions]


def read_launch(data: bytes) -> None:
    launch = launch_from_source(decode("fuzzed.json", data))
    if sum(buffer.size for buffer in launch.buffers.values()) < 1 << 24:
        contents = initial_contents(launch)
        assert all(contents[name].nbytes == buffer.size for name, buffer in launch.buffers.items())


def launch_for(module: Module) -> dict:
    return LAUNCH_OF_ENTRY.get(module.entry().name, LAUNCH_OF_ENTRY["saxpy"]) | {"grid": 1}


def interpret(data: bytes) -> None:
    module = module_of(data)
    ptx.run(module, launch_for(module), max_steps=MAX_STEPS)


def specialise(data: bytes) -> None:
    """A changed kernel may have a race, so results are not compared; but the output is PTX."""
    module = module_of(data)
    text = ptx.specialize(module, launch_for(module), bake=len(data) % 2 == 0).text
    try:
        ptx.parse_module(text).entry()
    except InputError as failure:
        raise AssertionError(failure) from None


if __name__ == "__main__":
    main(
        {
            "parser": Target(parse, [*MODULES, *[EVERYTHING] * len(MODULES)]),
            "launch": Target(read_launch, list(LAUNCHES.values())),
            "interpreter": Target(interpret, KERNELS),
            "specialiser": Target(specialise, KERNELS),
        }
    )
