"""An access is merged only where it is proved aligned, and moves past nothing that could notice."""

import pytest
from support.ptx_passes import INTERLEAVED, LOADS, STORES, around, checked, each, kernel, launch, requests

from kernelwright import ptx
from kernelwright.ptx.toolchain import assemble

NO_VERSIONS = {"disable": ["versioning"]}


@pytest.mark.parametrize("body", [LOADS + STORES, INTERLEAVED])
def test_four_words_become_one_vector_each_way(body):
    assert checked(body).requests == 2


@pytest.mark.parametrize(
    ("kind", "register"),
    [
        ("u8", "%h"),
        ("s8", "%h"),
        ("u8", "%r"),
        ("s8", "%d"),
        ("b16", "%h"),
        ("s16", "%r"),
        ("u16", "%d"),
        ("s32", "%d"),
    ],
)
def test_narrow_elements_keep_their_extension(kind, register, need):
    size, width = int(kind[1:]) // 8, {"%h": 16, "%r": 32, "%d": 64}[register]
    body = "".join(
        f"ld.global.{kind} {register}{k}, [%x+{k * size}]; shr.u{width} {register}{k}, {register}{k}, 5;"
        f"st.global.{kind} [%z+{k * size}], {register}{k};\n"
        for k in range(16 // size)
    )
    done = checked(body, launch(dtype="uint32", high=1 << 32))
    assert done.requests == 2
    need("ptxas")
    assert assemble(ptx.parse_module(done.result.text), disassemble=False)


@pytest.mark.parametrize(("offset", "loads"), [(4, 4), (8, 2), (16, 1)])
def test_width_follows_the_pointers_alignment(offset, loads):
    done = checked(LOADS + STORES, launch(a={"ptr": "a", "offset": offset}))
    assert done.requests == loads + 1
    assert ("is not known to be 8-byte aligned" in done.reasons("merge", False)) == (offset == 4)


def test_rows_of_odd_pitch_are_not_aligned():
    done = checked("mul.lo.s32 %r9, %i, %n; mad.wide.s32 %x, %r9, 4, %a;" + LOADS + STORES, launch(5))
    assert done.requests == 5
    assert "not known to be 8-byte aligned" in done.reasons("merge", False)


def test_bytes_between_loads_are_not_read():
    done = checked("ld.global.u32 %r0, [%x]; ld.global.u32 %r1, [%x+8]; st.global.v2.u32 [%z], {%r0, %r1};")
    assert done.requests == 3
    assert "completes an aligned group" in done.reasons("merge", False)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("bar.sync 0;", "a barrier"),
        ("membar.gl;", "a barrier"),
        ("st.global.u32 [%x+8], 7;", "a store that may overlap"),
        ("red.global.add.u32 [%x+8], 7;", "an atomic"),
    ],
)
def test_a_load_does_not_cross(statement, reason):
    done = checked(around(statement))
    assert reason in done.reasons("merge", False)
    assert "ld.global.v4" not in done.text.replace(".nc", "")


def test_a_load_crosses_a_store_that_is_proved_elsewhere():
    assert checked(around("st.global.u32 [%x], 7;")).requests == 3


def test_a_load_of_a_buffer_that_nothing_writes_crosses_an_atomic():
    assert checked(around("red.global.add.u32 [%y], 7;")).requests == 3


def test_a_store_does_not_cross_a_load_of_its_bytes():
    done = checked("st.global.u32 [%z], %i; ld.global.u32 %r1, [%z]; st.global.u32 [%z+4], %r1;")
    assert done.requests == 3
    assert "a load that may overlap" in done.reasons("merge", False)


def test_an_unknown_instruction_is_a_barrier_and_keeps_its_text():
    result = ptx.specialize(kernel(around("frobnicate.b32 \t%r9, %r0, [%y];")), launch(), bake=True)
    text = result.definition
    assert text.count("ld.global.v2") == 2
    assert ".nc" not in text
    assert text.index("mov.b32 %r0, ") < text.index("frobnicate.b32 \t%r9, %r0, [%y];") < text.index(", %r0;")


def test_volatile_accesses_keep_their_number():
    done = checked((LOADS + STORES).replace(".global", ".volatile.global"))
    assert done.requests == 8
    assert ".nc" not in done.text


def test_accesses_under_one_guard_merge_and_keep_their_defaults():
    body = "setp.lt.s32 %p1, %i, %n;" + each("mov.u32 %r{k}, {k}; @%p1 ld.global.u32 %r{k}, [%x+{at}];")
    assert checked(body + STORES, launch(32)).requests == 1.5


def test_a_guarded_load_over_a_computed_value_stays_alone():
    body = "setp.lt.s32 %p1, %i, %n;" + each("add.s32 %r{k}, %i, {k}; @%p1 ld.global.u32 %r{k}, [%x+{at}];")
    assert "keep an earlier value" in checked(body + STORES, launch(32)).reasons("merge", False)


