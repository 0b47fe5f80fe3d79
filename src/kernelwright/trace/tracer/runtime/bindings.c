/* What each stub stands for. Stubs are handed out in order, without a lock. */
#include <link.h>

#include "runtime.h"

#define REMEMBERED_NAMES 1024

struct kw_binding kw_bindings[KW_STUB_COUNT];
static uint32_t binding_count;

static uintptr_t stub_of(const struct kw_binding *binding) {
  return (uintptr_t)kw_stubs + (uintptr_t)(binding - kw_bindings) * KW_STUB_SIZE;
}

const struct kw_binding *kw_binding_at(uintptr_t address) {
  uintptr_t number = (address - (uintptr_t)kw_stubs) / KW_STUB_SIZE;
  return number < KW_LOAD(binding_count) ? &kw_bindings[number] : NULL;
}

const struct kw_function *kw_find_function(const char *symbol) {
  uint32_t low = 0, high = kw_store.plan->function_count;
  while (low < high) {
    const struct kw_function *middle = &kw_store.plan->functions[(low + high) / 2];
    int order = kw_compare(symbol, kw_in_plan(middle->symbol));
    if (!order) return middle;
    if (order < 0)
      high = (low + high) / 2;
    else
      low = (low + high) / 2 + 1;
  }
  return NULL;
}

uintptr_t kw_bind(uintptr_t target, const struct kw_function *function,
                  const struct link_map *library, uint32_t flags) {
  uint32_t count = KW_LOAD(binding_count);
  for (struct kw_binding *binding = kw_bindings; binding < kw_bindings + count; binding++) {
    if (KW_LOAD(binding->function) != function || binding->flags != flags) continue;
    const struct link_map *closed = NULL;
    if (KW_REPLACE(binding->library, closed, library)) binding->target = target;
    if (binding->target == target) return stub_of(binding);
  }
  do {
    if (count == KW_STUB_COUNT) {
      kw_write_note(KW_NOTE_UNTRACEABLE, library ? library->l_name : "");
      return target;
    }
  } while (!KW_REPLACE(binding_count, count, count + 1));
  struct kw_binding *binding = &kw_bindings[count];
  binding->target = target;
  binding->library = library;
  binding->flags = flags;
  binding->function_number = (uint16_t)(function - kw_store.plan->functions);
  KW_STORE(binding->function, function);
  return stub_of(binding);
}

void kw_unbind(const struct link_map *library) {
  /* The stubs go on working: at exit, libraries are closed while others still call them. */
  for (uint32_t number = 0; number < KW_LOAD(binding_count); number++)
    if (kw_bindings[number].library == library) KW_STORE(kw_bindings[number].library, NULL);
}

/* Where a linker has merged identical functions, the name that was asked for decides. */
static const struct kw_binding *binding_of_target(uintptr_t target, const char *name) {
  const struct kw_binding *found = NULL;
  uint32_t count = KW_LOAD(binding_count);
  for (const struct kw_binding *binding = kw_bindings; binding < kw_bindings + count; binding++) {
    if (!KW_LOAD(binding->function) || binding->target != target || !binding->library) continue;
    const char *suffix = kw_after(kw_in_plan(binding->function->symbol), name);
    if (suffix && !*suffix) return binding;
    if (suffix || !found) found = binding;
  }
  return found;
}

static void note_once(const char *name, uintptr_t address) {
  static uintptr_t noted[REMEMBERED_NAMES];
  uintptr_t *place = &noted[address / 16 % REMEMBERED_NAMES];
  if (__atomic_exchange_n(place, address, __ATOMIC_RELAXED) != address)
    kw_write_note(KW_NOTE_UNDECLARED, name);
}

uintptr_t kw_bind_resolved(const struct kw_binding *resolver, const char *name, uintptr_t address) {
  if (kw_binding_at(address) || !kw_is_readable((uintptr_t)name)) return address;
  /* The address says which function this is. The name does not: `cuMemAlloc` may give
   * `cuMemAlloc_v2`. It serves only for an address that the library does not export. */
  const struct kw_binding *known = binding_of_target(address, name);
  if (known) return stub_of(known);
  const char *exported = kw_exported_name(address);
  const struct kw_function *function = exported ? NULL : kw_find_function(name);
  if (function) return kw_bind(address, function, resolver->library, 0);
  note_once(exported ? exported : name, address);
  return address;
}
