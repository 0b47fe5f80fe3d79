/* Strings in the read-only memory of the program and of its plugins. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lab.h"
#include "scenes.h"

/* From here on, the kernel tells the tracer that no page can be read. */
static void deny_every_page(void) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, -1, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EFAULT),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof code / sizeof *code, code};
  CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

SCENE(unasked) {
  static char writable[] = "writable";
  const char *text = dlsym(dlopen("plugin.so", RTLD_NOW), "plugin_text");
  deny_every_page();
  lab_name("literal"), lab_name(text), lab_name(writable), lab_name(strdup("heap"));
}

SCENE(unloaded) {
  for (int round = 0; round < 2; round++) {
    void *plugin = round ? dlmopen(LM_ID_NEWLM, "plugin.so", RTLD_NOW) : dlopen("plugin.so", RTLD_NOW);
    const char *text = dlsym(plugin, "plugin_text");
    lab_name(text);
    CHECK(!dlclose(plugin));
    lab_name(text);
    /* This one is mapped in the same place, and removed when its symbol is not found. */
    CHECK(!dlopen("unresolved.so", RTLD_NOW));
    lab_name(text);
  }
}
