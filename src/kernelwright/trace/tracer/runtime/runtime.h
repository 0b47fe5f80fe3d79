/* The run time of `kernelwright trace record`.
 *
 * loader.c    The dynamic loader shows us each library before anything binds to it (LD_AUDIT).
 * symbols.c   A traced library gets a copy of its symbol table in which each traced function
 *             leads to a stub. So the loader itself still picks the scope and the version, and
 *             every way of binding finds the stub: PLT, GOT, dlsym, private and deep-bound.
 * bindings.c  What each stub stands for; and stubs for what a library's resolver gives out.
 * trampoline  Stores the argument registers for `kw_enter`, and calls the function with every
 *             register and the stack as the caller left them. The return address waits in a
 *             `kw_frame`, to which a callee-saved register (the keeper) points; the unwind
 *             tables say so. Passing a call on thus needs no prototype and cannot go wrong.
 * calls.c     Writes a call's entry and values, as the plan says.
 * captures.c  Copies what pointers lead to.
 * constants.c Knows which memory can be read without asking the kernel.
 * threads.c   Gives each thread a block of the file, mapped so that it outlives a kill.
 * store.c     The file. */
#ifndef KW_RUNTIME_H
#define KW_RUNTIME_H

#include <sys/uio.h>

#include "format.h"
#include "system.h"
#include "trampoline.h"

struct link_map;
#pragma GCC visibility push(hidden)

/* store.c */

/* The kernel zeroes this in the child of a fork. */
struct kw_process {
  uint32_t number; /* Unique in the recording; 0 until the first call. */
  struct kw_thread *threads, *next_to_examine;
};

struct kw_store {
  struct kw_header *header;
  const struct kw_plan *plan;
  struct kw_process *process;
  struct kw_constants *constants; /* One table for both copies of this library. It may be NULL. */
  uint64_t device, inode;
  char path[4096];
  char program[256];
};

extern struct kw_store kw_store;

/* `setting` is the recording's identity in hexadecimal, a colon, and its path. */
bool kw_attach(const char *setting, const char *program);
void kw_stop(enum kw_stop reason, int error_number);
/* Fills in the magic number, the process, the thread and the time. */
void kw_stamp(struct kw_block *head);
/* These two stop the recording if they fail. `parts[0]` is the block's head. */
bool kw_append_block(struct iovec *parts, int count);
struct kw_block *kw_map_block(size_t size);
void kw_write_note(enum kw_note note, const char *text);

static inline const void *kw_in_plan(uint32_t offset) { return (const char *)kw_store.plan + offset; }

/* bindings.c */

enum kw_binding_flag {
  KW_BINDING_INDIRECT = 1,    /* `target` is an IFUNC: it returns the function. */
  KW_BINDING_OLD_VERSION = 2, /* Its prototype may not be the header's: follow no pointer. */
};

struct kw_binding {
  uintptr_t target;
  const struct kw_function *function;
  const struct link_map *library; /* NULL once it is closed, when the stub may be used again. */
  uint32_t flags;
  uint16_t function_number;
};

extern struct kw_binding kw_bindings[KW_STUB_COUNT];
extern const char kw_stubs[], kw_return_point[];

const struct kw_function *kw_find_function(const char *symbol);
/* The stub for `target`, or `target` itself if none is left. */
uintptr_t kw_bind(uintptr_t target, const struct kw_function *function,
                  const struct link_map *library, uint32_t flags);
void kw_unbind(const struct link_map *library);
/* NULL if `address` is not a stub. */
const struct kw_binding *kw_binding_at(uintptr_t address);
/* What to give the program in place of the `address` that `resolver` found for `name`. */
uintptr_t kw_bind_resolved(const struct kw_binding *resolver, const char *name, uintptr_t address);

/* symbols.c */

void kw_open_library(struct link_map *library);
void kw_close_library(struct link_map *library);
const char *kw_soname(const struct link_map *library);
/* The name under which a traced library exports `address`, or NULL. */
const char *kw_exported_name(uintptr_t address);

/* threads.c */

/* A call in progress. Frames are not a stack, because with coroutines calls end in any order.
 * The frame of a call that is left by `longjmp` or an exception is never used again. */
struct kw_frame {
  uintptr_t return_address, keeper, stack;
  uintptr_t identity; /* What an unwinder takes as the frame's address. */
  struct kw_frame *next_free;
  const struct kw_binding *binding;
  struct kw_call *call; /* NULL if the function is excluded. */
  char *values;
  uint64_t start;
  uint32_t process, depth;
  const char *resolver_name;
  uintptr_t *resolver_output;
};

/* A full block that stays mapped because a call in it has not returned. */
struct kw_held_block {
  struct kw_block *block;
  uint32_t finished, calls;
};

#define KW_HELD_BLOCKS 32

struct kw_thread {
  /* Calls (16 bits), bytes of values (24) and a count of blocks (24). Space is taken by one swap
   * of this word, so a signal handler may make calls at any point. */
  uint64_t used;
  struct kw_block *block;
  char *values;
  uint64_t ticks; /* The block's. */
  uint32_t call_capacity, values_capacity;
  struct kw_frame *free_frames;
  uint32_t process, depth;
  uint32_t tid, number, sequence, held_count;
  struct kw_thread *next;
  struct kw_held_block held[KW_HELD_BLOCKS];
  uintptr_t stacks[KW_MAX_DEPTH + 1]; /* Where the calls in progress were made. */
};

#define KW_USED_CALLS(used) ((uint32_t)(used) & 0xffff)
#define KW_USED_BYTES(used) ((uint32_t)((used) >> 16) & 0xffffff)
#define KW_USED_BLOCKS(used) ((used) >> 40)

extern __thread struct kw_thread *kw_this_thread __attribute__((tls_model("initial-exec")));

/* Makes sure that this thread has a frame, and room for a call with `size` bytes of values.
 * False if the recording has stopped. */
bool kw_make_room(uint32_t size);

/* constants.c */

struct kw_constants *kw_new_constants(void);
/* The program's own headers serve for an object at a fixed address, which may be the program. */
void kw_add_constants(const struct link_map *object, const void *program_headers, size_t count);
void kw_remove_constants(const struct link_map *object);
bool kw_is_constant(uintptr_t address);

/* captures.c */

/* Plans the slots of a call, and gives their size. */
uint32_t kw_measure_slots(const struct kw_binding *binding, const struct kw_registers *registers,
                          struct kw_slot *slots);
void kw_capture_inputs(const struct kw_function *function, const struct kw_registers *registers,
                       const struct kw_slot *slots, char *values);
void kw_capture_outputs(const struct kw_frame *frame);

static inline uint64_t kw_word_at(const void *base, size_t offset) {
  uint64_t word;
  __builtin_memcpy(&word, (const char *)base + offset, sizeof word);
  return word;
}

/* calls.c, for the trampoline */

struct kw_route {
  uintptr_t target;
  struct kw_frame *frame; /* NULL: jump to the target, which then returns to the caller. */
};

struct kw_route kw_enter(struct kw_registers *registers, uint32_t stub);
void kw_leave(struct kw_registers *results, struct kw_frame *frame);

#pragma GCC visibility pop
#endif
