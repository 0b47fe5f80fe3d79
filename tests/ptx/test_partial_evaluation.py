"""Constants, ranges, division, loops and calls: what folds, and what must not."""

import random

import pytest
from support.ptx_passes import INTERLEAVED, LOADS, STORES, checked, each, kernel, launch

from kernelwright import ptx
from kernelwright.ptx.passes.division import reciprocal

GUARDED = each(
    "mad.lo.s32 %r9, %i, 4, {k}; setp.ge.s32 %p1, %r9, %n; @%p1 bra SKIP{k};"
    "ld.global.u32 %r{k}, [%x+{at}]; st.global.u32 [%z+{at}], %r{k}; SKIP{k}:"
)


class TestRanges:
    def test_guards_that_the_launch_decides_are_deleted(self):
        done = checked(GUARDED, launch(256))
        assert "bra" not in done.text
        assert done.requests == 2

    def test_four_guards_become_one(self):
        done = checked(GUARDED, launch(200))
        assert done.text.count("setp") == 1
        assert done.requests == 2 * 50 / 64

    def test_only_the_last_block_pays_for_an_odd_size(self):
        done = checked(GUARDED, launch(1021, grid=8))
        assert done.reasons("edge", True)
        assert done.requests < 2.5 < checked(GUARDED, launch(1021, grid=8), disable=["edge"]).requests

    def test_64_bit_arithmetic_is_narrowed(self):
        body = "cvt.s64.s32 %d1, %i; mul.lo.s64 %d2, %d1, %d1; rem.s64 %d3, %d2, 7; st.global.u32 [%z], %d3;"
        text = checked(body).text
        assert "mul.lo.s32" in text
        assert "mul.hi.u32" in text

    def test_an_index_that_may_wrap_is_not_taken_for_its_neighbour(self):
        body = """
            add.s32 %r1, %n, 1;
            mul.wide.u32 %d1, %n, 4; mul.wide.u32 %d2, %r1, 4; sub.s64 %d3, %d2, %d1; st.global.u64 [%z], %d3;
        """
        checked(body, launch(-1), runtime=["n"])


EDGES = [
    0,
    1,
    2,
    3,
    7,
    48,
    255,
    256,
    65535,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**32,
    2**63 - 1,
    2**63,
    -1,
    -2,
    -48,
]
OPERATIONS = (
    "add.s mul.lo.s mul.hi.s mul.hi.u div.s div.u rem.s rem.u min.s max.u and.b or.b xor.b shl.b shr.s shr.u"
)


@pytest.mark.parametrize("bits", [16, 32, 64])
@pytest.mark.parametrize("operation", OPERATIONS.split())
def test_an_operation_with_a_constant_keeps_its_bits(operation, bits):
    """On data, and on indices that cross zero and each type's ends."""
    register, generator, lines = {16: "%h", 32: "%r", 64: "%d"}[bits], random.Random(operation), []
    for case, number in enumerate(EDGES * 3):
        number = number % 70 if operation.startswith("sh") else number % 2**bits
        if not number and operation[:3] in ("div", "rem"):
            continue
        if case < len(EDGES):
            lines.append(f"ld.global.u{bits} {register}1, [%x];")
        else:
            start, stride = (
                generator.choice(EDGES) - generator.randrange(64),
                generator.choice([1, 4, 48, -3, 256]),
            )
            lines.append(f"cvt.s{bits}.s32 {register}1, %i;" if bits != 32 else "mov.b32 %r1, %i;")
            lines.append(f"mad.lo.s{bits} {register}1, {register}1, {stride}, {start % 2**bits};")
        lines.append(f"{operation}{bits} {register}2, {register}1, {number};")
        extend = f"cvt.{generator.choice(['s64.s', 'u64.u'])}{bits}" if bits < 64 else "mov.b64"
        lines.append(f"{extend} %d3, {register}2; st.global.u64 [%z+{1024 * case}], %d3;")
    text = checked("\n".join(lines), launch(size=16384, dtype="uint32", high=2**32)).text
    assert "div." not in text
    assert "rem." not in text


