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
LATER = "@!%p1 bra A; bar.sync 0; A:"  # Ends a block, until it is folded.
REPACKED = """ld.global.f64 %d1, [%x]; mul.f64 %d2, %d1, %d1; mov.b64 {%r1, %r2}, %d2;
    mov.b64 %d3, {%r1, %r2}; add.f64 %d4, %d3, %d1; cvt.rn.f32.f64 %f5, %d4;"""
CALLEE = """.func (.param .f32 r) plus(.param .f32 v, .param .f32 w) { .reg .f32 %f<3>;
    ld.param.f32 %f1, [v]; ld.param.f32 %f2, [w]; add.f32 %f0, %f1, %f2; st.param.f32 [r], %f0; ret; }"""


@pytest.fixture
def machine_code(run, write):
    nvdisasm = find_program("nvdisasm") or pytest.skip("needs `nvdisasm`")

    def counts(text):
        path = write("k.ptx", text)
        run("ptxas", "-arch=sm_80", path, "-o", f"{path}.cubin")
        return Counter(re.findall(r"\b(?:FFMA|DFMA|MUFU)\b", run(nvdisasm, "-c", f"{path}.cubin")))

    return counts


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{PRODUCT} {SUM}", {"FFMA": 1}),
        (f"{PRODUCT} neg.f32 %f4, %f4; {SUM}", {"FFMA": 1}),
        (f"mul.f32 %f4, %f1, 9.0; {LATER} {SUM}", {"FFMA": 1}),
        (f"{PRODUCT} {LATER} {SUM}", {}),
        (f"{PRODUCT} selp.f32 %f4, %f4, %f1, %p1; {SUM}", {}),
        (f"mov.f32 %f4, %f1; @%p1 {PRODUCT} {SUM}", {}),
        (f"{PRODUCT} @!%p1 st.global.f32 [%z+4], %f4; {SUM}", {}),
        (f"{PRODUCT} bra.uni A; A: {SUM}", {"FFMA": 1}),
        (f"{PRODUCT} ex2.approx.ftz.f32 %f6, %f4; {SUM}", {"FFMA": 1}),
        (REPACKED, {"DFMA": 1}),
        (f"ld.const.f32 %f2, [weight]; {PRODUCT} {LATER} {SUM}", {"FFMA": 1}),
        (f"mov.b32 %f6, %n; neg.f32 %f2, %f6; {PRODUCT} {LATER} {SUM}", {"FFMA": 1}),
        (f"mul.f32 %f4, %f1, 9.0; neg.f32 %f4, %f4; {LATER} {SUM}", {"FFMA": 1}),
        (f"div.full.f32 %f4, %f1, 0f40400000; {LATER} {SUM}", {"FFMA": 1}),
        (f"mov.u32 %r1, %laneid; cvt.rn.f32.u32 %f2, %r1; {PRODUCT} {LATER} {SUM}", {}),
        ("mov.f32 %f1, 0f42C00000; rsqrt.approx.ftz.f32 %f5, %f1;", {}),
        ("cvt.rn.f32.s32 %f4, %n; rsqrt.approx.ftz.f32 %f5, %f4;", {"MUFU": 1}),
        ("cvt.rn.f32.s32 %f4, %n; div.approx.ftz.f32 %f5, %f1, %f4;", {"MUFU": 1}),
        ("cvt.rn.f32.s32 %f4, %n; div.full.f32 %f5, %f1, %f4;", {"MUFU": 1}),
        ("cvt.rn.f32.s32 %f6, %n; mul.f32 %f4, %f6, 0f3DCCCCCD;" + SUM, {"FFMA": 1}),
        ("mov.f32 %f4, 0f42C00000; rsqrt.approx.ftz.f32 %f5, %f4;", {}),
    ],
)
def test_folding_neither_fuses_nor_evaluates(machine_code, body, expected):
    module = kernel(START + body + "st.global.f32 [%z], %f5;", before=".const .f32 weight = 0f3F9E0652;")
    baked = checked(module, launch(3, dtype="float32"))
    assert machine_code(baked.result.text) == machine_code(module.source.text) == expected


def test_a_product_is_not_fused_into_an_inlined_sum():
    call = """{ .param .f32 v, w, r; st.param.f32 [v], %f4; st.param.f32 [w], %f3;
        call.uni (r), plus, (v, w); ld.param.f32 %f5, [r]; }"""
    module = kernel(START + PRODUCT + call + "st.global.f32 [%z], %f5;", before=CALLEE)
    assert re.findall(r"call|\w+\.rn", checked(module, launch(dtype="float32")).text) == ["mul.rn", "add.rn"]


