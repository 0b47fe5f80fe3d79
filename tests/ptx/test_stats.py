"""`ptx stats`."""

import json
import re
import subprocess
import sys
from pathlib import Path

from kernelwright import ptx
from kernelwright.ptx import toolchain

DATA = Path(__file__).parent / "data"
EVERYTHING = DATA / "syntax/everything.ptx"


def test_functions_parameters_and_accesses_are_counted(cli):
    report = json.loads(cli("ptx", "stats", EVERYTHING, "--no-assemble", "--format", "json").out)
    functions = {function["name"]: function for function in report["functions"]}
    assert (report["isa"], report["targets"], report["architecture"]) == (
        "8.4",
        ["sm_90a", "texmode_unified"],
        None,
    )
    assert list(functions) == ["plus", "twice", "stop", "bare", "control", "tensor"]
    assert functions["twice"]["opcodes"] == {"ld": 1, "shl": 1, "st": 1}
    assert [parameter["size"] for parameter in functions["tensor"]["parameters"]] == [8, 128, 4]
    assert [tuple(access.values()) for access in functions["control"]["accesses"]] == [
        ("atomic", "global", 4, 2),
        *(("load", "global", size, 1) for size in (4, 8, 16)),
        *(("store", "global", size, 1) for size in (8, 16)),
        ("store", "local", 4, 1),
    ]


def test_registers_and_machine_instructions_are_those_of_the_assembler(cli, run, need, work):
    path = DATA / "kernels/cuda_saxpy/kernel.ptx"
    command = [need("ptxas"), "-v", "-arch=sm_90", path, "-o", "saxpy.cubin"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    listing = [line for line in run("nvdisasm", "-c", "saxpy.cubin").splitlines() if line.endswith(";")]
    (function,) = ptx.stats(path, arch="sm_90").functions
    assert function.registers == int(re.search(r"Used (\d+) registers", report)[1])
    assert function.machine_instructions == sum("NOP" not in line for line in listing)
    table = cli("ptx", "stats", path, "--arch", "sm_90").out
    assert re.search(
        rf"entry +4 +\d+ +\d+ +\d+ +0 +{function.registers} +0 +{function.machine_instructions}  saxpy", table
    )
    assert ".param .f32 saxpy_param_1" in table


def test_each_entry_has_its_own_figures_and_a_device_function_has_none(need):
    need("ptxas")
    registers = {function.name: function.registers for function in ptx.stats(EVERYTHING).functions}
    assert registers["plus"] is None
    assert registers["bare"] < registers["tensor"]
    assert [function.registers for function in ptx.stats(EVERYTHING, entry="bare").functions] == [
        registers["bare"]
    ]


def test_a_module_newer_than_the_assembler_is_still_counted(need):
    need("ptxas")
    result = ptx.stats(
        ptx.parse_module(".version 99.0 .target sm_80 .entry k() { future.op.x2 a, [b, {c}]; }")
    )
    assert [warning.code for warning in result.warnings] == ["not-assembled"]
    assert result.functions[0].opcodes == {"future": 1}


def test_counts_need_no_assembler(monkeypatch):
    monkeypatch.setattr(toolchain, "find_program", lambda name: None)
    result = ptx.stats(EVERYTHING, entry="bare")
    assert (result.functions[0].instructions, result.functions[0].registers, result.warnings) == (1, None, ())


def test_counting_does_not_import_numpy():
    arguments = ["ptx", "stats", str(EVERYTHING), "--no-assemble"]
    script = f"import sys; from kernelwright.cli import main; main({arguments})"
    assert (
        subprocess.run([sys.executable, "-c", f"{script}; sys.exit('numpy' in sys.modules)"]).returncode == 0
    )
