import os
import re
from pathlib import Path

import pytest
from support.editing import replace, settle

from kernelwright import __version__

GENERATORS = {"Ninja": "ninja", "Unix Makefiles": "make"}
MANUAL = Path(__file__).parents[2] / "docs/build.md"

PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(sequence CXX)
find_package(Kernelwright {__version__} EXACT CONFIG REQUIRED)
kernelwright_matrix_struct(arguments INPUT suite.yaml OUTPUT arguments.h
  INCLUDE_DIRECTORIES "first dir" "second dir" OPTIONS --dialect plain)
add_library(user OBJECT user.cc)
target_include_directories(user PRIVATE "${{CMAKE_CURRENT_BINARY_DIR}}")
add_dependencies(user arguments)
"""


def arguments(kind):
    return f"Arguments:\n- n: {kind}\n"


@pytest.fixture
def source(write, work):
    write("a source/CMakeLists.txt", PROJECT)
    write("a source/suite.yaml", "include: common.yaml\nTests:\n- {n: 1}\n")
    write("a source/second dir/common.yaml", arguments("c_int8"))
    write("a source/user.cc", '#include "arguments.h"\n')
    (work / "a source/first dir").mkdir()
    return work / "a source"


@pytest.mark.parametrize("generator", GENERATORS)
def test_each_edit_rebuilds_just_what_it_must(source, work, cli, run, need, generator):
    need(GENERATORS[generator])
    package = cli("--cmake-dir").out.strip()
    run("cmake", "-S", source, "-B", "a build", "-G", generator, f"-DKernelwright_DIR={package}")
    version = tuple(map(int, re.search(r"(\d+)\.(\d+)", run("cmake", "--version")).groups()))
    # These Makefiles never forget a deleted input, and so keep running the generator.
    forgets = generator == "Ninja" or version >= (4, 0)

    def build():
        log = run("cmake", "--build", "a build")
        settle()
        return log.count("kernelwright matrix struct"), log.count("Building CXX")

    assert (build(), build()) == ((1, 1), (0, 0))
    (source / "second dir/common.yaml").touch()
    assert (build(), build()) == ((1, 0), (0, 0))
    replace(source / "second dir/common.yaml", "c_int8", "c_int16")
    assert (build(), build()) == ((1, 1), (0, 0))
    (source / "first dir/common.yaml").write_text(arguments("c_int32"))
    assert (build(), build()) == ((1, 1), (0, 0))
    replace(source / "suite.yaml", "include: common.yaml\n", arguments("c_int64"))
    (source / "first dir/common.yaml").unlink()
    assert build() == (1, 1)
    assert build() in ([(0, 0)] if forgets else [(0, 0), (1, 0)])
    (work / "a build/arguments.h").unlink()
    assert build() == (1, 1)
    assert build() in ([(0, 0)] if forgets else [(0, 0), (1, 0)])


def test_the_other_functions_write_what_their_commands_do(miniblas, cli, run, need):
    need("ninja")
    calls = {
        "scan signatures kernels": "INPUT kernels",
        "trace api include/miniblas.h -D X=1": "INPUT include/miniblas.h DEFINITIONS X=1",
        "matrix expand tests/suite.yaml": "INPUT tests/suite.yaml",
        "matrix reduce tests/suite.yaml --strength 2": "INPUT tests/suite.yaml OPTIONS --strength 2",
        "matrix launcher --dialect rocblas -o -": "OPTIONS --dialect rocblas",
        "ptx replace ptx/negate.ptx ptx/negate.shapes.json - nc": (
            "INPUT ptx/negate.ptx SHAPES ptx/negate.shapes.json OPTIONS nc"
        ),
    }
    names = {command: "_".join(command.split()[:2]) for command in calls}
    lines = [
        f"kernelwright_{names[command]}({names[command]} OUTPUT out/{names[command]} {calls[command]})"
        for command in calls
    ]
    head = [
        "cmake_minimum_required(VERSION 3.20)",
        "project(all NONE)",
        "find_package(Kernelwright REQUIRED)",
    ]
    (miniblas / "CMakeLists.txt").write_text("\n".join([*head, *lines, ""]))
    run("cmake", "-B", "build", "-G", "Ninja", f"-DKernelwright_DIR={cli('--cmake-dir').out.strip()}")
    run("cmake", "--build", "build")
    for command, name in names.items():
        assert (miniblas / "build/out" / name).read_bytes() == cli(*command.split()).data != b""


def test_the_example_builds_passes_and_then_rests(miniblas, run, need):
    need("ninja")
    settle()
    run("cmake", "-B", "build", "-G", "Ninja")
    run("cmake", "--build", "build")
    assert "100% tests passed" in run("ctest", "--test-dir", "build", "--output-on-failure")
    assert "no work to do" in run("cmake", "--build", "build")


def test_the_manuals_meson_rule(miniblas, run, need):
    need("ninja")
    [rule] = re.findall(r"```meson\n(.*?)```", MANUAL.read_text(), re.S)
    (miniblas / "meson.build").write_text(f"project('miniblas')\n{rule}")
    run("meson", "setup", "build")

    def ran():
        log = run("ninja", "-C", "build")
        settle()
        return "no work to do" not in log, os.stat("build/suite.data").st_mtime_ns

    _, first = ran()
    assert ran() == (False, first)
    (miniblas / "tests/common.yaml").touch()
    assert (ran(), ran()) == ((True, first), (False, first))
    replace("tests/common.yaml", "alpha: 1.0", "alpha: 2.0")
    assert ran()[1] > first


def test_the_manuals_make_rule(miniblas, run):
    [rule] = re.findall(r"```make\n(.*?)```", MANUAL.read_text(), re.S)
    (miniblas / "Makefile").write_text(rule)

    def runs():
        log = run("make") + run("make")
        settle()
        return log.count("kernelwright")

    assert (runs(), runs()) == (1, 0)
    (miniblas / "tests/common.yaml").touch()
    assert runs() == 1
    (miniblas / "suite.data").unlink()
    assert (runs(), (miniblas / "suite.data").exists()) == (1, True)