class TestDivision:
    @pytest.mark.parametrize("divisor", [3, 7, 10, 48, 127, 255])
    @pytest.mark.parametrize("most", [100, 255])
    def test_the_reciprocal_is_exact_over_the_whole_range(self, divisor, most):
        factor, shift = reciprocal(divisor, most, 8)
        assert [x * factor >> 8 + shift for x in range(most + 1)] == [x // divisor for x in range(most + 1)]

    def test_addresses_stay_linear_through_div_and_rem(self):
        body = each(
            "mad.lo.s32 %r9, %i, 4, {k}; div.s32 %r10, %r9, %n; rem.s32 %r11, %r9, %n;"
            "mad.lo.s32 %r12, %r10, 64, %r11; mad.wide.s32 %d1, %r12, 4, %a; ld.global.u32 %r{k}, [%d1];"
        )
        assert checked(body + STORES, launch(48)).requests == 2
        assert checked(body + STORES, launch(6)).requests == 3

    def test_an_unknown_divisor_stays(self):
        done = checked("div.u32 %r1, %i, %n; st.global.u32 [%z], %r1;", runtime=["n"])
        assert "div.u32" in done.text
        assert "not a known constant" in done.reasons("division", False)


def row_sum(pragma="", step="add.s32 %r1, %r1, 1; add.s64 %d1, %d1, 4;", loads="ld.global.u32 %r3, [%d1];"):
    return f"""
        mul.lo.s32 %r9, %i, %n; mad.wide.s32 %d1, %r9, 4, %a; mov.u32 %r1, 0; mov.u32 %r2, 0;
        LOOP: {pragma} {loads} xor.b32 %r2, %r2, %r3; {step}
        setp.lt.s32 %p1, %r1, %n; @%p1 bra LOOP;
        st.global.u32 [%z], %r2;
    """


class TestLoops:
    BY_FOUR = row_sum(
        step="add.s32 %r1, %r1, 4; add.s64 %d1, %d1, 16;",
        loads=each("ld.global.u32 %r1{k}, [%d1+{at}]; xor.b32 %r2, %r2, %r1{k};") + "mov.u32 %r3, 1;",
    )

    def test_a_known_trip_count_is_unrolled_and_then_merged(self):
        done = checked(row_sum(), launch(16))
        assert "bra" not in done.text
        assert done.requests == 5

    @pytest.mark.parametrize(
        ("body", "options", "reason"),
        [
            (row_sum(), {"unroll_budget": 20}, "exceed the budget of 20"),
            (row_sum(), {"runtime": ["n"]}, "not known"),
            (row_sum(), {"disable": ["unroll"]}, "turned off"),
            (row_sum('.pragma "nounroll";'), {}, "marked `nounroll`"),
            (
                row_sum(step="and.b32 %r4, %r3, 3; add.s32 %r1, %r1, %r4; add.s32 %r1, %r1, 1;"),
                {},
                "not known",
            ),
        ],
    )
    def test_unrolling_is_refused(self, body, options, reason):
        done = checked(body, launch(16), **options)
        assert reason in done.reasons("unroll", False)
        assert "bra" in done.text

    @pytest.mark.parametrize(("trips", "expected"), [(400, 101), (402, 202), (401, 402)])
    def test_a_long_loop_is_unrolled_far_enough_to_fill_a_vector(self, trips, expected):
        done = checked(row_sum(), launch(trips, grid=1, block=8))
        assert "bra" in done.text
        assert done.requests == expected

    def test_a_loop_that_halves_is_unrolled(self):
        body = "LOOP: shr.u32 %n, %n, 1; add.s32 %i, %i, %n; setp.ne.s32 %p1, %n, 0; @%p1 bra LOOP;"
        assert "bra" not in checked(body + "st.global.u32 [%z], %i;").text

    @pytest.mark.parametrize("bake", [True, False])
    def test_a_loop_that_stays_merges_inside_and_knows_its_extent(self, bake):
        done = checked(self.BY_FOUR, launch(512, size=64 * 512), bake=bake)
        assert done.requests == 129
        assert "ld.global.nc.v4" in done.text
        assert done.result.manifest["apart"][0][0]["range"] == [0, 64 * 512 * 4]

    def test_alignment_survives_a_loop_of_unknown_length(self):
        body = self.BY_FOUR.replace("mul.lo.s32 %r9, %i, %n", "mul.lo.s32 %r9, %i, 64")
        assert checked(body, launch(64), runtime=["n", "grid"]).requests == 17

    def test_a_stride_that_breaks_alignment_is_noticed(self):
        body = self.BY_FOUR.replace("%d1, %d1, 16", "%d1, %d1, 20")
        assert checked(body, launch(32), disable=["unroll"]).requests == 33

    def test_a_counter_that_wraps_is_not_taken_to_be_bounded(self):
        body = """
            mov.u32 %r1, 0; mov.u32 %r2, 0;
            LOOP: add.s32 %r1, %r1, 0x30000000; add.s32 %r2, %r2, 1; setp.lt.s32 %p1, %r1, 0x6fffffff;
            @%p1 bra LOOP; st.global.u32 [%z], %r2;
        """
        checked(body)
        checked(body, disable=["unroll"])

    def test_registers_that_swap_each_iteration(self):
        step = "add.s32 %r1, %r1, 1; mov.b32 %r5, %r2; mov.b32 %r2, %i; mov.b32 %i, %r5;"
        checked(row_sum(step=step), launch(9), disable=["unroll"])


FUNCTION = """
{linkage} .func (.param .b32 result) twice(.param .b32 value) {{
  .reg .b32 %v; {extra} ld.param.b32 %v, [value]; add.s32 %v, %v, %v; st.param.b32 [result], %v; ret;
}}
"""
CALL = """
  { .param .b32 in; .param .b32 back; st.param.b32 [in], %i;
    call.uni (back), twice, (in); ld.param.b32 %r9, [back]; }
  st.global.u32 [%y], %r9;
"""


class TestCalls:
    def test_a_small_function_is_inlined(self):
        done = checked(kernel(CALL + INTERLEAVED, before=FUNCTION.format(linkage="", extra="")))
        assert "call" not in done.text
        assert done.requests == 3

    @pytest.mark.parametrize(("linkage", "extra"), [(".weak", ""), ("", ".local .b32 depot;")])
    def test_a_call_that_stays_may_write_anything(self, linkage, extra):
        done = checked(kernel(LOADS + CALL + STORES, before=FUNCTION.format(linkage=linkage, extra=extra)))
        assert "call" in done.text
        assert "a call" in done.reasons("nc", False)


def test_floating_point_is_neither_folded_nor_shared_where_ptxas_may_fuse_it():
    body = """
        ld.global.f32 %f1, [%x]; mul.f32 %f2, %f1, %f1; mul.f32 %f3, %f1, %f1; add.f32 %f4, %f2, 0f00000000;
        sub.f32 %f3, %f3, %f1;
        mul.rn.f32 %f5, %f1, %f1; mul.rn.f32 %f6, %f1, %f1; st.global.v4.f32 [%z], {%f3, %f4, %f5, %f6};
    """
    text = checked(body, launch(dtype="float32")).text
    assert (text.count("mul.f32"), text.count("mul.rn.f32"), text.count("add.f32")) == (2, 1, 1)


def test_dead_code_goes_but_effects_stay():
    text = checked("ld.global.u32 %r1, [%x]; popc.b32 %r2, %r1; atom.global.add.u32 %r3, [%z], 1;").text
    assert "ld.global" not in text
    assert "popc" not in text
    assert "atom.global" in text


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "setp.eq.s32 %p1, %i, 0; @%p1 bra B; A: add.s32 %i, %i, 1; B: setp.lt.s32 %p1, %i, 9;@%p1 bra A;",
            "head",
        ),
        (
            "T: .branchtargets A, B; and.b32 %r1, %i, 1; brx.idx %r1, T; A: add.s32 %i, %i, 5; B:",
            "indirectly",
        ),
        ("{ .reg .v2 .b32 %v; ld.global.v2.b32 %v, [%x]; mov.b32 %i, %v.x; }", "`.v2.b32`"),
        ("{ .local .b32 inner; st.local.b32 [inner], %i; }", "nested scope"),
    ],
)
def test_an_entry_that_cannot_be_rebuilt_keeps_its_body(body, reason):
    module = kernel(body + "add.s32 %i, %i, %n; st.global.u32 [%z], %i;")
    guarded, baked = (ptx.specialize(module, launch(), bake=bake) for bake in (False, True))
    assert guarded.text == module.source.text
    assert [warning.code for warning in guarded.warnings] == ["not-optimized"]
    assert reason in guarded.warnings[0].message
    assert baked.params == (0, 1, 2)
    expected = guarded.definition.partition("{")[2].replace("param.u32 %n, [n]", "const.u32 %n, [$k_k_3]")
    declared, _, rest = baked.definition.partition("\n")
    assert declared == ".const .align 4 .b8 $k_k_3[4] = {0, 1, 0, 0};"
    assert rest.partition("{")[2] == expected
    ptx.verify(module, ptx.parse_module(baked.text), launch(), params=baked.params)


