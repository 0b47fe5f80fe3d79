import json

import pytest
from support.ops import entry

from kernelwright import ops
from kernelwright.core.diagnostics import InputError


def test_an_operator_is_shown_with_its_legacy_names_chain_and_kernels(cli, miniblas):
    text = cli("ops", "show", "scale", "ops", "--kernels", "kernels").out
    for part in (
        "scal  (dense, common)",
        "legacy name scale",
        "float alpha  (legacy scale)",
        "backward    scal_grad",
        "void (const Context& dev_ctx, const DenseTensor& x, float alpha, DenseTensor* out)",
        "kernels/cpu/scal_kernel.cc:",
    ):
        assert part in text


def test_json_has_what_python_returns_and_the_registrations(cli, miniblas):
    shown = json.loads(cli("ops", "show", "gemv", "ops", "--kernels", "kernels", "--format", "json").out)
    registrations = shown["operators"][0]["kernels"][0].pop("registrations")
    assert {found["backend"] for found in registrations} == {"CPU", "GPU"}
    assert shown["operators"] == ops.describe("gemv", "ops")


def test_every_definition_of_a_name_is_shown_and_a_cycle_ends(write):
    write("ops.yaml", entry("foo_", backward="bar") + entry("bar", backward="foo_"))
    write("sparse_ops.yaml", entry())
    found = [(each["namespace"], each["backward"]) for each in ops.describe("foo", ".")]
    assert found == [("dense", ["bar"]), ("sparse", [])]


def test_an_unknown_name_gets_a_suggestion_and_a_broken_entry_its_fault(write):
    write("ops.yaml", entry("matmul") + entry("broken", args="(flaot x)"))
    for name, advice in (("matmull", "did you mean `matmul`?"), ("broken", "did you mean `float`?")):
        with pytest.raises(InputError) as failure:
            ops.describe(name, ".")
        assert failure.value.diagnostics[0].help == advice
