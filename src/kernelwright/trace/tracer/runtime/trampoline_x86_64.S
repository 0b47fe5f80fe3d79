/* The way into and out of every traced function; runtime.h explains it. */
#include "trampoline.h"

#define REGISTERS 200 /* sizeof(struct kw_registers), less the return address. */
#define VECTOR 64
#define KEEPER 192
#define RESULTS 112   /* As much of the struct as a result can fill. */
#define RBX 3
#define RSP 7
#define RIP 16

        .text
        .globl kw_stubs, kw_return_point
        .hidden kw_stubs, kw_return_point
        .type kw_stubs, @function
        .balign 64
kw_stubs:
        .cfi_startproc
        .set number, 0
        .rept KW_STUB_COUNT
        endbr64
        movl $number, %r11d
        .byte 0xe9 /* jmp, always in its long form so that all stubs have one size */
        .long trampoline - . - 4
        int3
        .set number, number + 1
        .endr

trampoline:
        subq $REGISTERS, %rsp
        .cfi_adjust_cfa_offset REGISTERS
        movq %rdi, 0(%rsp)
        movq %rsi, 8(%rsp)
        movq %rdx, 16(%rsp)
        movq %rcx, 24(%rsp)
        movq %r8, 32(%rsp)
        movq %r9, 40(%rsp)
        movq %rax, 48(%rsp)
        movq %r10, 56(%rsp)
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7
        movups %xmm\n, VECTOR + 16 * \n(%rsp)
        .endr
        movq %rbx, KEEPER(%rsp)
        movq %rsp, %rdi
        movl %r11d, %esi
        call kw_enter
        movq %rax, %r11
        testq %rdx, %rdx
        .cfi_offset RBX, KEEPER - REGISTERS - 8
        cmovnzq %rdx, %rbx
        /* Nothing from here to the branch changes the flags. */
        movq 0(%rsp), %rdi
        movq 8(%rsp), %rsi
        movq 16(%rsp), %rdx
        movq 24(%rsp), %rcx
        movq 32(%rsp), %r8
        movq 40(%rsp), %r9
        movq 48(%rsp), %rax
        movq 56(%rsp), %r10
        .cfi_remember_state
        jz unrecorded

        addq $REGISTERS + 8, %rsp
        KW_CFI_CFA_STORED_AT(RBX, KW_FRAME_IDENTITY)
        KW_CFI_SAVED_AT(RIP, RBX, KW_FRAME_RETURN_ADDRESS)
        KW_CFI_SAVED_AT(RSP, RBX, KW_FRAME_STACK)
        KW_CFI_SAVED_AT(RBX, RBX, KW_FRAME_KEEPER)
        call *%r11
kw_return_point:
        pushq KW_FRAME_RETURN_ADDRESS(%rbx)
        pushq KW_FRAME_KEEPER(%rbx)
        .cfi_def_cfa RSP, 16
        .cfi_offset RIP, -8
        .cfi_offset RBX, -16
        .cfi_restore RSP
        subq $RESULTS, %rsp
        .cfi_adjust_cfa_offset RESULTS
        movq %rax, 0(%rsp)
        movq %rdx, 8(%rsp)
        movups %xmm0, VECTOR(%rsp)
        movups %xmm1, VECTOR + 16(%rsp)
        movq %rsp, %rdi
        movq %rbx, %rsi
        call kw_leave
        movq 0(%rsp), %rax
        movq 8(%rsp), %rdx
        addq $RESULTS, %rsp
        .cfi_adjust_cfa_offset -RESULTS
        popq %rbx
        .cfi_adjust_cfa_offset -8
        .cfi_restore RBX
        ret

unrecorded:
        .cfi_restore_state
        .cfi_restore RBX
        addq $REGISTERS, %rsp
        .cfi_adjust_cfa_offset -REGISTERS
        jmp *%r11
        .cfi_endproc
        .size kw_stubs, . - kw_stubs

        .section .note.GNU-stack, "", @progbits
