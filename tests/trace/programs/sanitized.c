/* Drives the run time's sources as an ordinary program, which a sanitizer can watch. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "lab.h"
#include "runtime.h"
#include "scenes.h"

/* Only integers pass through: a sanitizer's own code uses the vector registers. */
#define TRACED(function) \
  ((__typeof__(&function))kw_bind((uintptr_t)function, kw_find_function(#function), library, 0))

static struct link_map *library;

static int add_many(int count) {
  __typeof__(&lab_add) add = TRACED(lab_add);
  for (int term = 0; term < count; term++) CHECK(add(term, 1) == term + 1);
  return 0;
}

static void *work(void *unused) {
  char *text = memset(calloc(6000, 1), 'x', 5999), *label = malloc(4);
  long *sizes = calloc(3, sizeof *sizes);
  double area;
  for (int length = 0; length < 6000; length += 7) TRACED(lab_name)(text + length);
  TRACED(lab_query)(&(lab_shape){20, 30}, sizes, 3, label, 4, &area);
  TRACED(lab_greeting)(), TRACED(lab_call)(add_many, 40000), add_many(40000);
  free(text), free(label), free(sizes);
  return NULL;
}

SCENE(everything) {
  CHECK(kw_attach(getenv("KERNELWRIGHT_RECORDING"), "sanitized"));
  CHECK(!dlinfo(dlopen("libwritable.so", RTLD_NOW), RTLD_DI_LINKMAP, &library));
  kw_open_library(library);
  kw_add_constants(library, NULL, 0);
  CHECK(kw_is_constant((uintptr_t)lab_greeting()) && !kw_is_constant((uintptr_t)&library));
  for (int round = 0; round < 2; round++) {
    pthread_t threads[2];
    for (int each = 0; each < 2; each++) pthread_create(threads + each, NULL, work, NULL);
    for (int each = 0; each < 2; each++) pthread_join(threads[each], NULL);
  }
  void *address;
  CHECK(!TRACED(lab_resolve)("lab_private", &address, 1) && ((int (*)(int))address)(1) == -1);
  CHECK(((int (*)(int))dlsym(library, "lab_tail"))(1) == 2);
  kw_remove_constants(library);
  CHECK(!kw_is_constant((uintptr_t)lab_greeting()));
  kw_close_library(library);
}
