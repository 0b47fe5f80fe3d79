#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "lab.h"
#include "scenes.h"

static int add_many(int count) {
  for (int term = 0; term < count; term++) CHECK(lab_add(term, 1) == term + 1);
  return count;
}

static int add_one(int term) { return lab_add(term, 1); }

SCENE(adds) { add_many(atoi(scene_argument)); }
SCENE(status) { exit(add_many(3)); }
SCENE(fatal) { add_many(40000), lab_raise(atoi(scene_argument)); }

SCENE(errno) {
  errno = EDOM;
  add_many(40000), lab_name((char *)8);
  CHECK(errno == EDOM);
  lab_set_errno(ERANGE);
  CHECK(errno == ERANGE);
}

#define TEN_TIMES(x) x, x, x, x, x, x, x, x, x, x
SCENE(variadic) { CHECK(lab_sum(1000, TEN_TIMES(TEN_TIMES(TEN_TIMES(0.5)))) == 500); }

static int call_again(int depth) { return depth ? lab_call(call_again, depth - 1) : 0; }
static int sleep_inside(int milliseconds) { return lab_sleep(milliseconds), 0; }

SCENE(nested) { CHECK(lab_tail(4) == 8 && lab_tail_call(add_one, 1) == 3 && lab_add(0, 0) == 0); }
SCENE(deep) { CHECK(call_again(600) == 600); }
SCENE(long_call) { CHECK(lab_call(add_many, 100000) == 100001 && add_many(50000)); }
SCENE(sleep) { lab_call(sleep_inside, atoi(scene_argument)), add_many(1); }

/* Pointers */

static char *page_before_a_hole(void) {
  long size = sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(!mprotect(pages + size, size, PROT_NONE));
  return (char *)memset(pages, 'x', size) + size;
}

SCENE(outputs) {
  int count = 0;
  float y = 0;
  lab_handle handle;
  lab_count(&count, 0), lab_count(&count, 1), lab_count((int *)page_before_a_hole(), 2);
  lab_create(&handle, 0), lab_fill(&count, &y);
}

SCENE(strings) {
  static char text[] = "a\"b\n\xff\xc3\xa9", large[10000];
  char *hole = page_before_a_hole();
  lab_name(text), memset(text, 'x', 3), lab_name(""), lab_name(NULL);
  lab_name(hole), lab_name(hole - 3), lab_write(hole - 3, 3);
  lab_name(memset(large, 'y', sizeof large - 1)), lab_greeting();
}

SCENE(query) {
  char label[16];
  double area;
  long sizes[] = {5, -6, 7};
  lab_query(&(lab_shape){2, 3}, sizes, 2, label, sizeof label, &area);
  lab_query(&(lab_shape){2, 3}, NULL, -1, label, sizeof label, &area);
  lab_query(&(lab_shape){2, 3}, sizes, -1, label, sizeof label, &area);
}

/* Binding */

int first_version(const char *, int, int, int, int, int, int, int, int, int);
__asm__(".symver first_version,lab_versioned@LAB_1");
int (*const add_in_data)(int, int) = lab_add;

SCENE(versions) {
  CHECK(first_version("old", 2, 3, 4, 5, 6, 7, 8, 9, 10) == 19 && lab_versioned("new") == 3);
}

SCENE(indirect) { CHECK(lab_chosen(2) == 6 && ((int (*)(int))dlsym(RTLD_DEFAULT, "lab_chosen"))(3) == 9); }

SCENE(addresses) {
  Dl_info found;
  int (*volatile add)(int, int) = add_in_data;
  CHECK(add(1, 2) == 3 && add == lab_add && add == dlsym(RTLD_DEFAULT, "lab_add"));
  CHECK(dladdr(add, &found) && strstr(found.dli_fname, "liblab.so"));
  CHECK(!strcmp(found.dli_sname, "lab_add") && found.dli_saddr == add);
  CHECK(dladdr(puts, &found) && strstr(found.dli_fname, "libc.so"));
}

SCENE(resolver) {
  void *address;
  CHECK(!lab_resolve("lab_alloc", &address, 1) && ((int (*)(int))address)(10) == 1);
  CHECK(!lab_resolve("lab_alloc", &address, 2) && ((int (*)(long, int))address)(20, 3) == 2);
  CHECK(address == dlsym(RTLD_DEFAULT, "lab_alloc_v2"));
  CHECK(!lab_resolve("lab_private", &address, 2) && ((int (*)(int))address)(30) == -30);
  CHECK(!lab_resolve("lab_secret", &address, 2) && lab_resolve("lab_none", (void **)8, 2));
}

/* Threads and processes */

static pthread_barrier_t barrier;
static pthread_key_t key;
static void add_at_thread_exit(void *unused) { lab_add(-1, -1); }

