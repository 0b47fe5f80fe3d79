"""What NVIDIA's assembler makes of a module, where it is installed."""

import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from glob import escape, glob
from typing import NamedTuple

from kernelwright.core.inputs import depend_on, depend_on_environment
from kernelwright.ptx.syntax import Module

# CUDA 13 no longer builds for older cards, but reads their PTX.
_OLDEST_ARCHITECTURE = 75
_STAND_IN = "sm_80"


class Resources(NamedTuple):
    registers: int
    spilled_bytes: int
    machine_instructions: int | None  # Without NOPs; None without nvdisasm.


class AssemblyError(Exception):
    """The assembler's own message."""


def find_program(name: str) -> str | None:
    """On PATH, or in one of NVIDIA's wheels."""
    wheels = importlib.util.find_spec("nvidia")
    roots = (wheels.submodule_search_locations if wheels else None) or []
    folders = sorted(folder for root in roots for folder in glob(os.path.join(escape(root), "*", "bin")))
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(folders))


def default_architecture(module: Module) -> str:
    if module.architecture < _OLDEST_ARCHITECTURE:
        return _STAND_IN
    return next(target for target in module.targets if target[-2:-1].isdigit()).replace("compute", "sm")


def assemble(
    module: Module,
    entries: Sequence[str] = (),
    *,
    architecture: str | None = None,
    max_registers: int | None = None,
    disassemble: bool = True,
) -> dict[str, Resources] | None:
    """What each of these entries needs, or each of the module. None without ptxas; raises AssemblyError."""
    ptxas = find_program("ptxas")
    if ptxas is None:
        depend_on_environment()  # It may be installed before the next run.
        return None
    depend_on(ptxas)
    options = [f"--gpu-name={architecture or default_architecture(module)}", "--verbose"]
    options += [f"--entry={','.join(entries)}"] if entries else []
    options += [f"--maxrregcount={max_registers}"] if max_registers else []
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "module.ptx"), "wb") as file:
            file.write(module.source.text.encode(errors="surrogateescape"))
        report = _output([ptxas, *options, "module.ptx", "-o", "module.cubin"], folder)
        nvdisasm = find_program("nvdisasm") if disassemble else None
        counts = _instruction_counts(_output([nvdisasm, "-c", "module.cubin"], folder)) if nvdisasm else {}
    resources = {}
    for part in report.split("Compiling entry function '")[1:]:
        name = part.partition("'")[0]
        # What the entry's callees spill follows its own figure.
        registers, spills = re.search(r"Used (\d+) reg", part), re.findall(r"(\d+) bytes spill stores", part)
        if registers and spills:
            resources[name] = Resources(int(registers[1]), sum(map(int, spills)), counts.get(name))
    return resources


def entry_resources(module: Module, entry: str, max_registers: int | None) -> Resources | None:
    """`assemble` for one entry, without its count of instructions."""
    resources = assemble(module, [entry], max_registers=max_registers, disassemble=False)
    return resources.get(entry) if resources else None


def _output(command: list[str], folder: str) -> str:
    try:
        command = [os.path.abspath(command[0]), *command[1:]]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as failure:
        raise AssemblyError(f"`{command[0]}` does not start: {failure.strerror}") from None
    if result.returncode:
        faults = [line for line in result.stderr.splitlines() if re.search(r"\b(error|fatal)\b", line)]
        raise AssemblyError(
            " ".join(faults[0].split()) if faults else f"`{command[0]}` exits {result.returncode}"
        )
    return result.stdout + result.stderr


def _instruction_counts(listing: str) -> dict[str, int]:
    sections = re.split(r"\.section\s+\.text\.([\w$]+)", listing)
    instruction = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(?!NOP\b)[@A-Z{]")
    return {
        name: len(instruction.findall(code))
        for name, code in zip(sections[1::2], sections[2::2], strict=True)
    }
