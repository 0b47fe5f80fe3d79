/* The recording's file. It is open only for the moment of a write, so that the program may
 * count, close and reuse descriptors as it likes. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "runtime.h"

#define PIECE (64u << 10)
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef RWF_DONTCACHE
#define RWF_DONTCACHE 0x80
#endif

struct kw_store kw_store;

static void copy_text(char *to, size_t capacity, const char *text) {
  size_t length = kw_length(text);
  kw_copy(to, text, length < capacity ? length : capacity - 1);
}

static long open_file(struct stat *status) {
  long file = kw_syscall(SYS_openat, AT_FDCWD, kw_store.path, O_RDWR | O_CLOEXEC);
  if (file >= 0) kw_syscall(SYS_fstat, file, status);
  return file;
}

static long map_file(long file, uint64_t offset, size_t size) {
  return kw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
}

bool kw_attach(const char *setting, const char *program) {
  uint64_t identity = 0;
  for (; *setting && *setting != ':'; setting++)
    identity = identity << 4 | (uint64_t)(*setting <= '9' ? *setting - '0' : *setting - 'a' + 10);
  if (!*setting) return false;
  copy_text(kw_store.path, sizeof kw_store.path, setting + 1);
  copy_text(kw_store.program, sizeof kw_store.program, program);

  struct stat status = {0};
  struct kw_header header = {0};
  long file = open_file(&status), mapping = -ESTALE;
  if (file < 0) return false;
  if (kw_syscall(SYS_pread64, file, &header, sizeof header) == sizeof header &&
      header.identity == identity)
    mapping = map_file(file, 0, header.blocks);
  kw_syscall(SYS_close, file);
  if (kw_is_error(mapping)) return false;

  kw_store.process = kw_allocate(sizeof *kw_store.process);
  if (!kw_store.process) return false;
  kw_syscall(SYS_madvise, kw_store.process, sizeof *kw_store.process, MADV_WIPEONFORK);
  kw_store.constants = kw_new_constants();
  kw_store.device = status.st_dev;
  kw_store.inode = status.st_ino;
  kw_store.header = (struct kw_header *)mapping;
  kw_store.plan = (const struct kw_plan *)(mapping + header.plan);
  return true;
}

void kw_stop(enum kw_stop reason, int error_number) {
  uint32_t running = KW_RUNNING;
  if (KW_REPLACE(kw_store.header->stop, running, reason))
    KW_STORE(kw_store.header->stop_errno, (uint32_t)error_number);
}

void kw_stamp(struct kw_block *head) {
  head->magic = KW_BLOCK_MAGIC;
  head->pid = (uint32_t)kw_syscall(SYS_getpid);
  head->tid = (uint32_t)kw_syscall(SYS_gettid);
  kw_syscall(SYS_prctl, PR_GET_NAME, head->thread_name);
  /* The quickest of a few readings is the one that was not interrupted. */
  uint64_t quickest = UINT64_MAX;
  for (int attempt = 0; attempt < 3; attempt++) {
    uint64_t before = kw_ticks(), nanoseconds = kw_nanoseconds(CLOCK_MONOTONIC), span = kw_ticks() - before;
    if (span >= quickest) continue;
    quickest = span;
    head->ticks = before + span / 2;
    head->nanoseconds = nanoseconds;
  }
}

/* Takes a place for a block and opens the file, or stops the recording and gives -1. */
static long begin_block(size_t size, size_t alignment, uint64_t *offset) {
  struct kw_header *header = kw_store.header;
  if (KW_LOAD(header->stop)) return -1;
  /* A write past the program's own limit would kill it with SIGXFSZ. */
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  kw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
  uint64_t reserved = KW_LOAD(header->reserved);
  do {
    *offset = kw_round_up(reserved, alignment);
    if (*offset + size > header->size_limit) {
      kw_stop(KW_STOP_SIZE_LIMIT, 0);
      return -1;
    }
  } while (!KW_REPLACE(header->reserved, reserved, *offset + size));

  struct stat status = {0};
  long file = *offset + size > limit.rlim_cur ? -EFBIG : open_file(&status);
  if (file >= 0 && (status.st_dev != kw_store.device || status.st_ino != kw_store.inode)) {
    kw_syscall(SYS_close, file);
    file = -ESTALE;
  }
  if (file < 0) kw_stop(KW_STOP_SYSTEM_ERROR, (int)-file);
  /* A file system finds room more quickly for the whole than page by page. It may refuse. */
  if (file >= 0 && size > PIECE) kw_syscall(SYS_fallocate, file, FALLOC_FL_KEEP_SIZE, *offset, size);
  return file;
}

