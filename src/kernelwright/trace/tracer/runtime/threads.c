/* Each thread's block and frames. All of this runs with signals blocked, and takes no lock. */
#include <errno.h>

#include "runtime.h"

/* A block starts small, for there may be thousands of threads. Half of it holds the entries. */
#define SMALLEST_BLOCK (8u << 10)
#define LARGEST_BLOCK (512u << 10)
#define FIRST_FRAMES 8
#define MORE_FRAMES 512
/* Calls that never return keep their frames and blocks; these limits bound the cost. */
#define MAX_FRAMES (1u << 20)
#define MAX_ABANDONED_BLOCKS 8192
#define THREADS_TO_EXAMINE 8

__thread struct kw_thread *kw_this_thread __attribute__((tls_model("initial-exec")));

static struct kw_call *calls_of(struct kw_block *block) { return (struct kw_call *)(block + 1); }

static void *allocate_or_stop(size_t size) {
  void *memory = kw_allocate(size);
  if (!memory) kw_stop(KW_STOP_SYSTEM_ERROR, ENOMEM);
  return memory;
}

static void free_frames(struct kw_thread *thread, struct kw_frame *frames, int count) {
  for (struct kw_frame *frame = frames; frame < frames + count; frame++) {
    frame->next_free = thread->free_frames;
    thread->free_frames = frame;
  }
}

static bool add_frames(struct kw_thread *thread) {
  static uint32_t total;
  if (KW_ADD(total, MORE_FRAMES) > MAX_FRAMES) {
    kw_stop(KW_STOP_ABANDONED_CALLS, 0);
    return false;
  }
  struct kw_frame *frames = allocate_or_stop(MORE_FRAMES * sizeof *frames);
  if (frames) free_frames(thread, frames, MORE_FRAMES);
  return frames;
}

/* Once every call has returned, nothing will write to the block again. */
static bool is_finished(struct kw_held_block *held) {
  struct kw_call *calls = calls_of(held->block);
  uint32_t finished = held->finished, count = held->calls;
  while (finished < count && (KW_LOAD(calls[finished].outcome) & KW_STATE_MASK) >= KW_RETURNED)
    finished++;
  held->finished = finished;
  return finished == count;
}

/* Leaves a block where it is in the file, and unmaps those that are no longer needed. */
static void retire(struct kw_thread *thread, struct kw_held_block block) {
  static uint32_t abandoned;
  thread->held[thread->held_count++] = block;
  uint32_t kept = 0;
  for (struct kw_held_block *held = thread->held; held < thread->held + thread->held_count; held++) {
    if (is_finished(held))
      kw_syscall(SYS_munmap, held->block, held->block->size);
    else if (kept < KW_HELD_BLOCKS - 1)
      thread->held[kept++] = *held;
    else if (KW_ADD(abandoned, 1) > MAX_ABANDONED_BLOCKS)
      kw_stop(KW_STOP_ABANDONED_CALLS, 0);
  }
  thread->held_count = kept;
}

/* Copying a block to the end of the file costs far less than mapping fresh pages. */
static bool copy_and_empty(struct kw_thread *thread) {
  struct kw_block *block = thread->block, head = *block;
  struct kw_call *calls = calls_of(block);
  head.kind = KW_BLOCK_COPY;
  head.calls = KW_USED_CALLS(thread->used);
  struct iovec parts[] = {{&head, sizeof head},
                          {calls, head.calls * sizeof *calls},
                          {thread->values, KW_USED_BYTES(thread->used)}};
  if (!kw_append_block(parts, 3)) return false;
  KW_STORE(block->kind, KW_BLOCK_IDLE);
  KW_IN_ORDER();
  for (uint32_t call = 0, count = head.calls; call < count; call++) calls[call].outcome = KW_UNUSED;
  return true;
}

static void start_block(struct kw_thread *thread, struct kw_block *block) {
  kw_stamp(block);
  block->thread = thread->number;
  block->sequence = thread->sequence++;
  block->calls = (uint32_t)((block->size / 2 - sizeof *block) / sizeof(struct kw_call));
  KW_STORE(block->kind, KW_BLOCK_MAPPED);
  thread->block = block;
  thread->ticks = block->ticks;
  thread->call_capacity = block->calls;
  thread->values_capacity = block->size / 2;
  thread->values = (char *)block + block->size / 2;
  thread->used = (KW_USED_BLOCKS(thread->used) + 1) << 40;
}