def test_neighbours_too_far_apart_stay_apart():
    between = "".join(f"st.global.u8 [%y+{2048 + 2 * k}], 1;" for k in range(100))
    assert "too far away" in checked(around(between), launch(grid=1, block=1)).reasons("merge", False)


def test_newer_targets_take_32_bytes(need):
    body = "mad.wide.s32 %x, %i, 16, %x; mad.wide.s32 %z, %i, 16, %z;"
    body += each("ld.global.u32 %r{k}, [%x+{at}];", 8) + each("st.global.u32 [%z+{at}], %r{k};", 8)
    older, newer = (checked(kernel(body, version="8.8", target=target)) for target in ("sm_90", "sm_100"))
    assert (older.requests, newer.requests) == (4, 2)
    need("ptxas")
    assert assemble(ptx.parse_module(newer.result.text), disassemble=False)


def test_a_kernel_that_works_in_place_merges():
    assert checked(INTERLEAVED, launch(a={"ptr": "out"}), **NO_VERSIONS).requests == 2


def test_pointers_into_one_buffer_may_overlap():
    done = checked(INTERLEAVED, launch(a={"ptr": "out", "offset": 2048}), **NO_VERSIONS)
    assert done.requests == 8
    assert "the kernel may write the same buffer" in done.reasons("nc", False)


class TestVersioning:
    def result(self, body=INTERLEAVED):
        return ptx.specialize(kernel(body), align=16, bake=True)

    def test_threads_whose_accesses_are_apart_take_vectors(self):
        assert requests(kernel(INTERLEAVED), self.result(), launch()) == 2

    @pytest.mark.parametrize(("offset", "expected"), [(0, 2), (16, 8), (32, 2)])
    def test_the_test_is_exact(self, offset, expected):
        body = INTERLEAVED.replace("[%x+", "[%x+16+")
        described = launch(grid=1, block=1, a={"ptr": "out"}, out={"ptr": "out", "offset": offset})
        assert requests(kernel(body), self.result(body), described) == expected

    def test_values_leave_both_versions(self):
        body = INTERLEAVED + "setp.eq.s32 %p1, %r1, 3; @%p1 bra END; st.global.u32 [%y], %r2; END:"
        assert requests(kernel(body), self.result(body), launch()) <= 3

    def test_a_shuffle_is_not_split_between_versions(self):
        body = INTERLEAVED + "shfl.sync.bfly.b32 %r9, %r0, 1, 31, -1;"
        assert self.result(body).definition.count("shfl") == 1


class TestReuse:
    TWICE = (
        "ld.global.u32 %r0, [%x]; {} ld.global.u32 %r1, [%x]; add.s32 %r0, %r0, %r1; st.global.u32 [%z], %r0;"
    )

    def test_a_second_load_is_dropped(self):
        assert checked(self.TWICE.format("st.global.u32 [%y], 1;")).requests == 3

    @pytest.mark.parametrize("between", ["st.global.u32 [%x], 1;", "st.global.u8 [%x+1], 1;", "bar.sync 0;"])
    def test_not_if_memory_may_have_changed(self, between):
        assert checked(self.TWICE.format(between)).text.count("ld.global") == 2

    def test_not_across_a_matrix_store_to_what_a_generic_address_names(self):
        body = """
          mov.u64 %d1, tile; cvta.shared.u64 %d1, %d1; mov.u32 %r2, %tid.x;
          mad.wide.u32 %d2, %r2, 4, %d1; mad.wide.u32 %d3, %r2, 16, %d1;
          st.u32 [%d2], 7; ld.u32 %r0, [%d2];
          stmatrix.sync.aligned.m8n8.x1.b16 [%d3], {%i};
          ld.u32 %r1, [%d2]; st.global.v2.u32 [%z], {%r0, %r1};
        """
        module = kernel(body, before=".shared .align 16 .b8 tile[512];", target="sm_90")
        assert checked(module).text.count("ld.u32") == 2


class TestNoncoherent:
    def test_a_buffer_that_nothing_writes(self):
        assert "ld.global.nc.v4" in checked(LOADS + STORES).text

    @pytest.mark.parametrize(
        ("statement", "reason"),
        [
            ("st.global.u32 [%x+2048], 1;", "may write the same buffer"),
            ("sub.s64 %d1, %a, %b; add.s64 %d1, %d1, %y; st.u32 [%d1+2048], 1;", "may write"),
            (
                "brev.b64 %d1, %y; brev.b64 %d1, %d1; st.u8 [%d1], 1;",
                "may write",
            ),
            ("fence.acq_rel.gpu;", "a fence"),
            ("ld.acquire.gpu.global.u32 %r9, [%y];", "a fence"),
        ],
    )
    def test_refused(self, statement, reason):
        done = checked(LOADS + STORES + statement)
        assert ".nc" not in done.text
        assert reason in done.reasons("nc", False)

    def test_a_cache_policy_is_kept(self):
        done = checked(LOADS.replace("global", "global.cs") + STORES)
        assert "ld.global.cs.v4" in done.text
        assert "cache policy" in done.reasons("nc", False)
