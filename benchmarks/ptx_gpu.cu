// Each kernel is compiled twice: as it is, and with -DKNOWN and its launch's values as macros.
#ifdef KNOWN
#define ONLY __restrict__
#define FIX(name) name = KNOWN_##name
#define ALIGN(pointer) pointer = static_cast<decltype(+pointer)>(__builtin_assume_aligned(pointer, 16))
#define THREADS KNOWN_threads
#else
#define ONLY
#define FIX(name)
#define ALIGN(pointer)
#define THREADS blockDim.x
#endif

// All take the same parameters: `a` and `out` are `rows` by `columns`, and `b` is a row.
#define KERNEL(name, T)                                                                                   \
  extern "C" __global__ void name(const T *ONLY a, const T *ONLY b, T *ONLY out, long rows, long columns, \
                                  long stride)
#define START                           \
  FIX(rows); FIX(columns); FIX(stride); \
  ALIGN(a); ALIGN(b); ALIGN(out);       \
  long thread = blockIdx.x * long(THREADS) + threadIdx.x

KERNEL(scale, float) {
  START;
  if (4 * thread >= rows * columns) return;
  for (long i = 4 * thread; i < 4 * thread + 4; ++i) out[i] = a[i * stride] * b[0];
}

KERNEL(add_row, float) {
  START;
  if (4 * thread >= rows * columns) return;
  for (long i = 4 * thread; i < 4 * thread + 4; ++i) out[i] = a[i * stride] + b[i % columns];
}

KERNEL(add_row_bytes, unsigned char) {
  START;
  if (16 * thread >= rows * columns) return;
  for (long i = 16 * thread; i < 16 * thread + 16; ++i) out[i] = a[i * stride] + b[i % columns];
}

KERNEL(reverse_rows, float) {
  START;
  if (thread < rows * columns) out[thread] = a[(thread / columns * columns + columns - 1 - thread % columns) * stride];
}

KERNEL(dot_rows, float) {
  START;
  if (thread >= rows) return;
  float sum = 0;
  for (long column = 0; column < columns; ++column) sum += a[(thread * columns + column) * stride] * b[column];
  out[thread] = sum;
}
