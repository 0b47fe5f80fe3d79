"""ptxas rounds a rebuilt body as it did the original. Its machine code is the judge."""

import re
from collections import Counter

import pytest
from support.ptx_passes import checked, kernel, launch

from kernelwright import ptx
from kernelwright.ptx.toolchain import find_program

START = "ld.global.f32 %f1, [%x]; ld.global.f32 %f2, [%y]; ld.global.f32 %f3, [%y+8]; setp.eq.s32 %p1, %n, 3;"
PRODUCT = "mul.f32 %f4, %f1, %f2;"
SUM = "add.f32 %f5, %f4, %f3;"
CALLEE = """.func (.param .f32 r) plus(.param .f32 v, .param .f32 w) { .reg .f32 %f<3>;
    ld.param.f32 %f1, [v]; ld.param.f32 %f2, [w]; add.f32 %f0, %f1, %f2; st.param.f32 [r], %f0; ret; }"""


@pytest.fixture
def machine_code(run, write):
    nvdisasm = find_program("nvdisasm") or pytest.skip("needs `nvdisasm`")

    def counts(text):
        path = write("k.ptx", text)
        run("ptxas", "-arch=sm_80", path, "-o", f"{path}.cubin")
        return Counter(re.findall(r"\b(?:FFMA|MUFU)\b", run(nvdisasm, "-c", f"{path}.cubin")))

    return counts


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{PRODUCT} {SUM}", {"FFMA": 1}),
        (f"{PRODUCT} neg.f32 %f4, %f4; {SUM}", {"FFMA": 1}),
        (f"mul.f32 %f4, %f1, 9.0; @!%p1 bra A; bar.sync 0; A: {SUM}", {"FFMA": 1}),
        (f"{PRODUCT} @!%p1 bra A; bar.sync 0; A: {SUM}", {}),
        (f"{PRODUCT} selp.f32 %f4, %f4, %f1, %p1; {SUM}", {}),
        (f"mov.f32 %f4, %f1; @%p1 {PRODUCT} {SUM}", {}),
        (f"{PRODUCT} @!%p1 st.global.f32 [%z+4], %f4; {SUM}", {}),
        ("cvt.rn.f32.s32 %f4, %n; rsqrt.approx.ftz.f32 %f5, %f4;", {"MUFU": 1}),
        ("cvt.rn.f32.s32 %f4, %n; div.approx.ftz.f32 %f5, %f1, %f4;", {"MUFU": 1}),
        ("cvt.rn.f32.s32 %f4, %n; div.full.f32 %f5, %f1, %f4;", {"MUFU": 1}),
        ("cvt.rn.f32.s32 %f6, %n; mul.f32 %f4, %f6, 0f3DCCCCCD;" + SUM, {"FFMA": 1}),
        ("mov.f32 %f4, 0f42C00000; rsqrt.approx.ftz.f32 %f5, %f4;", {}),
    ],
)
def test_folding_neither_fuses_nor_evaluates(machine_code, body, expected):
    module = kernel(START + body + "st.global.f32 [%z], %f5;")
    baked = checked(module, launch(3, dtype="float32"))
    assert machine_code(baked.result.text) == machine_code(module.source.text) == expected


def test_a_product_is_not_fused_into_an_inlined_sum():
    call = """{ .param .f32 v, w, r; st.param.f32 [v], %f4; st.param.f32 [w], %f3;
        call.uni (r), plus, (v, w); ld.param.f32 %f5, [r]; }"""
    module = kernel(START + PRODUCT + call + "st.global.f32 [%z], %f5;", before=CALLEE)
    assert re.findall(r"call|\w+\.rn", checked(module, launch(dtype="float32")).text) == ["mul.rn", "add.rn"]


def test_the_counter_of_a_loop_that_ptxas_may_unroll_is_hidden():
    body = """
        mov.u32 %r1, 1; mov.f32 %f1, 0f00000000;
        LOOP: cvt.rn.f32.s32 %f2, %r1; lg2.approx.f32 %f3, %f2; add.rn.f32 %f1, %f1, %f3;
        add.s32 %r1, %r1, 1; setp.lt.s32 %p1, %r1, %n; @%p1 bra LOOP; st.global.f32 [%z], %f1;
    """
    assert "%dynamic_smem_size" in checked(body, launch(9), disable=["unroll"]).text
    assert "%dynamic_smem_size" not in ptx.specialize(kernel(body.replace("%f2, %r1", "%f2, %i"))).text
