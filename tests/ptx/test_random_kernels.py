"""Specialising a random kernel changes no result. `conformance/ptx_random.py` does this for longer."""

import random

from hypothesis import given
from hypothesis import strategies as st
from support.random_ptx.trials import check, random_trial

from kernelwright import ptx
from kernelwright.core.diagnostics import InputError
from kernelwright.ptx import toolchain


@given(st.randoms(use_true_random=True))
def test_guarded_baked_and_replaced_kernels_give_the_original_s_bits(rng):
    assert check(random_trial(rng))


def test_random_kernels_and_their_specialisations_assemble(need):
    need("ptxas")
    assembled = []
    for seed in range(6):
        check(
            random_trial(random.Random(seed)),
            lambda module: assembled.append(toolchain.assemble(module, disassemble=False)),
        )
    assert len(assembled) >= 12
    assert all("k" in resources for resources in assembled)


def test_the_trials_notice_a_kernel_that_lacks_its_guard():
    def faults():
        for seed in range(500):
            trial = random_trial(random.Random(seed))
            module = ptx.parse_module(trial.text)
            baked = ptx.specialize(module, trial.launch, bake=True)
            for other in trial.others:
                try:
                    ptx.verify(module, ptx.parse_module(baked.text), other, params=baked.params)
                except InputError as failure:
                    yield failure.diagnostics[0].code

    codes = faults()
    assert all(code in codes for code in ("results-differ", "misaligned-access"))