static bool write_all(long file, struct iovec *parts, int count, uint64_t offset, bool uncached) {
  while (count) {
    long done = uncached ? kw_syscall(SYS_pwritev2, file, parts, count, offset, 0, RWF_DONTCACHE)
                         : kw_syscall(SYS_pwritev, file, parts, count, offset);
    if (done == -EINTR || (done < 0 && uncached)) {
      uncached = false; /* Older kernels and some file systems do not know the flag. */
      continue;
    }
    if (done <= 0) {
      kw_stop(KW_STOP_SYSTEM_ERROR, done ? (int)-done : ENOSPC);
      return false;
    }
    offset += (uint64_t)done;
    for (; count && (size_t)done >= parts->iov_len; parts++, count--) done -= (long)parts->iov_len;
    if (count) *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - (size_t)done};
  }
  uint64_t written = KW_LOAD(kw_store.header->written);
  while (written < offset && !KW_REPLACE(kw_store.header->written, written, offset)) continue;
  return true;
}

/* The page cache is usually the cheapest place for a block. But where fresh pages are dear, as when
 * memory is short or a virtual machine must fetch them from its host, it is cheaper to have the
 * kernel write blocks out and use their pages again. A slow write turns that on for a while. */
#ifndef SLOW_NANOSECONDS_PER_KIB
#define SLOW_NANOSECONDS_PER_KIB 700
#endif
#define UNCACHED_BLOCKS 256

bool kw_append_block(struct iovec *parts, int count) {
  static int uncached_blocks; /* Threads may race for it; it is only a hint. */
  struct kw_block *head = parts[0].iov_base;
  head->size = 0;
  for (int part = 0; part < count; part++) head->size += (uint32_t)parts[part].iov_len;
  bool is_large = head->size > PIECE;
  bool uncached = is_large && KW_LOAD(uncached_blocks) > 0;
  /* Sharing a page with the block before would mean reading it back from the disk. */
  uint64_t offset, alignment = uncached ? kw_store.header->page_size : KW_BLOCK_ALIGNMENT;
  long file = begin_block(head->size, alignment, &offset);
  if (file < 0) return false;
  uint64_t before = kw_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  bool written = write_all(file, parts, count, offset, uncached);
  uint64_t cost = kw_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - before;
  if (uncached)
    KW_ADD(uncached_blocks, -1);
  else if (is_large && cost > head->size / 1024 * SLOW_NANOSECONDS_PER_KIB)
    KW_STORE(uncached_blocks, UNCACHED_BLOCKS);
  kw_syscall(SYS_close, file);
  return written;
}

/* Writing the block first makes a full disk an error here, and not a SIGBUS later. */
static bool write_idle_block(long file, uint64_t offset, size_t size) {
  static char zeros[PIECE];
  struct kw_block head = {.magic = KW_BLOCK_MAGIC, .kind = KW_BLOCK_IDLE, .size = (uint32_t)size};
  for (size_t done = 0; done < size; done += sizeof zeros) {
    size_t piece = size - done < sizeof zeros ? size - done : sizeof zeros;
    struct iovec parts[] = {{done ? (void *)zeros : &head, sizeof head}, {zeros, piece - sizeof head}};
    if (!write_all(file, parts, 2, offset + done, false)) return false;
  }
  return true;
}

struct kw_block *kw_map_block(size_t size) {
  uint64_t offset;
  long file = begin_block(size, kw_store.header->page_size, &offset);
  if (file < 0) return NULL;
  long mapping = write_idle_block(file, offset, size) ? map_file(file, offset, size) : -EIO;
  kw_syscall(SYS_close, file);
  if (kw_is_error(mapping)) {
    kw_stop(KW_STOP_SYSTEM_ERROR, (int)-mapping);
    return NULL;
  }
  /* Otherwise each page's first fault would be counted in the time of some call. */
  kw_syscall(SYS_madvise, mapping, size, MADV_POPULATE_WRITE);
  return (struct kw_block *)mapping;
}

void kw_write_note(enum kw_note note, const char *text) {
  struct kw_block head = {.kind = KW_BLOCK_NOTE, .sequence = note};
  uint64_t signals = kw_block_signals();
  kw_stamp(&head);
  struct iovec parts[] = {{&head, sizeof head}, {(void *)text, kw_length(text)}};
  kw_append_block(parts, 2);
  kw_restore_signals(signals);
}
