"""Fixtures that all tools' tests share. Helpers of one tool are modules in `tests/support/`."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from kernelwright.cli import main

REPOSITORY = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", deadline=None, database=None, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


class Result(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """A cache of the tests' own, and on PATH this Python's scripts and the programs in NVIDIA's wheels."""
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations if wheels else []
    bundled = [str(folder) for root in roots for folder in Path(root).glob("*/bin")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELWRIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"], *bundled]))
        yield


@pytest.fixture
def work(tmp_path, monkeypatch):
    """An empty folder, made the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write(work):
    """`write("a/b.yaml", text_or_bytes)` makes a file in the current folder, and returns its path."""

    def write_file(name, content):
        path = work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def cli(capfdbinary):
    """`cli("matrix", "expand", path)` runs the command in this process."""

    def run(*arguments):
        capfdbinary.readouterr()
        status = main([str(argument) for argument in arguments])
        sys.stdout.flush()
        out, err = capfdbinary.readouterr()
        assert status != 70, err.decode()
        return Result(status, out, err.decode(errors="replace"))

    return run


@pytest.fixture(scope="session")
def need():
    """`need("ptxas")` is the program's path, or skips the test."""

    def find(program):
        return shutil.which(program) or pytest.skip(f"needs `{program}` on PATH")

    return find


@pytest.fixture(scope="session")
def run(need):
    """`run("g++", ...)` runs a program that must succeed, and returns its standard output."""

    def run_program(program, *arguments, **options):
        program = str(program)
        command = [program if os.sep in program else need(program), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
        assert result.returncode == 0, f"{command} exits {result.returncode}\n{result.stdout}{result.stderr}"
        return result.stdout

    return run_program


@pytest.fixture(scope="session")
def shared():
    """The folder of real inputs and reference programs beside the repository, or skips the test."""
    folder = REPOSITORY.parent / "shared"
    return folder if folder.is_dir() else pytest.skip("needs the corpus in ../shared")


@pytest.fixture
def miniblas(tmp_path, monkeypatch):
    """A fresh copy of the example library, made the current folder."""
    leftovers = shutil.ignore_patterns("generated", "build")
    copy = shutil.copytree(REPOSITORY / "examples/miniblas", tmp_path / "miniblas", ignore=leftovers)
    monkeypatch.chdir(copy)
    return copy
