/* Redirects a library's functions to stubs, after it is mapped and before it is relocated.
 * The loader holds its lock while it shows us a library. */
#include <dlfcn.h>
#include <link.h>

#include "runtime.h"

#define MAX_LIBRARIES 64
#define HIDDEN_VERSION 0x8000

struct symbols {
  const struct link_map *library;
  const Elf64_Sym *original;
  Elf64_Sym *copy;
  const char *names;
  size_t count;
};

static struct symbols traced[MAX_LIBRARIES];

static Elf64_Dyn *dynamic_entry(const struct link_map *library, Elf64_Sxword tag) {
  for (Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry;
  return NULL;
}

/* The loader has made these entries absolute, unless the dynamic section is read-only. */
static const void *dynamic_address(const struct link_map *library, Elf64_Sxword tag) {
  const Elf64_Dyn *entry = dynamic_entry(library, tag);
  if (!entry) return NULL;
  uintptr_t address = entry->d_un.d_ptr;
  return (const void *)(address < library->l_addr ? address + library->l_addr : address);
}

const char *kw_soname(const struct link_map *library) {
  const Elf64_Dyn *entry = dynamic_entry(library, DT_SONAME);
  return entry ? (const char *)dynamic_address(library, DT_STRTAB) + entry->d_un.d_val : "";
}

/* Only the hash tables say how many symbols there are. 0 if the library defines none. */
static size_t count_symbols(const struct link_map *library) {
  const uint32_t *table = dynamic_address(library, DT_GNU_HASH);
  if (!table) return (table = dynamic_address(library, DT_HASH)) ? table[1] : 0;
  uint32_t bucket_count = table[0], first_hashed = table[1], last = 0;
  const uint32_t *buckets = table + 4 + 2 * table[2], *chains = buckets + bucket_count;
  for (uint32_t bucket = 0; bucket < bucket_count; bucket++)
    if (buckets[bucket] > last) last = buckets[bucket];
  if (!last) return 0;
  while (!(chains[last - first_hashed] & 1)) last++;
  return last + 1;
}

static bool is_defined_function(const Elf64_Sym *symbol) {
  int type = ELF64_ST_TYPE(symbol->st_info);
  /* An assembly file that does not declare its functions leaves them without a type. */
  return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
         (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/* The table itself is read-only, but the loader's pointer to it is not yet. */
static bool install_copy(const struct link_map *library, struct symbols *symbols) {
  Elf64_Dyn *entry = dynamic_entry(library, DT_SYMTAB);
  size_t count = count_symbols(library);
  if (!entry || !count || entry->d_un.d_ptr < library->l_addr) return false;
  /* A closed library's copy is free only if another now stands in its place. */
  const Elf64_Sym *original = dynamic_address(library, DT_SYMTAB);
  bool is_free = symbols->original == original && symbols->count >= count;
  Elf64_Sym *copy = is_free ? symbols->copy : kw_allocate(count * sizeof *copy);
  if (!copy) return false;
  *symbols = (struct symbols){NULL, original, copy, dynamic_address(library, DT_STRTAB), count};
  kw_copy(copy, original, count * sizeof *copy);
  entry->d_un.d_ptr = (uintptr_t)copy;
  KW_STORE(symbols->library, library);
  return true;
}

static void redirect_functions(const struct symbols *symbols) {
  const struct link_map *library = symbols->library;
  const Elf64_Half *versions = dynamic_address(library, DT_VERSYM);
  bool any = false;
  for (size_t index = 0; index < symbols->count; index++) {
    Elf64_Sym *symbol = &symbols->copy[index];
    if (!is_defined_function(symbol)) continue;
    const struct kw_function *function = kw_find_function(symbols->names + symbol->st_name);
    if (!function) continue;
    uint32_t flags = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? KW_BINDING_INDIRECT : 0;
    if (versions && versions[index] & HIDDEN_VERSION) flags |= KW_BINDING_OLD_VERSION;
    uintptr_t stub = kw_bind(library->l_addr + symbol->st_value, function, library, flags);
    symbol->st_value = stub - library->l_addr;
    any = true;
  }
  if (any) kw_write_note(KW_NOTE_LIBRARY, library->l_name);
}

/* The traced library's own symbol that covers `address`, or with `exactly`, that starts there. */
static const Elf64_Sym *find_symbol(uintptr_t address, bool exactly, const struct symbols **owner) {
  for (const struct symbols *symbols = traced; symbols < traced + MAX_LIBRARIES; symbols++) {
    const struct link_map *library = KW_LOAD(symbols->library);
    if (!library || address < library->l_addr) continue;
    for (const Elf64_Sym *symbol = symbols->original; symbol < symbols->original + symbols->count; symbol++) {
      uintptr_t offset = address - library->l_addr - symbol->st_value;
      if (!is_defined_function(symbol) || (offset && (exactly || offset >= symbol->st_size))) continue;
      *owner = symbols;
      return symbol;
    }
  }
  return NULL;
}

const char *kw_exported_name(uintptr_t address) {
  const struct symbols *owner;
  const Elf64_Sym *symbol = find_symbol(address, true, &owner);
  return symbol ? owner->names + symbol->st_name : NULL;
}

/* Programs find a library's folder by asking `dladdr` about one of its functions. */
static int (*real_dladdr)(const void *, Dl_info *);

static int dladdr_through_stubs(const void *address, Dl_info *info) {
  const struct kw_binding *binding = kw_binding_at((uintptr_t)address);
  uintptr_t real = binding ? binding->target : (uintptr_t)address;
  int found = real_dladdr((const void *)real, info);
  const struct symbols *owner;
  const Elf64_Sym *symbol = found && !info->dli_sname ? find_symbol(real, false, &owner) : NULL;
  if (symbol) {
    info->dli_sname = owner->names + symbol->st_name;
    info->dli_saddr = binding ? (void *)address : (void *)(owner->library->l_addr + symbol->st_value);
  }
  return found;
}

static void redirect_dladdr(const struct symbols *symbols) {
  uintptr_t base = symbols->library->l_addr;
  for (Elf64_Sym *symbol = symbols->copy; symbol < symbols->copy + symbols->count; symbol++) {
    if (!is_defined_function(symbol) || kw_compare(symbols->names + symbol->st_name, "dladdr")) continue;
    real_dladdr = (int (*)(const void *, Dl_info *))(base + symbol->st_value);
    symbol->st_value = (uintptr_t)dladdr_through_stubs - base;
  }
}

/* `*` stands for any run of characters. */
static bool matches(const char *pattern, const char *name) {
  if (*pattern == '*') return matches(pattern + 1, name) || (*name && matches(pattern, name + 1));
  return *pattern == *name && (!*name || matches(pattern + 1, name + 1));
}

static bool is_wanted(const char *file, const char *soname) {
  for (const char *letter = file; *letter; letter++)
    if (*letter == '/') file = letter + 1;
  const char *pattern = kw_in_plan(kw_store.plan->libraries);
  while (*pattern && !matches(pattern, file) && !matches(pattern, soname))
    pattern += kw_length(pattern) + 1;
  return *pattern;
}

void kw_open_library(struct link_map *library) {
  const char *soname = kw_soname(library);
  bool has_dladdr = !real_dladdr && (matches("libc.so.*", soname) || matches("libdl.so.*", soname));
  struct symbols untraced = {0}, *symbols = &untraced;
  if (is_wanted(library->l_name, soname)) {
    for (symbols = traced; symbols < traced + MAX_LIBRARIES && symbols->library;) symbols++;
    if (symbols == traced + MAX_LIBRARIES || !install_copy(library, symbols)) {
      kw_write_note(KW_NOTE_UNTRACEABLE, library->l_name);
      return;
    }
    redirect_functions(symbols);
  } else if (!has_dladdr || !install_copy(library, symbols)) {
    return;
  }
  if (has_dladdr) redirect_dladdr(symbols);
}

void kw_close_library(struct link_map *library) {
  for (struct symbols *symbols = traced; symbols < traced + MAX_LIBRARIES; symbols++) {
    if (symbols->library != library) continue;
    /* The copy stays: at exit, the loader still looks symbols up in closed libraries. */
    KW_STORE(symbols->library, NULL);
    kw_unbind(library);
  }
}
