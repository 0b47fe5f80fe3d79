/* The layout of a recording. ../../recording/layout.py states the same for the readers.
 *
 * A recording is one file that every traced process shares: a header, the plan that tells the
 * run time what to copy, a JSON description for the readers, and then blocks. */
#ifndef KW_FORMAT_H
#define KW_FORMAT_H

#include <stdint.h>

enum kw_stop {
  KW_RUNNING,
  KW_STOP_SIZE_LIMIT,
  KW_STOP_SYSTEM_ERROR, /* `stop_errno` says which. */
  KW_STOP_ABANDONED_CALLS,
};

struct kw_header {
  char magic[8];
  uint32_t version;
  uint32_t page_size;
  uint64_t identity; /* Tells this recording from a later one of the same name. */
  uint64_t size_limit;
  uint32_t plan, description, description_size, blocks; /* Offsets in the file, and one size. */
  /* The traced processes update the rest, atomically. */
  uint64_t reserved; /* The end of the last block that was given a place. */
  uint64_t written;  /* The end of the last block that was written. */
  uint64_t lost_calls;
  uint32_t stop, stop_errno;
  uint32_t processes, threads;
};

#define KW_BLOCK_MAGIC 0x6b6c424bu
#define KW_BLOCK_ALIGNMENT 64

enum kw_block_kind {
  KW_BLOCK_MAPPED = 1, /* Written in place. It overrules a copy, which a kill may have cut short. */
  KW_BLOCK_COPY,       /* What a mapped block held before it was used again. */
  KW_BLOCK_IDLE,       /* A mapped block that is being emptied. */
  KW_BLOCK_NOTE,       /* Text. `sequence` holds an `enum kw_note`. */
};

enum kw_note {
  KW_NOTE_PROCESS = 1, /* A program started, or first called after a fork: its name. */
  KW_NOTE_LIBRARY,     /* A library's functions were redirected: its path. */
  KW_NOTE_UNTRACEABLE, /* Some or all could not be: its path. */
  KW_NOTE_UNDECLARED,  /* A resolver gave out a function that the plan lacks: its name. */
  KW_NOTE_EXIT,        /* No text. It gives the clock a late reading. */
};

/* This head is followed by `calls` entries, then by their values. */
struct kw_block {
  uint32_t magic, kind, size, calls;
  uint32_t thread; /* Unique in the recording, which a thread ID is not. */
  uint32_t sequence, pid, tid;
  uint64_t ticks, nanoseconds; /* One moment, on the fast clock and on CLOCK_MONOTONIC. */
  char thread_name[16];
};

enum kw_state { KW_UNUSED, KW_UNFINISHED, KW_RETURNED, KW_FAILED };

#define KW_STATE_MASK 3u
#define KW_DEPTH_SHIFT 2
#define KW_MAX_DEPTH 255u
#define KW_DURATION_SHIFT 10

struct kw_call {
  uint32_t start;    /* Ticks after the block's. */
  uint16_t function; /* Its place in the plan. */
  uint16_t values;   /* Where its values start among the block's, in units of 4 bytes. */
  uint64_t outcome;  /* Duration in ticks, depth and state: one store finishes the call. */
};

/* A call's values are its arguments, its result, and then one slot for each capture. */
struct kw_slot {
  uint16_t capacity; /* The bytes that follow; a multiple of 4. */
  uint16_t length;
};

#define KW_SLOT_UNREAD 0xffffu
#define KW_SLOT_CUT 0x8000u
#define KW_MAX_CAPTURE 4096u
#define KW_MAX_RESULT_STRING 256u
#define KW_MAX_CAPTURES 32

/* The plan. Its offsets count from its own start; ../plan.py writes it. */

struct kw_move {
  uint16_t from; /* In `struct kw_registers`, or past it among the arguments on the stack. */
  uint16_t to;   /* In the call's values. */
};

enum kw_capture_flag {
  KW_CAPTURE_STRING = 1,   /* It ends at a zero byte. */
  KW_CAPTURE_AFTER = 2,    /* Read once the call has succeeded. */
  KW_CAPTURE_DOUBTFUL = 4, /* The count is a guess, so a string that reaches it is marked as cut. */
  KW_CAPTURE_SIGNED = 8,   /* The count may be negative, and then nothing is read. */
};

/* Memory that a pointer leads to. */
struct kw_capture {
  uint32_t size;          /* Of one element if there is a count, else of the whole. */
  struct kw_move pointer; /* `from` serves before the call and `to` after it. */
  uint16_t count;         /* Where the argument that counts the elements is, as in `from`. */
  uint8_t count_size;     /* 0 if there is none. */
  uint8_t flags;
};

enum kw_function_flag {
  KW_FUNCTION_EXCLUDED = 1, /* Not recorded. Only a resolver is in the plan all the same. */
  KW_FUNCTION_RESOLVER = 2,
  KW_FUNCTION_RESOLVES_BY_POINTER = 4, /* The address goes to `*resolver_output`. */
  KW_FUNCTION_MATCH_IS_FAILURE = 8,
  KW_FUNCTION_X87_RESULT = 16,
};

struct kw_function {
  uint64_t result_mask, result_match; /* Success, unless KW_FUNCTION_MATCH_IS_FAILURE. */
  uint32_t symbol;
  uint32_t moves; /* Those of the arguments, 8 bytes each; then those of the result, 4 each. */
  uint32_t captures;
  uint16_t argument_moves, result_moves, capture_count;
  uint16_t values_size; /* Without the slots. */
  uint16_t resolver_name, resolver_output; /* As in `from`. */
  uint16_t flags, other_match_count;
  uint32_t other_matches; /* Further results, 8 bytes each, that count as `result_match` does. */
};

struct kw_plan {
  uint32_t libraries; /* Patterns of file names, one after the other, up to an empty one. */
  uint32_t function_count;
  struct kw_function functions[]; /* Sorted by symbol. */
};

#endif