static bool is_full(const struct kw_thread *thread, uint32_t size) {
  return KW_USED_CALLS(thread->used) >= thread->call_capacity ||
         KW_USED_BYTES(thread->used) + size > thread->values_capacity;
}

static bool next_block(struct kw_thread *thread, uint32_t size) {
  struct kw_block *block = thread->block;
  size_t wanted = block ? block->size : kw_round_up(SMALLEST_BLOCK, kw_store.header->page_size);
  if (block && is_full(thread, size)) wanted *= 4;
  while (wanted / 2 < size) wanted *= 2;
  if (wanted > LARGEST_BLOCK) wanted = LARGEST_BLOCK;

  struct kw_held_block old = {block, 0, KW_USED_CALLS(thread->used)};
  if (block && block->size == wanted && is_finished(&old)) {
    if (!copy_and_empty(thread)) return false;
  } else {
    if (!(block = kw_map_block(wanted))) return false;
    if (old.block) retire(thread, old);
  }
  start_block(thread, block);
  return true;
}

/* A thread may make calls up to its last instruction, in any destructor. So nothing is given
 * back when it exits: a new thread takes over from one that the kernel no longer knows. */
static struct kw_thread *take_over_dead_thread(struct kw_process *process, uint32_t tid) {
  long pid = kw_syscall(SYS_getpid);
  struct kw_thread *thread = KW_LOAD(process->next_to_examine);
  for (int examined = 0; examined < THREADS_TO_EXAMINE; examined++, thread = thread->next) {
    if (!thread && !(thread = KW_LOAD(process->threads))) break;
    uint32_t owner = KW_LOAD(thread->tid);
    KW_STORE(process->next_to_examine, thread->next);
    if (kw_syscall(SYS_tgkill, pid, owner, 0) == -ESRCH && KW_REPLACE(thread->tid, owner, tid))
      return thread;
  }
  return NULL;
}

static struct kw_thread *new_thread(struct kw_process *process, uint32_t tid) {
  struct kw_thread *thread = allocate_or_stop(sizeof *thread + FIRST_FRAMES * sizeof(struct kw_frame));
  if (!thread) return NULL;
  free_frames(thread, (struct kw_frame *)(thread + 1), FIRST_FRAMES);
  thread->tid = tid;
  thread->next = KW_LOAD(process->threads);
  while (!KW_REPLACE(process->threads, thread->next, thread)) continue;
  return thread;
}

static bool start_thread(uint32_t size) {
  struct kw_process *process = kw_store.process;
  uint32_t none = 0, tid = (uint32_t)kw_syscall(SYS_gettid);
  if (!KW_LOAD(process->number) &&
      KW_REPLACE(process->number, none, KW_ADD(kw_store.header->processes, 1)))
    kw_write_note(KW_NOTE_PROCESS, kw_store.program);
  struct kw_thread *thread = take_over_dead_thread(process, tid);
  if (!thread && !(thread = new_thread(process, tid))) return false;
  thread->process = KW_LOAD(process->number);
  thread->number = KW_ADD(kw_store.header->threads, 1);
  thread->sequence = thread->depth = 0;
  if (!next_block(thread, size)) return false;
  kw_this_thread = thread;
  return true;
}

static bool make_room(uint32_t size) {
  struct kw_thread *thread = kw_this_thread;
  if (!thread || thread->process != KW_LOAD(kw_store.process->number)) {
    if (!start_thread(size)) return false;
    thread = kw_this_thread;
  } else if (is_full(thread, size) || kw_ticks() - thread->ticks > UINT32_MAX) {
    if (!next_block(thread, size)) return false;
  }
  return thread->free_frames || add_frames(thread);
}

bool kw_make_room(uint32_t size) {
  if (KW_LOAD(kw_store.header->stop)) return false;
  uint64_t signals = kw_block_signals();
  bool made = make_room(size);
  kw_restore_signals(signals);
  return made;
}
