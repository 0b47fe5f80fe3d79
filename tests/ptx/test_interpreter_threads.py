"""Divergence, barriers, warp operations, atomics, calls and each state space."""

import numpy as np
import pytest
from support.ptx_snippets import kernel, launch, results

from kernelwright import ptx

LANES = range(32)
ODD = "and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1;"


def test_every_thread_of_a_grid_larger_than_a_wave_has_its_own_coordinates():
    body = """
        mov.u32 %r1, 0;
        """ + "".join(
        f"mov.u32 %r2, %n{name}.{axis}; mov.u32 %r3, %{name}.{axis}; mad.lo.u32 %r1, %r1, %r2, %r3;"
        for name in ("ctaid", "tid")
        for axis in "zyx"
    )
    module = kernel(body + "mad.wide.u32 %d1, %r1, 4, %out; red.global.add.u32 [%d1], %r1;")
    count = 7 * 9 * 11 * 5 * 3 * 2
    outcome = ptx.run(module, launch(words=count) | {"grid": [7, 9, 11], "block": [5, 3, 2]})
    assert outcome.buffers["out"].tolist() == list(range(count))
    assert outcome.requests == outcome.threads == count


def test_threads_that_loop_for_different_times_meet_again():
    body = """
        mov.u32 %r2, 0;
        again: add.u32 %r2, %r2, 1; setp.le.u32 %p1, %r2, %t; @%p1 bra again;
        activemask.b32 %r1; add.u32 %r1, %r1, %r2;"""
    assert results(body) == list(LANES)


def test_a_barrier_waits_for_threads_at_a_later_place_and_not_for_those_that_ended():
    body = """
        .shared .u32 word;
        setp.ge.u32 %p1, %t, 96; @%p1 exit;
        setp.ge.u32 %p1, %t, 64; @%p1 bra late;
        barrier.sync 0; bra done;
        late: mov.u32 %r2, %ctaid.x; add.u32 %r2, %r2, 7; st.shared.u32 [word], %r2; barrier.sync 0;
        done: ld.shared.u32 %r1, [word];"""
    assert results(body, 100, 2) == [7] * 96 + [0] * 4 + [8] * 96 + [0] * 4


def test_named_barriers_pair_a_consumer_with_a_producer():
    body = """
        .shared .u32 word;
        mov.u32 %r1, 0; setp.ge.u32 %p1, %t, 64; @%p1 bra last;
        setp.ge.u32 %p1, %t, 32; @%p1 bra producer;
        bar.sync 1, 64; ld.shared.u32 %r1, [word]; bra last;
        producer: st.shared.u32 [word], 5; bar.arrive 1, 64;
        last: bar.sync 0;"""
    assert results(body, 96) == [5] * 32 + [0] * 64


def test_barriers_count_and_combine_predicates():
    assert results("setp.lt.u32 %p1, %id, 50; bar.red.popc.u32 %r1, 0, %p1;", 40, 2) == [40] * 40 + [10] * 40
    for name, expected in (("and", [0, 0, 1]), ("or", [0, 1, 1])):
        body = f"setp.lt.u32 %p1, %id, 50; bar.red.{name}.pred %p2, 0, !%p1; selp.u32 %r1, 1, 0, %p2;"
        assert results(body, 40, 3)[::40] == expected


@pytest.mark.parametrize(
    ("mode", "operands", "source"),
    [
        ("down", "3, 31", lambda lane: lane + 3 if lane < 29 else None),
        ("down", "3, 0x181f", lambda lane: lane + 3 if lane % 8 < 5 else None),
        ("up", "2, 0x1000", lambda lane: lane - 2 if lane % 16 >= 2 else None),
        ("bfly", "5, 31", lambda lane: lane ^ 5),
        ("idx", "9, 0x181f", lambda lane: lane // 8 * 8 + 1),
    ],
)
def test_shuffles_stay_within_their_segments(mode, operands, source):
    body = f"shfl.sync.{mode}.b32 %r1|%p1, %t, {operands}, -1; @!%p1 add.u32 %r1, %r1, 100;"
    expected = [
        warp + (100 + lane if source(lane) is None else source(lane)) for warp in (0, 32) for lane in LANES
    ]
    assert results(body, 64) == expected


def test_a_shuffle_joins_threads_in_different_branches():
    body = f"""{ODD} @%p1 bra odd;
        shfl.sync.bfly.b32 %r1, %t, 1, 31, -1; bra done;
        odd: add.u32 %r3, %t, 100; shfl.bfly.sync.b32 %r1, %r3, 1, 31, -1;
        done:"""
    assert results(body) == [lane - 1 if lane % 2 else lane + 101 for lane in LANES]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("vote.sync.ballot.b32 %r1, !%p1, -1;", lambda lane: 0x55555),
        ("vote.sync.uni.pred %p2, %p1, %r3; selp.u32 %r1, 1, 0, %p2;", lambda lane: 1),
        ("vote.sync.all.pred %p2, %p1, %r3; selp.u32 %r1, 1, 0, %p2;", lambda lane: lane % 2),
        ("vote.sync.any.pred %p2, %p1, -1; selp.u32 %r1, 1, 0, %p2;", lambda lane: 1),
        ("redux.sync.add.u32 %r1, %t, %r3;", lambda lane: sum(range(lane % 2, 20, 2))),
        ("sub.s32 %r4, 3, %t; redux.sync.max.s32 %r1, %r4, %r3;", lambda lane: 3 - lane % 2),
        ("shr.u32 %r4, %t, 2; match.any.sync.b32 %r1, %r4, -1;", lambda lane: 15 << lane // 4 * 4),
        ("match.all.sync.b32 %r1, %r2, %r3;", lambda lane: 0x55555 << lane % 2),
        ("elect.sync %r1|%p2, %r3;", lambda lane: lane % 2),
        ("mov.u32 %r1, %lanemask_le;", lambda lane: 2 ** (lane + 1) - 1),
    ],
)
def test_warp_operations_involve_the_live_threads_of_their_mask(statement, expected):
    body = f"{ODD} shl.b32 %r3, 0x55555555, %r2; {statement}"
    assert results(body, 20) == [expected(lane) for lane in range(20)]


