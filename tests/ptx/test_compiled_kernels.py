"""Kernels that nvcc compiles now: the interpreter gets them right, and so does the specialiser."""

import ctypes

import numpy as np
import pytest
from support.ptx_compiled import (
    ELEMENTWISE,
    SOURCES,
    THREADS,
    check_specialisations,
    elementwise_launch,
    rows_launch,
)

from kernelwright import ptx
from kernelwright.ptx.interpreter.data import initial_contents
from kernelwright.ptx.launch_file import parse_launch


def odd_first(rows):
    return np.array([np.pad(row[row % 2 == 1], (0, np.sum(row % 2 == 0))) for row in rows])


def totals(rows):
    expected = np.zeros_like(rows)
    expected[:, 1], expected[0, 0] = rows.sum(1), rows.sum()
    return expected


COOPERATIVE = {
    "scan_rows": lambda rows: rows.cumsum(1),
    "sort_rows": np.sort,
    "keep_odd": odd_first,
    "total": totals,
    "halves": lambda rows: np.maximum(rows % 32 * 3 - 40, -37) + 2,
}


@pytest.fixture(scope="module")
def compiled(run, need):
    need("g++")
    modules = {}

    def module(source, *options):
        if (source, options) not in modules:
            text = run("nvcc", "-ptx", "-arch=sm_80", "-fmad=false", *options, SOURCES / source, "-o", "-")
            modules[source, options] = ptx.parse_module(text, source)
        return modules[source, options]

    return module


@pytest.fixture(scope="module")
def on_processor(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("host") / "elementwise.so"
    run(
        "g++",
        "-std=c++17",
        "-ffp-contract=off",
        "-shared",
        "-fPIC",
        "-xc++",
        SOURCES / "elementwise.cu",
        "-o",
        path,
    )
    library = ctypes.CDLL(str(path))

    def results(launch):
        buffers = initial_contents(parse_launch(launch))
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in buffers.values()]
        for thread in range(THREADS):
            ctypes.c_uint.in_dll(library, "thread_index").value = thread
            library[launch["entry"]](*pointers, *(argument["s32"] for argument in launch["args"][3:]))
        return buffers["out"]

    return results


def assert_matches(found, expected, name):
    if name.startswith("library"):
        tolerance = 32 * np.finfo(found.dtype).eps
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    else:
        assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_results_are_those_of_the_same_source_on_the_processor(compiled, on_processor, name):
    launch = elementwise_launch(name)
    comparison = check_specialisations(compiled("elementwise.cu"), launch)
    assert_matches(comparison.first.buffers["out"], on_processor(launch), name)


def test_a_debug_build_gives_the_same_results(compiled, on_processor):
    module = compiled("elementwise.cu", "-G")
    for name in ELEMENTWISE:
        launch = elementwise_launch(name)
        result = ptx.specialize(module, launch, bake=True)
        comparison = ptx.verify(module, ptx.parse_module(result.text), launch, params=result.params)
        assert_matches(comparison.first.buffers["out"], on_processor(launch), name)


@pytest.mark.parametrize("name", COOPERATIVE)
def test_threads_that_work_together(compiled, name):
    buffers = check_specialisations(compiled("cooperative.cu"), rows_launch(name)).first.buffers
    assert np.array_equal(buffers["out"], COOPERATIVE[name](buffers["in"]))
