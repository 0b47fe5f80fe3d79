/* Reaches the library without being linked to it. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "scenes.h"

static void *add_through(void *library, const char *symbol) {
  CHECK(library && !dlsym(library, "lab_absent"));
  CHECK(((int (*)(int, int))dlsym(library, symbol))(1, 2) == 3);
  return library;
}

SCENE(dlsym) { add_through(dlopen(scene_argument, RTLD_LAZY), "lab_add"); }
SCENE(local) { add_through(dlopen("plugin.so", RTLD_NOW | RTLD_LOCAL), "plugin_add"); }
SCENE(deepbind) { add_through(dlopen("plugin.so", RTLD_NOW | RTLD_DEEPBIND), "plugin_add"); }
SCENE(namespace) { add_through(dlmopen(LM_ID_NEWLM, "plugin.so", RTLD_NOW), "plugin_add"); }
SCENE(nothing) {}

SCENE(reload) {
  for (int round = 0; round < 600; round++) dlclose(add_through(dlopen("liblab.so", RTLD_NOW), "lab_add"));
}
