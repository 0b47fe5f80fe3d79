/* A library with one function for each thing that a tracer can get wrong. */
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

typedef enum { LAB_OK, LAB_REFUSED = 7 } lab_status;
typedef struct lab_object *lab_handle;
typedef struct { int rows, columns; } lab_shape;

int lab_add(int a, int b);
int lab_tail(int a); /* Jumps to lab_add. */
int lab_call(int (*callback)(int), int argument);
int lab_tail_call(int (*callback)(int), int argument); /* Jumps to lab_call. */
double lab_sum(int count, ...);
void lab_sleep(int milliseconds);
void lab_set_errno(int value);
void lab_raise(int signal);

lab_status lab_create(lab_handle *handle, int refuse);
lab_status lab_count(int *count_out, int refuse);
lab_status lab_fill(int *device_count, float *y); /* Touches neither. */
lab_status lab_name(const char *name);            /* Nor this. */
lab_status lab_write(const char *data, size_t size);
const char *lab_greeting(void);
int lab_query(const lab_shape *shape, const long *sizes, int rank, char *label, int capacity, double *area);

int lab_versioned(const char *text); /* Version 1 took ten integers. */
int lab_chosen(int a);               /* An IFUNC. */
int lab_alloc(int size);
int lab_alloc_v2(long size, int flags);
int lab_private(int a); /* Only from the resolver. */
lab_status lab_resolve(const char *name, void **address, int version);
int lab_absent(void);

#ifdef __cplusplus
}
#endif