@pytest.mark.parametrize(("arguments", "is_evaluated"), [(["96.0"], True), (["96.0", "7.0"], False)])
def test_an_inlined_approximation_is_evaluated_only_if_it_was(machine_code, arguments, is_evaluated):
    callee = CALLEE.replace("add.f32 %f0, %f1, %f2", "rsqrt.approx.ftz.f32 %f0, %f1")
    calls = [
        f"""{{ .param .f32 v, w, r; mov.f32 %f4, {argument}; st.param.f32 [v], %f4; st.param.f32 [w], %f3;
        call.uni (r), plus, (v, w); ld.param.f32 %f5, [r]; }} st.global.f32 [%z+{4 * at}], %f5;"""
        for at, argument in enumerate(arguments)
    ]
    module = kernel(START + "".join(calls), before=callee)
    baked = checked(module, launch(dtype="float32"))
    assert "call" not in baked.text
    assert ("MUFU" not in machine_code(module.source.text)) == is_evaluated
    assert machine_code(baked.result.text)["MUFU"] == (0 if is_evaluated else 2)


@pytest.mark.parametrize("sign", ["", "neg.f32 %f6, %f6;"])
def test_a_quotient_does_not_take_the_place_of_a_fused_product(run, write, sign):
    nvdisasm = find_program("nvdisasm") or pytest.skip("needs `nvdisasm`")
    body = f"div.approx.ftz.f32 %f6, %f3, %f2; selp.f32 %f6, %f6, %f1, %p1; {sign}"
    body += "mul.ftz.f32 %f4, %f1, %f1; add.ftz.f32 %f5, %f6, %f4; st.global.f32 [%z], %f5;"
    path = write("k.ptx", checked(START + body, launch(3, dtype="float32")).result.text)
    run("ptxas", "-arch=sm_80", path, "-o", f"{path}.cubin")
    ((left, right),) = re.findall(r"FFMA\S* \w+, (\w+)\S*, (\w+)", run(nvdisasm, "-c", f"{path}.cubin"))
    assert left == right  # The square, as in the original.


def test_the_counter_of_a_loop_that_ptxas_may_unroll_is_hidden():
    body = """
        mov.u32 %r1, 1; mov.f32 %f1, 0f00000000;
        LOOP: cvt.rn.f32.s32 %f2, %r1; lg2.approx.f32 %f3, %f2; add.rn.f32 %f1, %f1, %f3;
        add.s32 %r1, %r1, 1; setp.lt.s32 %p1, %r1, %n; @%p1 bra LOOP; st.global.f32 [%z], %f1;
    """
    assert "%dynamic_smem_size" in checked(body, launch(9), disable=["unroll"]).text
    assert "%dynamic_smem_size" not in ptx.specialize(kernel(body.replace("%f2, %r1", "%f2, %i"))).text


STEP = "add.s32 %r1, %r1, 1; setp.lt.s32 %p2, %r1, %n; @%p2 bra LOOP;"


@pytest.mark.parametrize(
    "body",
    [
        f"mov.f32 %f4, %f1; LOOP: add.f32 %f5, %f4, %f3; mul.f32 %f4, %f5, %f2; {STEP}",
        f"LOOP: mul.f32 %f1, %f1, %f2; {STEP} neg.f32 %f4, %f1; {SUM}",
        f"ld.const.b16 %h1, [weight]; ld.global.b16 %h2, [%x]; mul.f16 %h3, %h1, %h2; {LATER}"
        "add.f16 %h3, %h3, %h2; cvt.f32.f16 %f5, %h3;",
    ],
)
def test_an_entry_stays_as_it_is_if_what_ptxas_fuses_cannot_be_told(body):
    body = f"{START} mov.u32 %r1, 0; {body} st.global.f32 [%z], %f5;"
    module = kernel(body, before=".const .f32 weight = 0f3F9E0652;")
    result = ptx.specialize(module, values={"n": 9})
    assert result.text == module.source.text
    assert "fuse" in result.warnings[0].message


def test_a_product_and_its_sum_in_one_iteration_are_rebuilt():
    body = f"{START} mov.u32 %r1, 0; LOOP: {PRODUCT} add.f32 %f3, %f4, %f3; {STEP} st.global.f32 [%z], %f3;"
    assert not checked(body, launch(9, dtype="float32")).result.warnings
