#include "lab.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int lab_add(int a, int b) { return a + b; }
int lab_tail(int a) { return lab_add(a, a); }
int lab_call(int (*callback)(int), int argument) { return callback(argument) + 1; }
int lab_tail_call(int (*callback)(int), int argument) { return lab_call(callback, argument); }
void lab_sleep(int milliseconds) { usleep(milliseconds * 1000); }
void lab_set_errno(int value) { errno = value; }
void lab_raise(int signal) { raise(signal); }

double lab_sum(int count, ...) {
  va_list terms;
  double sum = 0;
  va_start(terms, count);
  while (count--) sum += va_arg(terms, double);
  va_end(terms);
  return sum;
}

lab_status lab_create(lab_handle *handle, int refuse) {
  if (!refuse) *handle = (lab_handle)0xabc0;
  return refuse ? LAB_REFUSED : LAB_OK;
}

lab_status lab_count(int *count_out, int refuse) {
  if (refuse == 0) *count_out = 42;
  return refuse == 1 ? LAB_REFUSED : LAB_OK;
}

lab_status lab_fill(int *device_count, float *y) { return LAB_OK; }
lab_status lab_name(const char *name) { return LAB_OK; }
lab_status lab_write(const char *data, size_t size) { return LAB_OK; }
const char *lab_greeting(void) { return "hello"; }

int lab_query(const lab_shape *shape, const long *sizes, int rank, char *label, int capacity, double *area) {
  if (rank < 0) return -1;
  snprintf(label, capacity, "%dx%d", shape->rows, shape->columns);
  *area = shape->rows * shape->columns;
  return rank;
}

int old_versioned(long a, int b, int c, int d, int e, int f, int g, int h, int i, int j) { return i + j; }
int new_versioned(const char *text) { return strlen(text); }
__asm__(".symver old_versioned,lab_versioned@LAB_1");
__asm__(".symver new_versioned,lab_versioned@@LAB_2");

static int triple(int a) { return 3 * a; }
static int (*choose(void))(int) { return triple; }
int lab_chosen(int a) __attribute__((ifunc("choose")));

int lab_alloc(int size) { return 1; }
int lab_alloc_v2(long size, int flags) { return 2; }
extern __typeof__(lab_alloc_v2) own_alloc_v2 __attribute__((alias("lab_alloc_v2"), visibility("hidden")));
static int secret(void) { return 7; }
static int negate(int a) { return -a; }

lab_status lab_resolve(const char *name, void **address, int version) {
  if (!strcmp(name, "lab_alloc"))
    *address = version == 1 ? (void *)lab_alloc : (void *)own_alloc_v2;
  else if (!strcmp(name, "lab_private"))
    *address = (void *)negate;
  else if (!strcmp(name, "lab_secret"))
    *address = (void *)secret;
  else
    return LAB_REFUSED;
  return LAB_OK;
}
