/* The read-only segments of the loaded objects, where string literals are. They can be read
 * without asking the kernel, which costs several times as much as the rest of a call.
 *
 * The loader holds its lock while it shows us an object, so there is one writer. It shows us an
 * object's end before it unmaps it. A reader that meets the writer does not wait, but says no. */
#include <link.h>

#include "runtime.h"

#define MAX_SEGMENTS 4096 /* For the pages of any more, the kernel is asked. */
#define RELAXED(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)

struct segment {
  uintptr_t start, end;
  const struct link_map *object;
};

struct kw_constants {
  uint64_t version; /* Odd while the rest changes. */
  uint32_t count;
  struct segment segments[MAX_SEGMENTS]; /* In the order of their addresses. */
};

struct kw_constants *kw_new_constants(void) { return kw_allocate(sizeof(struct kw_constants)); }

bool kw_is_constant(uintptr_t address) {
  const struct kw_constants *table = kw_store.constants;
  if (!table) return false;
  uint64_t version = KW_LOAD(table->version);
  const struct segment *last = table->segments; /* The last that starts at `address` or before. */
  uint32_t count = RELAXED(table->count);
  if (!count || version & 1) return false;
  for (; count > 1; count -= count / 2)
    if (RELAXED(last[count / 2].start) <= address) last += count / 2;
  bool is_inside = RELAXED(last->start) <= address && address < RELAXED(last->end);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return is_inside && RELAXED(table->version) == version;
}

static void begin_change(struct kw_constants *table) {
  /* A fork may have copied the table in the middle of another thread's change. */
  if (table->version & 1) table->count = 0;
  KW_STORE(table->version, table->version | 1);
  __atomic_thread_fence(__ATOMIC_RELEASE);
}

static void end_change(struct kw_constants *table) { KW_STORE(table->version, table->version + 1); }

static void insert(struct kw_constants *table, struct segment segment) {
  if (table->count == MAX_SEGMENTS) return;
  struct segment *place = table->segments + table->count++;
  for (; place > table->segments && place[-1].start > segment.start; place--) *place = place[-1];
  *place = segment;
}

static bool describes(const Elf64_Phdr *headers, size_t count, const struct link_map *object) {
  for (const Elf64_Phdr *header = headers; header < headers + count; header++)
    if (header->p_type == PT_DYNAMIC) return object->l_addr + header->p_vaddr == (uintptr_t)object->l_ld;
  return false;
}

void kw_add_constants(const struct link_map *object, const void *program_headers, size_t count) {
  struct kw_constants *table = kw_store.constants;
  const Elf64_Phdr *headers = program_headers;
  if (object->l_addr) {
    /* Nearly every object that can be moved starts with its ELF header. */
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)object->l_addr;
    if (!kw_is_readable(object->l_addr) || !kw_after((const char *)file->e_ident, ELFMAG)) return;
    headers = (const Elf64_Phdr *)(object->l_addr + file->e_phoff);
    count = file->e_phnum;
    if (file->e_phoff > KW_SMALLEST_PAGE || count * sizeof *headers > KW_SMALLEST_PAGE - file->e_phoff) return;
  }
  if (!table || !describes(headers, count, object)) return;
  begin_change(table);
  for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
    uintptr_t start = object->l_addr + header->p_vaddr;
    if (header->p_type == PT_LOAD && (header->p_flags & (PF_R | PF_W)) == PF_R && header->p_filesz)
      insert(table, (struct segment){start, start + header->p_filesz, object});
  }
  end_change(table);
}

void kw_remove_constants(const struct link_map *object) {
  struct kw_constants *table = kw_store.constants;
  if (!table) return;
  begin_change(table);
  uint32_t kept = 0;
  for (uint32_t index = 0; index < table->count; index++)
    if (table->segments[index].object != object) table->segments[kept++] = table->segments[index];
  table->count = kept;
  end_change(table);
}
