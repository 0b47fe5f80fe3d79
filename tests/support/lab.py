"""Builds the programs in tests/trace/programs for a machine, and runs them under the tracer."""

import os
import shutil
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from kernelwright import trace

PROGRAMS = Path(__file__).parent.parent / "trace/programs"
MACHINES = ["native"] if os.uname().machine == "aarch64" else ["native", "aarch64"]


class Run(NamedTuple):
    status: int
    out: str
    path: Path

    def calls(self, **filters):
        return list(trace.read_calls(trace.open_recording(self.path, **filters)))

    def report(self, **filters):
        return trace.report(trace.open_recording(self.path, **filters))

    def counts(self):
        return Counter({row.name: row.calls for row in self.report().functions})


class Lab:
    """AArch64 programs are cross-compiled, and run by qemu."""

    def __init__(self, machine, folder):
        self.folder = folder
        is_native = machine == "native"
        self.cc, self.cxx = ("cc", "c++") if is_native else ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++")
        self.emulator = [] if is_native else ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        for program in (self.cc, self.cxx, *self.emulator[:1]):
            if not shutil.which(program):
                pytest.skip(f"needs `{program}` on PATH")
        folder.mkdir()
        self.library = self.build("liblab.so", "lab.c", f"-Wl,--version-script={PROGRAMS}/lab.map")
        self.build("plugin.so", "plugin.c", "-llab")
        self.build("loader", "loader.c")
        self.build("client", "client.c", "-llab", "-pthread")

    def build(self, name, source, *flags):
        output = self.folder / name
        if not output.exists():
            compiler = self.cxx if str(source).endswith(".cc") else self.cc
            command = [compiler, "-O2", "-w", f"-I{PROGRAMS}", PROGRAMS / source, "-o", output]
            command += ["-shared", "-fPIC"] if ".so" in name else []
            subprocess.run([*command, f"-L{self.folder}", f"-Wl,-rpath,{self.folder}", *flags], check=True)
        return output

    def prepare(self, command, **options):
        options = {"header": PROGRAMS / "lab.h", "library": self.library} | options
        with mock.patch.dict(os.environ, CC=self.cc):
            return trace.prepare_recording(command, "calls.trace", **options)

    def record(self, program, *arguments, status=0, without=(), **options):
        """In the current folder. `without` names variables that the program is not to get."""
        command = [*self.emulator, self.folder / program, *map(str, arguments)]
        launch = self.prepare(command, **options)
        environment = {name: value for name, value in launch.environment.items() if name not in without}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        assert self.emulator or not done.stderr  # qemu's own loader is offered the tracer too, and says so.
        return Run(done.returncode, done.stdout, Path("calls.trace").resolve())


@cache
def _lab(machine, base):
    return Lab(machine, base / f"lab-{machine}")


@pytest.fixture
def native(work, tmp_path_factory):
    return _lab("native", tmp_path_factory.getbasetemp())


@pytest.fixture(params=MACHINES)
def lab(request, work, tmp_path_factory):
    return _lab(request.param, tmp_path_factory.getbasetemp())
