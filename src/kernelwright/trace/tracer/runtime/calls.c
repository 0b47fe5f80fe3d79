/* The path of every call. A signal handler may interrupt it anywhere and take it too. */
#include "runtime.h"

_Static_assert(offsetof(struct kw_frame, return_address) == KW_FRAME_RETURN_ADDRESS &&
                   offsetof(struct kw_frame, keeper) == KW_FRAME_KEEPER &&
                   offsetof(struct kw_frame, stack) == KW_FRAME_STACK &&
                   offsetof(struct kw_frame, identity) == KW_FRAME_IDENTITY,
               "the trampolines read the frame");

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))

struct place {
  struct kw_thread *thread;
  struct kw_call *call;
  char *values;
  uint64_t start;
};

INLINE bool is_ready(const struct kw_thread *thread) {
  return thread && thread->process == kw_store.process->number && thread->free_frames;
}

INLINE bool try_to_reserve(uint32_t size, struct place *place) {
  struct kw_thread *thread = place->thread = kw_this_thread;
  if (KW_UNLIKELY(!is_ready(thread))) return false;
  uint64_t used = thread->used;
  KW_IN_ORDER();
  uint32_t calls = KW_USED_CALLS(used), bytes = KW_USED_BYTES(used);
  if (KW_UNLIKELY(calls >= thread->call_capacity || bytes + size > thread->values_capacity))
    return false;
  place->call = (struct kw_call *)(thread->block + 1) + calls;
  place->values = thread->values + bytes;
  place->start = kw_ticks();
  uint64_t start = place->start - thread->ticks;
  if (KW_UNLIKELY(start > UINT32_MAX)) return false;
  if (KW_UNLIKELY(!kw_swap_in_thread(&thread->used, used, used + 1 + ((uint64_t)size << 16))))
    return false;
  place->call->start = (uint32_t)start;
  place->call->values = (uint16_t)(bytes / 4);
  return true;
}

INLINE struct kw_frame *open_frame(struct kw_thread *thread, const struct kw_binding *binding,
                                   const struct kw_registers *registers) {
  struct kw_frame *frame = thread->free_frames;
  if (KW_UNLIKELY(!frame)) return NULL; /* A signal handler has just abandoned the last one. */
  thread->free_frames = frame->next_free;
  KW_IN_ORDER();
  uintptr_t stack = (uintptr_t)(registers + 1);
  bool is_tail_call = registers->return_address == (uintptr_t)kw_return_point;
  frame->return_address = registers->return_address;
  frame->keeper = registers->keeper;
  frame->stack = stack;
  /* libgcc finds the frame that catches an exception by this address, so it must differ from
   * those of the callee and its tail calls, though we take no room on the stack. */
  frame->identity = is_tail_call ? stack : stack + 8;
  frame->binding = binding;
  frame->process = thread->process;

  /* A call made from this place on the stack or below it was left by `longjmp` or a throw. */
  uint32_t depth = thread->depth;
  while (depth && thread->stacks[depth - 1] + is_tail_call <= stack) depth--;
  frame->depth = depth;
  return frame;
}

/* `slots` is NULL for a function without captures; each caller gets its own copy of this. */
INLINE struct kw_frame *record(const struct kw_binding *binding, const struct kw_registers *registers,
                               uint32_t size, const struct kw_slot *slots) {
  const struct kw_function *function = binding->function;
  struct place place;
  while (KW_UNLIKELY(!try_to_reserve(size, &place))) {
    if (kw_make_room(size)) continue;
    KW_ADD(kw_store.header->lost_calls, 1);
    return NULL;
  }
  place.call->function = binding->function_number;
  const struct kw_move *move = kw_in_plan(function->moves), *end = move + function->argument_moves;
  for (; move < end; move++)
    __builtin_memcpy(place.values + move->to, (const char *)registers + move->from, 8);
  if (slots) kw_capture_inputs(function, registers, slots, place.values);

  struct kw_frame *frame = open_frame(place.thread, binding, registers);
  if (KW_UNLIKELY(!frame)) return NULL;
  uint32_t depth = frame->depth;
  frame->call = place.call;
  frame->values = place.values;
  frame->start = place.start;
  place.thread->stacks[depth] = frame->stack;
  KW_IN_ORDER();
  place.call->outcome = depth << KW_DEPTH_SHIFT | KW_UNFINISHED;
  place.thread->depth = depth + (depth < KW_MAX_DEPTH);
  return frame;
}

static struct kw_frame *watch_without_recording(const struct kw_binding *binding,
                                                const struct kw_registers *registers) {
  if (!is_ready(kw_this_thread) && !kw_make_room(0)) return NULL;
  struct kw_frame *frame = open_frame(kw_this_thread, binding, registers);
  if (frame) frame->call = NULL;
  return frame;
}

static uintptr_t first_argument(uintptr_t argument) { return argument; }

