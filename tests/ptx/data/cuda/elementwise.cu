// Kernels whose threads do not cooperate, so that a C++ compiler can run the same source as a judge.
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void
#define HELPER __device__ __noinline__
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#else
#define KERNEL extern "C" void
#define HELPER
#define THREAD thread_index
#define __constant__ const
extern "C" {
unsigned thread_index;
}
#endif

// Each takes two inputs and an output, with eight elements for each of `n` threads, and a small number.
#define EACH(name, In, Out)                                                           \
  KERNEL name(const In *a, const In *b, Out *out, int n, int k) {                     \
    if (int i = THREAD; i < n) name##_one(a + 8 * i, b + 8 * i, out + 8 * i, i, k);   \
  }
#ifdef __CUDACC__
#define ONE(name, In, Out) __device__ void name##_one(const In *a, const In *b, Out *out, int i, int k)
#else
#define ONE(name, In, Out) void name##_one(const In *a, const In *b, Out *out, int i, int k)
#endif
#define DEFINE(name, In, Out) ONE(name, In, Out); EACH(name, In, Out) ONE(name, In, Out)

DEFINE(long_division, int64_t, int64_t) {
  for (int j = 0; j < 4; ++j) {
    out[j] = a[j] / k + b[j] % (j + 7);
    out[j + 4] = uint64_t(a[j]) / (uint64_t(b[j]) >> 9 * j | 1) ^ uint64_t(b[j]) % unsigned(k);
  }
}

DEFINE(wide_products, uint64_t, uint64_t) {
  for (int j = 0; j < 8; j += 2) {
    unsigned __int128 sum = (unsigned __int128)a[j] * b[j] + ((unsigned __int128)a[j + 1] << k) - b[j + 1];
    out[j] = sum;
    out[j + 1] = sum >> 64;
  }
}

DEFINE(bytes, int8_t, uint8_t) {
  for (int j = 0; j < 8; ++j) {
    int sum = a[j] * k + (uint8_t(b[7 - j]) >> 1);
    out[j] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
  }
}

DEFINE(hashes, uint32_t, uint32_t) {
  uint32_t state = i;
  for (int j = 0; j < 8; ++j) {
    for (uint32_t round = 0; round < (a[j] & 3) + k; ++round) {
      state = (state << 13 | state >> 19) * 0x9E3779B1u ^ b[j] >> (state & 31);
    }
    out[j] = state >> 24 | (state >> 8 & 0xFF00) | (state & 0xFF00) << 8 | state << 24;
  }
}

DEFINE(insertion_sort, int16_t, int16_t) {
  int16_t items[16];
  for (int j = 0; j < 16; ++j) {
    int16_t item = j % 2 ? a[j / 2] : b[j / 2];
    int at = j;
    for (; at > 0 && items[at - 1] > item; --at) items[at] = items[at - 1];
    items[at] = item;
  }
  memcpy(out, items + k, 8 * sizeof *out);
}

struct Span {
  int16_t low;
  double weight;
  int32_t high[3];
};
HELPER Span widen(Span span, int by) {
  span.high[by % 3] += span.low;
  return by > 0 ? widen({int16_t(span.low / 2), span.weight + by, {span.high[1], span.high[2], span.high[0]}}, by - 1) : span;
}
HELPER int32_t halve(int32_t x) { return x / 2; }
HELPER int32_t negate(int32_t x) { return -x; }
__constant__ int32_t primes[] = {2, 3, 5, 7, 11, 13, 17, 19};

DEFINE(calls, int16_t, int32_t) {
  for (int j = 0; j < 8; ++j) {
    Span span = widen({a[j], 0.5, {b[j], i, k}}, a[j] & 3);
    switch (b[j] & 7) {
      case 0: out[j] = span.low; break;
      case 1: out[j] = span.weight * 2; break;
      case 2: out[j] = primes[a[j] & 7]; break;
      case 3: continue;
      default: out[j] = (a[j] & 8 ? halve : negate)(span.high[j % 3]);
    }
  }
}

DEFINE(exact_floats, float, float) {
  float x = a[0] * 1000, y = b[0];
  out[0] = fmaf(x, y, a[1]);
  out[1] = x / y;
  out[2] = sqrtf(fabsf(x));
  out[3] = floorf(x) + rintf(y * k);
  out[4] = fmodf(x, y);
  out[5] = float(int64_t(double(x) * 1e12));
  out[6] = ldexpf(copysignf(fminf(a[2], b[2]), a[3]), k - 140);
  out[7] = roundf(x) + float(uint8_t(fabsf(y) * 200));
}

#define LIBRARY(T)                           \
  T x = a[0] * 8, y = b[0];                  \
  out[0] = exp(x);                           \
  out[1] = log(fabs(x));                     \
  out[2] = sin(x * T(1e9)) + cos(x);         \
  out[3] = pow(fabs(x), y * k);              \
  out[4] = erf(y) + tanh(x);                 \
  out[5] = atan2(x, y) + asin(y);            \
  out[6] = cbrt(x) + hypot(x, y);            \
  out[7] = lgamma(fabs(x) + 3) + log1p(y);

DEFINE(library_floats, float, float) { LIBRARY(float) }
DEFINE(library_doubles, double, double) { LIBRARY(double) }
