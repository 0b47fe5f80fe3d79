/* The way into and out of every traced function; runtime.h explains it. */
#include "trampoline.h"

#define REGISTERS 224 /* sizeof(struct kw_registers) */
#define VECTOR 80
#define KEEPER 208
#define X19 19
#define X30 30
#define SP 31

        .text
        .globl kw_stubs, kw_return_point
        .hidden kw_stubs, kw_return_point
        .type kw_stubs, %function
        .balign 64
kw_stubs:
        .cfi_startproc
        .set number, 0
        .rept KW_STUB_COUNT
        hint 34 /* bti c */
        mov w17, number
        b trampoline
        brk 0
        .set number, number + 1
        .endr

trampoline:
        sub sp, sp, REGISTERS
        .cfi_def_cfa_offset REGISTERS
        stp x19, x30, [sp, KEEPER]
        .cfi_offset X19, -16
        .cfi_offset X30, -8
        stp x0, x1, [sp, 0]
        stp x2, x3, [sp, 16]
        stp x4, x5, [sp, 32]
        stp x6, x7, [sp, 48]
        str x8, [sp, 64]
        stp q0, q1, [sp, VECTOR]
        stp q2, q3, [sp, VECTOR + 32]
        stp q4, q5, [sp, VECTOR + 64]
        stp q6, q7, [sp, VECTOR + 96]
        mov x0, sp
        mov w1, w17
        bl kw_enter
        mov x16, x0
        mov x17, x1
        ldp x0, x1, [sp, 0]
        ldp x2, x3, [sp, 16]
        ldp x4, x5, [sp, 32]
        ldp x6, x7, [sp, 48]
        ldr x8, [sp, 64]
        .cfi_remember_state
        cbz x17, unrecorded

        mov x19, x17
        add sp, sp, REGISTERS
        KW_CFI_CFA_STORED_AT(X19, KW_FRAME_IDENTITY)
        KW_CFI_SAVED_AT(X30, X19, KW_FRAME_RETURN_ADDRESS)
        KW_CFI_SAVED_AT(SP, X19, KW_FRAME_STACK)
        KW_CFI_SAVED_AT(X19, X19, KW_FRAME_KEEPER)
        blr x16
kw_return_point:
        ldp x17, x16, [x19, KW_FRAME_RETURN_ADDRESS]
        sub sp, sp, REGISTERS
        stp x16, x17, [sp, KEEPER]
        .cfi_def_cfa SP, REGISTERS
        .cfi_offset X19, -16
        .cfi_offset X30, -8
        .cfi_restore SP
        stp x0, x1, [sp, 0]
        stp q0, q1, [sp, VECTOR]
        stp q2, q3, [sp, VECTOR + 32]
        mov x0, sp
        mov x1, x19
        bl kw_leave
        ldp x0, x1, [sp, 0]
        ldp x19, x30, [sp, KEEPER]
        add sp, sp, REGISTERS
        .cfi_def_cfa_offset 0
        .cfi_restore X19
        .cfi_restore X30
        ret

unrecorded:
        .cfi_restore_state
        ldr x30, [sp, KEEPER + 8]
        add sp, sp, REGISTERS
        .cfi_def_cfa_offset 0
        .cfi_restore X19
        .cfi_restore X30
        br x16
        .cfi_endproc
        .size kw_stubs, . - kw_stubs

        .section .note.GNU-stack, "", %progbits