OUT_OF_LINE struct kw_route enter_in_general(const struct kw_binding *binding,
                                             struct kw_registers *registers) {
  const struct kw_function *function = binding->function;
  if (binding->flags & KW_BINDING_INDIRECT) {
    /* The caller is the loader, which asks for the function. It gets a stub for it. */
    uintptr_t (*choose)(uint64_t, uint64_t) = (uintptr_t(*)(uint64_t, uint64_t))binding->target;
    uintptr_t chosen = choose(registers->general[0], registers->general[1]);
    registers->general[0] =
        kw_bind(chosen, function, binding->library, binding->flags & ~KW_BINDING_INDIRECT);
    return (struct kw_route){(uintptr_t)first_argument, NULL};
  }
  struct kw_frame *frame;
  if (function->flags & KW_FUNCTION_EXCLUDED) {
    frame = watch_without_recording(binding, registers);
  } else {
    struct kw_slot slots[KW_MAX_CAPTURES];
    uint32_t size = function->values_size + kw_measure_slots(binding, registers, slots);
    frame = record(binding, registers, size, slots);
  }
  if (frame && function->flags & KW_FUNCTION_RESOLVER) {
    frame->resolver_name = (const char *)kw_word_at(registers, function->resolver_name);
    frame->resolver_output = (uintptr_t *)kw_word_at(registers, function->resolver_output);
  }
  return (struct kw_route){binding->target, frame};
}

INLINE bool is_plain(const struct kw_binding *binding) {
  const struct kw_function *function = binding->function;
  return !(binding->flags | function->capture_count | (function->flags & ~KW_FUNCTION_MATCH_IS_FAILURE));
}

struct kw_route kw_enter(struct kw_registers *registers, uint32_t stub) {
  const struct kw_binding *binding = &kw_bindings[stub];
  if (!is_plain(binding)) return enter_in_general(binding, registers);
  struct kw_frame *frame = record(binding, registers, binding->function->values_size, NULL);
  return (struct kw_route){binding->target, frame};
}

INLINE bool has_succeeded(const struct kw_function *function, const struct kw_registers *results) {
  uint64_t result = results->general[0] & function->result_mask;
  bool matches = result == function->result_match;
  for (size_t other = 0; KW_UNLIKELY(!matches) && other < function->other_match_count; other++)
    matches = result == kw_word_at(kw_in_plan(function->other_matches), other * sizeof result);
  return matches != (bool)(function->flags & KW_FUNCTION_MATCH_IS_FAILURE);
}

/* The child of a fork that was made inside this call leaves the entry to its parent. */
INLINE bool is_ours(const struct kw_frame *frame) { return frame->process == kw_store.process->number; }

INLINE void finish(const struct kw_frame *frame, const struct kw_registers *results, uint64_t end,
                   bool with_captures) {
  const struct kw_function *function = frame->binding->function;
  const struct kw_move *move = (const struct kw_move *)kw_in_plan(function->moves) + function->argument_moves;
  char *values = frame->values;
  for (const struct kw_move *last = move + function->result_moves; move < last; move++)
    __builtin_memcpy(values + move->to, (const char *)results + move->from, 4);
  bool succeeded = has_succeeded(function, results);
  if (with_captures && succeeded) kw_capture_outputs(frame);
  uint64_t duration = end > frame->start ? end - frame->start : 0;
  KW_STORE(frame->call->outcome, duration << KW_DURATION_SHIFT | frame->depth << KW_DEPTH_SHIFT |
                                     (succeeded ? KW_RETURNED : KW_FAILED));
}

OUT_OF_LINE void leave_in_general(const struct kw_frame *frame, struct kw_registers *results,
                                  uint64_t end) {
  const struct kw_function *function = frame->binding->function;
#ifdef __x86_64__
  /* Unlike a load and a store, this raises no exception flag, whatever the register holds. */
  if (function->flags & KW_FUNCTION_X87_RESULT && !(frame->binding->flags & KW_BINDING_OLD_VERSION)) {
    char state[512] __attribute__((aligned(16)));
    __asm__ volatile("fxsave %0" : "=m"(state));
    kw_copy(results->vector, state + 32, 32);
  }
#endif
  if (frame->call && is_ours(frame)) finish(frame, results, end, true);
  if (!(function->flags & KW_FUNCTION_RESOLVER) || !has_succeeded(function, results)) return;
  uintptr_t *address = &results->general[0];
  if (function->flags & KW_FUNCTION_RESOLVES_BY_POINTER) address = frame->resolver_output;
  if (kw_is_readable((uintptr_t)address) && *address)
    *address = kw_bind_resolved(frame->binding, frame->resolver_name, *address);
}

void kw_leave(struct kw_registers *results, struct kw_frame *frame) {
  uint64_t end = kw_ticks();
  if (!is_plain(frame->binding))
    leave_in_general(frame, results, end);
  else if (KW_LIKELY(is_ours(frame)))
    finish(frame, results, end, false);

  /* A coroutine may have moved to a thread that has made no call yet. */
  struct kw_thread *thread = kw_this_thread;
  if (KW_UNLIKELY(!thread)) return;
  thread->depth = frame->depth;
  frame->next_free = thread->free_frames;
  KW_IN_ORDER();
  thread->free_frames = frame;
}
