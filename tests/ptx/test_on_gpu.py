"""On a GPU, the original, guarded and baked kernels agree with each other and with the interpreter."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from support.gpu import Device, NoDeviceError
from support.ptx_compiled import ELEMENTWISE, SOURCES, elementwise_launch
from support.random_ptx.trials import random_trial, specialised_forms

from kernelwright import ptx
from kernelwright.ptx.interpreter.data import initial_contents
from kernelwright.ptx.launch_file import as_launch

pytestmark = pytest.mark.gpu

DATA = Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def device(need):
    try:
        found = Device()
    except NoDeviceError as reason:
        pytest.skip(str(reason))
    need("ptxas")
    return found


def for_device(device, text):
    """The samples use nothing that their target has and an older card lacks."""
    return re.sub(r"(?<=\.target sm_)\d+", lambda target: str(min(int(target[0]), device.architecture)), text)


def assert_agree(found, expected, tolerance=0):
    for name, array in expected.items():
        if tolerance and array.dtype.kind == "f":
            np.testing.assert_allclose(found[name], array, rtol=tolerance, atol=tolerance, err_msg=name)
        else:
            assert found[name].tobytes() == array.tobytes(), name


def check_forms(device, module, launch, tolerance):
    """Only the interpreter gets a tolerance: it does not fuse or approximate as the card does."""
    launch, text = as_launch(launch), module.source.text
    contents = initial_contents(launch)
    original = device.run(text, launch, contents)
    assert_agree(original, ptx.run(module, launch).buffers, tolerance)
    has_unordered_sums = re.search(r"\b(atom|red)\.[\w.]*add\.f", text)
    for bake in (False, True):
        result = ptx.specialize(module, launch, bake=bake)
        found = device.run(result.text, launch.keeping(result.params), contents)
        assert_agree(found, original, tolerance if has_unordered_sums else 0)


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*/launch.json")), ids=lambda path: path.parent.name)
def test_sample_kernels(device, path):
    module = ptx.parse_module(for_device(device, path.with_name("kernel.ptx").read_text()))
    check_forms(device, module, path, json.loads(path.read_text())["tolerance"])


def test_compiled_kernels(device, run):
    text = run("nvcc", "-ptx", "-arch=sm_75", "-fmad=false", SOURCES / "elementwise.cu", "-o", "-")
    for name, (dtype, _) in ELEMENTWISE.items():
        tolerance = 32 * np.finfo(dtype).eps if name.startswith("library") else 0
        check_forms(device, ptx.parse_module(text), elementwise_launch(name), tolerance)


@pytest.mark.parametrize("seed", range(100))
def test_random_kernels_and_launches_that_fail_the_guard(device, seed):
    trial = random_trial(random.Random(seed))
    if device.architecture < 90:
        pytest.skip("needs sm_90, for packed integer instructions")
    for _, text, params, launches in specialised_forms(ptx.parse_module(trial.text), trial):
        for launch in map(as_launch, launches):
            contents = initial_contents(launch)
            found = device.run(text, launch if params is None else launch.keeping(params), contents)
            assert_agree(found, device.run(trial.text, launch, contents))
