/* What the run time needs of the machine and the kernel.
 *
 * It uses no C library. So it cannot change `errno`, take a lock that the program holds, be a
 * cancellation point or touch a vector register, and it works before any constructor has run. */
#ifndef KW_SYSTEM_H
#define KW_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#define KW_SMALLEST_PAGE 4096u
#define KW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define KW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Orders memory accesses as this thread's signal handlers see them, or the file after a kill. */
#define KW_IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define KW_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define KW_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define KW_ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_ACQ_REL)
#define KW_REPLACE(place, expected, value) \
  __atomic_compare_exchange_n(&(place), &(expected), value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

#if defined(__x86_64__)

/* As the trampoline stores them. The arguments on the stack follow directly. */
struct kw_registers {
  uint64_t general[8]; /* rdi rsi rdx rcx r8 r9 rax r10; after the call, rax rdx. */
  uint64_t vector[8][2];
  uint64_t keeper; /* rbx */
  uint64_t return_address;
};

static inline long kw_syscall6(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

static inline uint64_t kw_counter(void) { return __builtin_ia32_rdtsc(); }

/* A swap that no signal can split. Other threads never race for it, so it needs no lock. */
static inline bool kw_swap_in_thread(uint64_t *place, uint64_t expected, uint64_t value) {
  bool swapped;
  __asm__ volatile("cmpxchgq %3, %1"
                   : "=@ccz"(swapped), "+m"(*place), "+a"(expected)
                   : "r"(value)
                   : "memory");
  return swapped;
}

#elif defined(__aarch64__)

/* As the trampoline stores them. The arguments on the stack follow directly. */
struct kw_registers {
  uint64_t general[10]; /* x0 to x8, and padding. */
  uint64_t vector[8][2];
  uint64_t keeper; /* x19 */
  uint64_t return_address;
};

static inline long kw_syscall6(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
  register long x5 __asm__("x5") = f;
  __asm__ volatile("svc 0"
                   : "+r"(x0)
                   : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                   : "memory");
  return x0;
}

static inline uint64_t kw_counter(void) {
  uint64_t ticks;
  __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

static inline bool kw_swap_in_thread(uint64_t *place, uint64_t expected, uint64_t value) {
  KW_IN_ORDER();
  bool swapped = __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED,
                                             __ATOMIC_RELAXED);
  KW_IN_ORDER();
  return swapped;
}

#else
#error "the tracer runs on x86-64 and AArch64"
#endif

/* Gives the result, or minus the error number. Arguments that are left out are zero. */
#define kw_syscall(...) KW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
  kw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool kw_is_error(long result) { return result < 0 && result > -4096; }

static inline size_t kw_round_up(size_t size, size_t unit) { return (size + unit - 1) & -unit; }

uint64_t kw_nanoseconds(clockid_t clock);

static inline uint64_t kw_ticks(void) {
#ifdef KW_UNSTEADY_COUNTER
  return kw_nanoseconds(CLOCK_MONOTONIC);
#else
  return kw_counter();
#endif
}

/* Zeroed private pages, or NULL. */
void *kw_allocate(size_t size);
/* Whether reading the page at `address` would not fault. */
bool kw_is_readable(uintptr_t address);
uint64_t kw_block_signals(void);
void kw_restore_signals(uint64_t mask);

void kw_copy(void *to, const void *from, size_t size);
size_t kw_length(const char *text);
int kw_compare(const char *left, const char *right);
/* The rest of `text` if it starts with `prefix`, else NULL. */
const char *kw_after(const char *text, const char *prefix);

#endif
