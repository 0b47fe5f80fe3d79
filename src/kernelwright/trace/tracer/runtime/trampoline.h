/* What the trampolines and the C code agree on. */
#ifndef KW_TRAMPOLINE_H
#define KW_TRAMPOLINE_H

#define KW_STUB_COUNT 8192
#define KW_STUB_SIZE 16

/* Offsets in `struct kw_frame`. */
#define KW_FRAME_RETURN_ADDRESS 0
#define KW_FRAME_KEEPER 8
#define KW_FRAME_STACK 16
#define KW_FRAME_IDENTITY 24

/* DWARF rules that the assembler has no directive for. `base` is a register's number. */
#define KW_CFI_SAVED_AT(column, base, offset) .cfi_escape 0x10, column, 2, 0x70 + base, offset
#define KW_CFI_CFA_STORED_AT(base, offset) .cfi_escape 0x0f, 3, 0x70 + base, offset, 0x06

#endif
