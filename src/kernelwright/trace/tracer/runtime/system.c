#include "system.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

uint64_t kw_nanoseconds(clockid_t clock) {
  struct timespec now = {0, 0};
  kw_syscall(SYS_clock_gettime, clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void *kw_allocate(size_t size) {
  long pages = kw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  return kw_is_error(pages) ? NULL : (void *)pages;
}

bool kw_is_readable(uintptr_t address) {
  /* The kernel reads the new mask before it finds that -1 is no operation, and changes nothing. */
  address &= -sizeof(uint64_t);
  return address && kw_syscall(SYS_rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) == -EINVAL;
}

uint64_t kw_block_signals(void) {
  uint64_t all = UINT64_MAX, before = 0;
  kw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
  return before;
}

void kw_restore_signals(uint64_t mask) {
  kw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

void kw_copy(void *to, const void *from, size_t size) {
  size_t done = 0;
  for (; done + 8 <= size; done += 8) __builtin_memcpy((char *)to + done, (const char *)from + done, 8);
  for (; done < size; done++) ((char *)to)[done] = ((const char *)from)[done];
}

size_t kw_length(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

int kw_compare(const char *left, const char *right) {
  while (*left && *left == *right) left++, right++;
  return (unsigned char)*left - (unsigned char)*right;
}

const char *kw_after(const char *text, const char *prefix) {
  while (*prefix)
    if (*text++ != *prefix++) return NULL;
  return text;
}

#if !__STDC_HOSTED__
/* A compiler may call these two to copy or clear a struct, even with no C library. */

void *memcpy(void *to, const void *from, size_t size) {
  kw_copy(to, from, size);
  return to;
}

void *memset(void *to, int byte, size_t size) {
  for (size_t done = 0; done < size; done++) ((volatile char *)to)[done] = (char)byte;
  return to;
}
#endif