NOT_REBUILT = "{ .local .b32 inner; st.local.b32 [inner], %i; }"


def test_an_entry_that_is_not_rebuilt_loses_a_parameter_that_nested_scopes_read():
    scope = "{ .reg .b32 t; ld.param.u32 t, /* [a] */ [n]; add.s32 %i, %i, t; }"
    baked = checked(NOT_REBUILT + scope + scope + "st.global.u32 [%z], %i;")
    assert baked.result.params == (0, 1, 2)


def test_dropped_parameters_do_not_overfill_constant_memory(run, write):
    body = NOT_REBUILT + "ld.const.u32 %r1, [table]; add.s32 %r1, %r1, %n; st.global.u32 [%z], %r1;"
    baked = checked(kernel(body, before=".const .align 4 .b8 table[65536];")).result
    assert baked.params == (0, 1, 2)
    path = write("k.ptx", baked.text)
    run("ptxas", "-arch=sm_80", path, "-o", f"{path}.cubin")


def test_an_entry_with_a_prototype_is_baked_for_a_debugger(run, write):
    prototype = ".visible .entry k(.param .u64 a, .param .u64 b, .param .u64 out, .param .u32 n);"
    baked = checked(kernel(NOT_REBUILT + "st.global.u32 [%z], %n;", before=prototype)).result
    path = write("k.ptx", baked.text)
    run("ptxas", "-g", "-arch=sm_80", path, "-o", f"{path}.cubin")


def test_an_operand_of_an_odd_form_keeps_its_registers():
    text = ptx.specialize(kernel("st.global.u8 [%z], %i + 1;"), bake=True).definition
    assert text.index("mov.b32 %i, ") < text.index("[%z], %i + 1;")


def test_a_product_that_is_a_quotient_on_one_path_is_not_taken_for_one_on_others():
    body = """
        ld.global.u32 %r0, [%x]; cvt.u64.u32 %d1, %r0; cvt.u32.u64 %r0, %d1;
        mul.hi.u32 %r1, %r0, 1431655766;
        setp.ge.u32 %p1, %r0, 100; @%p1 bra JOIN; div.u32 %r2, %r0, 3; st.global.u32 [%y], %r2;
        JOIN: mad.lo.s32 %r3, %r1, -3, %r0; setp.lt.u32 %p2, %r3, 3;
        selp.u32 %r4, 1, 2, %p2; st.global.u32 [%z], %r4;
    """
    assert "selp" in checked(body, launch(dtype="uint32", high=1 << 32)).text