static void *work(void *count) {
  pthread_setspecific(key, &key);
  add_many((int)(long)count);
  pthread_barrier_wait(&barrier);
  return NULL;
}

static void run_threads(int count, long calls) {
  static pthread_t threads[2000];
  pthread_attr_t small;
  pthread_attr_init(&small), pthread_attr_setstacksize(&small, 256 << 10);
  pthread_barrier_init(&barrier, NULL, count);
  if (!key) pthread_key_create(&key, NULL), pthread_key_create(&key, add_at_thread_exit);
  for (int each = 0; each < count; each++)
    CHECK(!pthread_create(threads + each, &small, work, (void *)calls));
  for (int each = 0; each < count; each++) pthread_join(threads[each], NULL);
}

SCENE(threads) { run_threads(4, 49999); }
SCENE(crowd) { run_threads(2000, 2); }
SCENE(relay) { for (int round = 0; round < 1000; round++) run_threads(3, 2); }

/* The parent kills the child wherever it is, and prints how many of its calls had returned. */
SCENE(killed) {
  volatile int *returned = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  while (!child) *returned = lab_add(*returned, 1);
  while (*returned < atoi(scene_argument)) usleep(50);
  kill(child, SIGKILL), waitpid(child, NULL, 0);
  printf("%d\n", *returned);
}

static int fork_inside(int unused) { return fork(); }

static void wait_for(pid_t child) {
  int status;
  if (!child) _exit(0);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

SCENE(fork) {
  pid_t child = lab_call(fork_inside, 0) - 1;
  add_many(child ? 30000 : 20000), wait_for(child);
}

SCENE(bare_fork) {
  add_many(1);
  pid_t child = _Fork();
  add_many(1000), wait_for(child);
}

SCENE(exec) { add_many(10), execl(scene_command[0], "client", "adds", "5", (char *)NULL), abort(); }

__attribute__((constructor(101))) static void before_main(int count, char **words) {
  if (count > 1 && !strcmp(words[1], "lifetime")) lab_add(1, 0);
}
static void exit_handler(void) { lab_add(2, 0); }
__attribute__((destructor)) static void after_main(void) {
  if (!strcmp(scene_command[1], "lifetime")) lab_add(3, 0);
}
SCENE(lifetime) { atexit(exit_handler); }

/* Control that does not return in order */

static sigjmp_buf escape;
static volatile int handled;
static int jump_out(int unused) { siglongjmp(escape, 1); }

SCENE(longjmp) {
  for (volatile int left = atoi(scene_argument); left; left--)
    if (!sigsetjmp(escape, 0)) lab_call(jump_out, 0);
  lab_add(0, 0);
}

static void start_timer(void (*handler)(int), int microseconds) {
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void add_in_handler(int unused) {
  for (int term = 0; term < 50; term++) CHECK(lab_add(-term, -2) == -term - 2);
  handled++;
}

SCENE(signals) {
  int made = 0;
  start_timer(add_in_handler, 200);
  for (; handled < 150 && made < 400000; made++) CHECK(lab_add(made, 1) == made + 1);
  start_timer(SIG_IGN, 0);
  printf("%d %d\n", made, handled * 50);
}

static void jump_from_handler(int unused) { handled++, siglongjmp(escape, 1); }

SCENE(signal_jumps) {
  if (!sigsetjmp(escape, 1)) start_timer(jump_from_handler, 200);
  while (handled < 150) add_many(100);
  start_timer(SIG_IGN, 0);
  lab_tail(21);
}

static ucontext_t contexts[2];
static int switch_over(int from) { return swapcontext(&contexts[from], &contexts[!from]), from; }
static void coroutine(void) { CHECK(lab_call(switch_over, 1) == 2); }

SCENE(coroutines) {
  static char stack[1 << 16];
  getcontext(&contexts[1]);
  contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  contexts[1].uc_link = &contexts[0];
  makecontext(&contexts[1], coroutine, 0);
  CHECK(lab_call(switch_over, 0) == 1); /* Ends while the coroutine's call is in progress. */
  add_many(40000), switch_over(0);
}

static int count_frames(int unused) {
  void *frames[64];
  return backtrace(frames, 64);
}

SCENE(backtrace) { CHECK(lab_call(count_frames, 0) - 1 > count_frames(0)); }

/* Resources */

SCENE(descriptors) {
  add_many(1);
  for (int descriptor = 3; descriptor < 256; descriptor++) close(descriptor);
  int own = open("own.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  CHECK(own == 3 && write(own, "mine", 4) == 4 && !chdir("/"));
  add_many(99999);
  CHECK(dup(own) == 4);
}

SCENE(file_limit) {
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
  add_many(200000);
}

SCENE(no_descriptors) {
  add_many(1), setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}), add_many(199999);
}
