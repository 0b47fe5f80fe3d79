"""`ptx stats`: what each function of a module holds."""

from collections import Counter
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.core.inputs import StrPath
from kernelwright.ptx.syntax import TYPE_BITS, Function, Instruction, Module, Variable, read_module

ACCESS_KINDS = {"ld": "load", "ldu": "load", "st": "store", "atom": "atomic", "red": "atomic"}


class AccessCount(NamedTuple):
    kind: str  # load, store or atomic
    space: str  # global, shared, local, const or generic
    size: int  # In bytes, of the whole vector.
    instructions: int


class FunctionStats(NamedTuple):
    """Counts of instructions as written, not as executed. The last three come from ptxas, for entries."""

    name: str
    kind: str  # entry or func
    line: int
    parameters: tuple[Variable, ...]
    instructions: int
    opcodes: dict[str, int]  # The commonest first.
    accesses: tuple[AccessCount, ...]  # Without those of parameters.
    registers: int | None = None
    spilled_bytes: int | None = None
    machine_instructions: int | None = None


class ModuleStats(NamedTuple):
    version: tuple[int, int]
    targets: tuple[str, ...]
    functions: tuple[FunctionStats, ...]
    architecture: str | None  # What ptxas built for, if it ran.
    warnings: tuple[Diagnostic, ...]


def stats(
    input: StrPath | Module, *, entry: str | None = None, assemble: bool = True, arch: str | None = None
) -> ModuleStats:
    """Of every function, or of one entry. With `assemble`, ptxas and nvdisasm are asked if they are there."""
    module = input if isinstance(input, Module) else read_module(input)
    names = [module.entry(entry).name] if entry else list(module.definitions)
    functions = tuple(_count(module.decode(name)) for name in names)
    counted = ModuleStats(module.version, module.targets, functions, None, ())
    return _with_resources(counted, module, entry, arch) if assemble and module.entry_names else counted


def _count(function: Function) -> FunctionStats:
    instructions = function.instructions
    forms = Counter((current.opcode, current.modifiers) for current in instructions)
    opcodes: Counter[str] = Counter()
    accesses: Counter[tuple[str, str, int]] = Counter()
    for (opcode, modifiers), count in forms.items():
        opcodes[opcode] += count
        form = Instruction(opcode, modifiers, ())
        if opcode in ACCESS_KINDS and form.space != "param" and form.types:
            size = TYPE_BITS[form.types[-1]] // 8 * form.lanes
            accesses[ACCESS_KINDS[opcode], form.space or "generic", size] += count
    return FunctionStats(
        function.name,
        function.item.kind,
        function.source.line_of(function.item.start),
        function.parameters,
        len(instructions),
        dict(opcodes.most_common()),
        tuple(AccessCount(*key, count) for key, count in sorted(accesses.items())),
    )


def _with_resources(counted: ModuleStats, module: Module, entry: str | None, arch: str | None) -> ModuleStats:
    from kernelwright.ptx import toolchain

    arch = arch or toolchain.default_architecture(module)
    try:
        resources = toolchain.assemble(module, [entry] if entry else [], architecture=arch)
    except toolchain.AssemblyError as failure:
        message = f"there are no register counts, since the module does not assemble: {failure}"
        place = module.source.span(module.items[0].start)
        return counted._replace(warnings=(warning("not-assembled", message, place),))
    if resources is None:
        return counted
    functions = tuple(
        function._replace(**resources[function.name]._asdict()) if function.name in resources else function
        for function in counted.functions
    )
    return counted._replace(functions=functions, architecture=arch)