@pytest.mark.parametrize("addresses", [1, 7, 100])
@pytest.mark.parametrize(
    ("operation", "definition"),
    [
        ("add.u32", lambda old, new: (old + new) % 2**32),
        ("max.u32", max),
        ("xor.b32", lambda old, new: old ^ new),
        ("exch.b32", lambda old, new: new),
        ("inc.u32", lambda old, new: 0 if old >= new else old + 1),
        ("dec.u32", lambda old, new: new if old == 0 or old > new else old - 1),
    ],
)
def test_atomics_take_turns(operation, definition, addresses):
    body = f"""
        rem.u32 %r2, %id, {addresses}; mov.u64 %d1, cells; mad.wide.u32 %d1, %r2, 4, %d1;
        mul.lo.u32 %r3, %id, 2654435761; shr.u32 %r3, %r3, 28; atom.global.{operation} %r1, [%d1], %r3;"""
    cells, expected = [0] * addresses, []
    for thread in range(256):
        expected.append(cells[thread % addresses])
        cells[thread % addresses] = definition(expected[-1], thread * 2654435761 % 2**32 >> 28)
    assert results(body, 64, 4, ".global .u32 cells[100];") == expected


def test_a_float_atomic_flushes_subnormals_only_in_global_memory():
    body = "st.{0}.u32 [cell], 0; bar.sync 0; red.{0}.add.f32 [cell], 0f00000001;"
    body += "bar.sync 0; ld.{0}.u32 %r1, [cell];"
    assert results(body.format("shared"), before=".shared .f32 cell;") == [32] * 32
    assert results(body.format("global"), before=".global .f32 cell;") == [0] * 32


def test_a_spin_lock_lets_every_thread_through():
    body = """
        spin: atom.global.cas.b32 %r2, [lock], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra spin;
        ld.global.u32 %r1, [count]; add.u32 %r3, %r1, 1; st.global.u32 [count], %r3;
        st.global.u32 [lock], 0;"""
    assert sorted(results(body, 8, 3, ".global .u32 lock, count;")) == list(range(24))


def test_a_block_may_wait_for_a_later_one():
    body = """
        setp.ne.u32 %p1, %id, 0; @%p1 bra later;
        spin: ld.volatile.global.u32 %r1, [flag]; setp.eq.u32 %p2, %r1, 0; @%p2 bra spin;
        later: mov.u32 %r1, 9; @%p1 st.global.u32 [flag], %r1;"""
    assert results(body, 1, 2, ".global .u32 flag;") == [9, 9]


def test_recursion_keeps_each_call_s_registers_and_local_memory():
    function = """
        .func (.param .b32 result) fibonacci(.param .b32 argument) {
            .reg .b32 n, a, b; .reg .pred small; .local .u32 saved; .param .b32 in, out;
            ld.param.u32 n, [argument]; st.param.u32 [result], n; setp.lt.u32 small, n, 2; @small ret;
            sub.u32 a, n, 1; st.param.u32 [in], a; call (out), fibonacci, (in);
            ld.param.u32 a, [out]; st.local.u32 [saved], a;
            sub.u32 b, n, 2; call (b), fibonacci, (b);
            ld.local.u32 a, [saved]; add.u32 a, a, b; st.param.u32 [result], a;
        }"""
    assert results("call (%r1), fibonacci, (%t);", 9, before=function) == [0, 1, 1, 2, 3, 5, 8, 13, 21]


