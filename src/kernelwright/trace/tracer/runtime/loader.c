/* The dynamic loader's auditing interface; see rtld-audit(7).
 *
 * This library is loaded twice. The copy from LD_AUDIT sees the libraries, but it lives in a
 * namespace of its own, where some unwinders do not look. So it hands the work to the copy from
 * LD_PRELOAD, which exports nothing that the program uses. That copy is not relocated yet, and
 * what the auditor calls in it needs no relocation. If a script has replaced LD_PRELOAD, the
 * auditor does the work itself. */
#include <link.h>

#include "runtime.h"

#define EXPORTED __attribute__((visibility("default")))
#define IN_WORKING_COPY(thing) ((__typeof__(&thing))((uintptr_t)&thing + distance))

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *)
    __attribute__((weak, visibility("default")));

static char **arguments, **environment;
static const void *program_headers;
static size_t program_header_count;
static uintptr_t distance; /* From this copy to the one that does the work. */

static void forget_parent(void) { *kw_store.process = (struct kw_process){0}; }

__attribute__((constructor)) static void start(int count, char **argv, char **envp) {
  (void)count;
  arguments = argv;
  environment = envp;
  /* Emulators and sandboxes may ignore MADV_WIPEONFORK. */
  if (kw_store.header && __register_atfork) __register_atfork(NULL, NULL, forget_parent, NULL);
}

__attribute__((destructor)) static void finish(void) {
  if (kw_store.header && kw_this_thread) kw_write_note(KW_NOTE_EXIT, "");
}

/* The kernel's own entries follow the environment. The loader leaves more zeros between the two
 * if it has removed variables. */
static void find_program_headers(void) {
  char **end = environment;
  while (*end) end++;
  while (!*end) end++;
  for (const Elf64_auxv_t *entry = (const Elf64_auxv_t *)end; entry->a_type != AT_NULL; entry++) {
    if (entry->a_type == AT_PHDR) program_headers = (const void *)entry->a_un.a_val;
    if (entry->a_type == AT_PHNUM) program_header_count = entry->a_un.a_val;
  }
}

EXPORTED unsigned la_version(unsigned version) {
  for (char **variable = environment; variable && *variable; variable++) {
    const char *setting = kw_after(*variable, "KERNELWRIGHT_RECORDING=");
    if (!setting || !kw_attach(setting, arguments[0] ? arguments[0] : "")) continue;
    kw_write_note(KW_NOTE_PROCESS, kw_store.program);
    find_program_headers();
    break;
  }
  return version;
}

EXPORTED unsigned la_objopen(struct link_map *library, Lmid_t namespace, uintptr_t *cookie) {
  (void)namespace, (void)cookie;
  if (!kw_store.header) return 0;
  kw_add_constants(library, program_headers, program_header_count);
  if (kw_compare(kw_soname(library), KW_SONAME)) {
    IN_WORKING_COPY(kw_open_library)(library);
  } else if (!distance) {
    distance = library->l_addr - (uintptr_t)&__ehdr_start;
    kw_copy(IN_WORKING_COPY(kw_store), &kw_store, sizeof kw_store);
  }
  return 0; /* We need not hear of its bindings. */
}

EXPORTED unsigned la_objclose(uintptr_t *cookie) {
  /* The cookie is the link map unless an auditor changes it. */
  kw_remove_constants((struct link_map *)*cookie);
  IN_WORKING_COPY(kw_close_library)((struct link_map *)*cookie);
  return 0;
}
