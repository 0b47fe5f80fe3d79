"""Valid PTX that compilers seldom write keeps its results when it is specialised."""

import pytest
from support.ptx_compiled import check_specialisations

from kernelwright import ptx

KERNEL = """.version 8.3\n.target sm_90\n.address_size 64
.global .align 16 .u32 shelf[128];
.func (.reg .b32 y) bump(.reg .b64 at) { ld.global.u32 y, [at]; st.global.u32 [at], 77; }
.visible .entry k(.param .u64 a, .param .align 8 .b8 s[32], .param .u16 h)
{
    .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<9>, %t; .reg .b64 %d<4>, %a, %b; .reg .v4 .b32 %v;
    mov.u32 %t, %tid.x; ld.param.u64 %a, [a]; ld.param.u64 %b, [s+24];
    mad.wide.u32 %a, %t, 16, %a; mad.wide.u32 %b, %t, 16, %b;
    ld.global.u32 %r0, [%a]; ld.global.u32 %r1, [%a+4]; mov.b32 %r2, 2; mov.b32 %r3, 3;
    BODY
    st.global.u32 [%b], %r0; st.global.u32 [%b+4], %r1; st.global.u32 [%b+8], %r2;
    st.global.u32 [%b+12], %r3;
}
"""
BODIES = {
    "loop with two entries": """
        setp.lt.u32 %p0, %t, 5; @%p0 bra B;
        A: add.u32 %r0, %r0, %r2;
        B: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 7; @%p1 bra A;""",
    "values that swap each turn": """
        ld.param.u16 %r5, [h];
        A: mov.b32 %r4, %r0; mov.b32 %r0, %r1; mov.b32 %r1, %r2; mov.b32 %r2, %r4;
        shr.u32 %r5, %r5, 1; setp.gt.u32 %p0, %r5, %t; @%p0 bra A;""",
    "field chosen by the thread": """
        mov.u64 %d0, s; and.b32 %r4, %t, 3; mad.wide.u32 %d0, %r4, 4, %d0; ld.param.u32 %r2, [%d0];""",
    "field past the end that is never read": """
        ld.param.s32 %r4, [s+4]; mov.u64 %d0, s; mad.wide.s32 %d0, %r4, 4, %d0;
        setp.eq.u32 %p0, %r0, -1; @%p0 ld.param.u32 %r2, [%d0]; @%p0 ld.param.u32 %r3, [s+4096];""",
    "negative and misaligned fields that are never read": """
        ld.param.s32 %r4, [s]; mov.u64 %d0, s; mad.wide.s32 %d0, %r4, 4, %d0; setp.eq.u32 %p0, %r0, -1;
        @%p0 ld.param.u32 %r2, [%d0]; @%p0 ld.param.u32 %r3, [%d0+17];""",
    "part of a special register": "cvt.u32.u8 %r2, %laneid; cvt.s32.s16 %r3, %lanemask_lt;",
    "generic address of a parameter": "cvta.param.u64 %d0, s; ld.u32 %r2, [%d0+4];",
    "parts of fields": """
        ld.param.v2.u32 {%r0, %r1}, [s+8]; ld.param.s8 %r2, [s+3]; ld.param.s16 %r3, [h];""",
    "field across two members": "ld.param.u64 %d0, [s]; shr.u64 %d0, %d0, 20; cvt.u32.u64 %r2, %d0;",
    "half of a pointer": "ld.param.u32 %r2, [s+24]; ld.param.u32 %r3, [s+28];",
    "pointers compared": """
        setp.lt.u64 %p0, %a, %b; selp.b32 %r2, 1, 0, %p0; sub.s64 %d0, %b, %a; cvt.u32.u64 %r3, %d0;""",
    "pointer rebuilt from halves": """
        mov.b64 {%r4, %r5}, %a; mov.b64 %d0, {%r4, %r5};
        st.global.u32 [%d0+8], %t; ld.global.u32 %r2, [%a+8];""",
    "pointer rounded down": """
        add.s64 %d0, %a, 13; and.b64 %d0, %d0, -8; st.global.u32 [%d0], %t; ld.global.u32 %r2, [%a+8];""",
    "pointer from another lane": """
        mov.b64 {%r4, %r5}, %a; shfl.sync.bfly.b32 %r4, %r4, 1, 31, -1; mov.b64 %d0, {%r4, %r5};
        st.global.u32 [%d0+8], %t; bar.warp.sync -1; ld.global.u32 %r2, [%a+8];""",
    "vector register": """
        ld.global.v4.b32 %v, [%a]; mov.b32 %v.y, %t; mov.b32 %r2, %v.y; mov.b32 %r3, %v.w;""",
    "register plus a constant": "add.u32 %r2, %t + 4, %r0; st.global.u32 [%a+8], %r2 + 1;",
    "two destinations": """
        setp.lt.u32 %p0|%p1, %t, 9; @%p1 mov.b32 %r2, 9;
        setp.lt.or.u32 %p0|%p1, %t, 99, %p0; @%p1 not.b32 %r3, %r3;""",
    "guard written by its own instruction": """
        setp.lt.u32 %p0, %t, 9; @%p0 setp.lt.u32 %p0, %t, 4; @%p0 ld.global.u32 %r2, [%a+8];""",
    "hidden names": """
        { .reg .b32 %r<3>; mov.b32 %r2, 50; add.u32 %r3, %r2, %t; { .reg .b32 a; mov.b32 a, 1; } }""",
    "callee that stores": "add.s64 %d0, %a, 8; call (%r3), bump, (%d0); ld.global.u32 %r2, [%a+8];",
    "module variable": """
        mov.u64 %d0, shelf; mad.wide.u32 %d0, %t, 16, %d0; ld.global.u32 %r2, [%d0];
        st.global.u32 [%d0+4], %r0; ld.global.u32 %r3, [%d0+4];""",
    "narrow store into a wide load": """
        st.global.u8 [%a+1], %t; ld.global.u32 %r2, [%a]; ld.global.s8 %r3, [%a+1];""",
    "carry across a branch": """
        add.cc.u32 %r0, %r0, 0xFFFFFFF0; setp.lt.u32 %p0, %t, 9; @%p0 bra A; addc.u32 %r2, 0, 0; A:""",
    "exit inside a loop": """
        A: add.u32 %r2, %r2, 1; st.global.u32 [%a+8], %r2; setp.eq.u32 %p0, %r2, %t; @%p0 exit;
        setp.lt.u32 %p0, %r2, 6; @%p0 bra A;""",
    "branch table": """
        and.b32 %r4, %t, 1; T: .branchtargets A, B; brx.idx %r4, T; A: ld.param.u32 %r2, [s]; B:""",
    "sixteen-byte register": """
        .reg .b128 %q; ld.global.b128 %q, [%a]; mov.b128 {%d0, %d1}, %q; mov.b64 {%r2, %r3}, %d1;""",
}


@pytest.mark.parametrize("second", ["b", "a"], ids=["apart", "in place"])
@pytest.mark.parametrize("name", BODIES)
def test_results_are_kept(name, second):
    members = [*({"s32": value} for value in (-3, 70000, 5, 6)), {"f64": 1.5}, {"ptr": second}]
    launch = {
        "grid": 1,
        "block": 32,
        "buffers": {buffer: {"dtype": "uint32", "shape": [128]} for buffer in "ab"},
        "args": [{"ptr": "a"}, {"struct": members}, {"u16": 40000}],
    }
    module = ptx.parse_module(KERNEL.replace("BODY", BODIES[name]), "original.ptx")
    assert check_specialisations(module, launch).first.written[second]