def test_vector_registers_are_passed_and_returned():
    function = ".func (.reg .v2 .u32 y) swap(.reg .v2 .u32 x) { mov.v2.u32 y, {x.y, x.x}; }"
    body = ".reg .v2 .u32 %v; call (%v), swap, ({%t, 10}); sub.u32 %r1, %v.x, %v.y; mov.u32 %r1, %r1 + 2;"
    assert results(body, 3, before=function) == [12, 11, 10]


def test_threads_branch_and_call_through_tables():
    functions = """
        .func (.reg .b32 y) double(.reg .b32 x) { add.u32 y, x, x; }
        .func (.reg .b32 y) square(.reg .b32 x) { mul.lo.u32 y, x, x; }
        .const .u64 table[2] = {double, square};"""
    body = f"""{ODD} mov.u64 %d1, table; mad.wide.u32 %d1, %r2, 8, %d1; ld.const.u64 %d2, [%d1];
        callees: .calltargets double, square; call (%r1), %d2, (%t), callees;
        rem.u32 %r3, %t, 3; places: .branchtargets zero, one, two; brx.idx %r3, places;
        two: add.u32 %r1, %r1, 100;
        one: add.u32 %r1, %r1, 100;
        zero:"""
    assert results(body, 6, before=functions) == [0, 101, 204, 9, 108, 225]


def test_one_generic_access_reaches_several_spaces():
    body = f"""
        .shared .u32 near; .local .u32 own; st.shared.u32 [near], 5; st.local.u32 [own], %t;
        {ODD} cvta.shared.u64 %d1, near; mov.u64 %d2, own; cvta.local.u64 %d2, %d2;
        selp.b64 %d1, %d1, %d2, %p1;
        setp.eq.u32 %p2, %t, 4; @%p2 ld.global.u64 %d1, [pointer];
        ld.u32 %r1, [%d1]; isspacep.shared %p3, %d1; @%p3 add.u32 %r1, %r1, 10;"""
    variables = ".global .s32 values[3] = {1, 77}; .global .u64 pointer = generic(values) + 4;"
    assert results(body, 5, before=variables) == [0, 15, 2, 15, 77]


def test_narrow_loads_extend_and_wide_registers_split():
    body = """
        .reg .b128 %q; .reg .v2 .b64 %v; .local .align 16 .b8 slot[16];
        mov.b128 %q, {0x1122334455667788, 0xF0}; st.local.b128 [slot], %q; ld.local.v2.b64 %v, [slot];
        mov.b64 {%h0, %h1, %h2, %h3}, %v.x; mov.b32 %r1, {%h3, %h0};
        ld.local.s8 %r2, [slot+8]; add.s32 %r1, %r1, %r2;"""
    assert results(body, 1) == [0x77881122 - 16]


def test_an_asynchronous_copy_fills_what_it_does_not_read_with_zeros():
    body = """
        mov.u32 %r2, dynamic; mad.lo.u32 %r2, %t, 4, %r2; mov.u64 %d1, bytes;
        cp.async.ca.shared.global [%r2], [%d1], 4, %t; cp.async.wait_all; ld.shared.u32 %r1, [%r2];"""
    variables = ".extern .shared .align 4 .b8 dynamic[]; .global .align 4 .b8 bytes[4] = {1, 2, 3, 4};"
    assert results(body, 5, before=variables, shared_bytes=20) == [0, 1, 0x201, 0x30201, 0x4030201]


def test_matrices_are_loaded_multiplied_and_stored():
    """A is 16 by 16 and B is 16 by 8, both by rows; the product, in halves, replaces B."""
    body = """
        .shared .align 16 .b8 tile[768];
        mov.u32 %r2, tile; mad.lo.u32 %r3, %t, 24, %r2; mad.wide.u32 %d1, %t, 24, %out;
        """ + "".join(f"ld.global.u64 %d2, [%d1+{at}]; st.shared.u64 [%r3+{at}], %d2;" for at in (0, 8, 16))
    body += """
        and.b32 %r4, %t, 15; shr.u32 %r5, %t, 4; mad.lo.u32 %r6, %r4, 32, %r2; mad.lo.u32 %r6, %r5, 16, %r6;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r8, %r9, %r10, %r11}, [%r6];
        mad.lo.u32 %r7, %t, 16, %r2; ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r12, %r13}, [%r7+512];
        mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16
            {%r14, %r15}, {%r8, %r9, %r10, %r11}, {%r12, %r13}, {0, 0};
        stmatrix.sync.aligned.m8n8.x2.shared.b16 [%r7+512], {%r14, %r15};
        """ + "".join(f"ld.shared.u64 %d2, [%r3+{at}]; st.global.u64 [%d1+{at}], %d2;" for at in (0, 8, 16))
    data = np.random.default_rng(0).integers(-5, 5, 384).astype(np.float16)
    found = ptx.run(kernel(body), launch(words=384, dtype="float16"), data={"out": data}).buffers["out"]
    assert np.array_equal(found[256:].reshape(16, 8), data[:256].reshape(16, 16) @ data[256:].reshape(16, 8))
