"""What a GPU would not define is reported with its line and its thread."""

import pytest
from support.ptx_snippets import kernel, launch

from kernelwright import ptx
from kernelwright.core.diagnostics import InputError

SEVENTH = "setp.eq.u32 %p1, %id, 39;"
FAULTS = [
    ("", "@%p1 ld.global.v2.u32 {%r1, %r2}, [%mine];", "misaligned-access", "byte 156 of `out`"),
    ("", "@%p1 st.global.u32 [%out+256], 1;", "out-of-bounds", "byte 256 of `out`, which has 256 bytes"),
    ("", "@%p1 ld.global.u8 %r1, [%out+-1];", "out-of-bounds", "byte -1 of `out`"),
    ("mov.u64 %d1, 0;", "@%p1 ld.u32 %r1, [%d1];", "out-of-bounds", "address 0x0"),
    ("cvt.u64.u32 %d1, %out;", "@%p1 ld.u32 %r1, [%d1];", "out-of-bounds", "in no buffer"),
    (".shared .u32 a[4], b[4];", "@%p1 st.shared.u32 [a+16], 1;", "out-of-bounds", "byte 16 of `a`"),
    (".local .u32 a;", "@%p1 ld.local.u32 %r1, [a+4];", "out-of-bounds", "byte 4 of `a`"),
    ("st.global.u8 [%out+158], 1;", "ld.global.nc.u32 %r1, [%mine];", "stale-load", "byte 158 of `out`"),
    ("ld.global.nc.u32 %r1, [%out+156];", "st.global.u32 [%mine], 1;", "stale-load", "an `.nc` load reads"),
    (
        ".shared .u32 a; cvta.shared.u64 %d1, a;",
        "@%p1 ld.global.u32 %r1, [%d1];",
        "invalid-access",
        "`.shared`",
    ),
    ("cvta.const.u64 %d1, fixed;", "@%p1 st.u32 [%d1], 1;", "invalid-access", "constant"),
    ("", "@%p1 bar.warp.sync 1;", "invalid-mask", "leaves out"),
    ("", "@%p1 bar.sync 16;", "out-of-bounds", "barrier 16"),
    ("", "@%p1 trap;", "kernel-trap", "stops itself"),
    ("", "again: @%p1 bra again;", "step-limit", "after 1,000 steps"),
    ("setp.ge.u32 %p2, %id, 39; @!%p2 exit;", "@%p1 bar.sync 0; bar.sync 1;", "deadlock", "never arrive"),
]


def fault_of(module, described=None, **options):
    with pytest.raises(InputError) as failure:
        ptx.run(module, described or launch(32, 2), **options)
    return failure.value.diagnostics[0]


@pytest.mark.parametrize(("setup", "statement", "code", "words"), FAULTS)
def test_a_fault_names_its_thread_and_line(setup, statement, code, words):
    fault = fault_of(kernel(f"{SEVENTH} {setup}\n{statement}", ".const .u32 fixed;"), max_steps=1000)
    assert (fault.code, fault.span.text) == (code, statement)
    assert words in fault.message
    assert "thread (7, 0, 0) of block (1, 0, 0)" in fault.message


def test_a_buffer_has_no_more_alignment_than_its_launch_says():
    module = kernel("ld.global.v4.u32 {%r1, %r2, %r3, %r4}, [%out];")
    assert ptx.run(module, launch(align=16)).requests == 32
    assert "only 8-byte aligned" in fault_of(module, launch(align=8)).message


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%d1, {%r1}];", "does not have this instruction"),
        ("add.future.u32 %r1, %r1, 1;", "modifier `.future`"),
        ("ld.local.nc.u32 %r1, [%d1];", "modifier `.nc`"),
        ("add.u32 %r1, %r1;", "takes 3 operands"),
        ("add.u64 %d1, %r1, 1;", "`%r1` cannot hold a `.u64`"),
        ("add.u32 %r1, %undeclared, 1;", "does not define `%undeclared`"),
        ("mov.u32 %r1, %clock;", "depends on the GPU"),
        ("bra nowhere;", "no label"),
        ("call elsewhere;", "does not define `elsewhere`"),
    ],
)
def test_what_the_interpreter_lacks_is_an_error_only_if_it_runs(statement, words):
    fault = fault_of(kernel(statement))
    assert (fault.code, fault.span.text) == ("unsupported-instruction", statement)
    assert words in fault.message
    assert ptx.run(kernel(f"setp.eq.u32 %p1, %t, 99; @%p1 {statement}"), launch()).threads == 32


def test_dividing_by_zero_is_one_warning():
    (warning,) = ptx.run(kernel("sub.u32 %r1, %t, 5; div.u32 %r1, 1, %r1;"), launch(32, 1000)).warnings
    assert (warning.severity, warning.code) == ("warning", "division-by-zero")
    assert "thread (5, 0, 0)" in warning.message


@pytest.mark.parametrize(
    ("module", "described"),
    [
        (kernel("call again;", ".func again() { call again; }"), launch()),
        (kernel(".local .b8 huge[1000000000]; st.local.u8 [huge], 1;"), launch()),
        (kernel(""), launch(words=2**40)),
        (kernel(""), launch(1024, 2**30, words=1)),
    ],
    ids=["calls", "local memory", "buffers", "threads"],
)
def test_a_launch_past_a_limit_is_refused(module, described):
    assert fault_of(module, described).code == "limit-exceeded"
