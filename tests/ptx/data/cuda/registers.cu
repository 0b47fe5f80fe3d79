// Kernels that need from few registers to more than there are, for tests and `conformance/ptx_spills.py`.
// Compile with `nvcc -ptx`, and again with such as `-DBOUNDS="__launch_bounds__(256, 2)"`.
#ifndef BOUNDS
#define BOUNDS
#endif
#define KERNEL __global__ void BOUNDS
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

// Each thread holds an M by N tile of the product.
template <class T, int M, int N> KERNEL tile_gemm(const T *a, const T *b, T *c, int n, int depth) {
  int row = blockIdx.x * M, column = threadIdx.x * N;
  T sums[M][N] = {};
  for (int k = 0; k < depth; k++)
    EACH(i, M) EACH(j, N) sums[i][j] += a[(row + i) * depth + k] * b[k * n + column + j];
  EACH(i, M) EACH(j, N) c[(row + i) * n + column + j] = sums[i][j];
}

template <class T, int M> KERNEL shared_gemm(const T *a, const T *b, T *c, int n, int depth) {
  __shared__ T left[8][16 * M], right[8][16 * M];
  int x = threadIdx.x % 16, y = threadIdx.x / 16 % 16;
  T sums[M][M] = {};
  for (int start = 0; start < depth; start += 8) {
    for (int at = threadIdx.x; at < 8 * 16 * M; at += blockDim.x) {
      left[at % 8][at / 8] = a[(blockIdx.x * 16 * M + at / 8) * depth + start + at % 8];
      right[at / (16 * M)][at % (16 * M)] = b[(start + at / (16 * M)) * n + at % (16 * M)];
    }
    __syncthreads();
    EACH(k, 8) EACH(i, M) EACH(j, M) sums[i][j] += left[k][y * M + i] * right[k][x * M + j];
    __syncthreads();
  }
  EACH(i, M) EACH(j, M) c[(blockIdx.x * 16 * M + y * M + i) * n + x * M + j] = sums[i][j];
}

// Marches along z, with a queue of 2R + 1 planes in registers.
template <class T, int R, int W> KERNEL march(const T *in, const T *weights, T *out, int pitch, int planes) {
  int at = (blockIdx.x + R) * pitch + threadIdx.x * W + R, plane = pitch * pitch;
  T queue[2 * R + 1][W];
  EACH(z, 2 * R) EACH(w, W) queue[z + 1][w] = in[at + z * plane + w];
  for (int z = R; z < planes; z++) {
    EACH(q, 2 * R) EACH(w, W) queue[q][w] = queue[q + 1][w];
    EACH(w, W) queue[2 * R][w] = in[at + (z + R) * plane + w];
    EACH(w, W) {
      const T *here = in + at + z * plane + w;
      T sum = queue[R][w];
      EACH(r, R) {
        T around = here[r + 1] + here[-r - 1] + here[(r + 1) * pitch] + here[-(r + 1) * pitch];
        sum += weights[r] * (queue[R + r + 1][w] + queue[R - r - 1][w] + around);
      }
      out[at + z * plane + w] = sum;
    }
  }
}

template <class T, int R, int W> KERNEL box(const T *in, const T *weights, T *out, int width, int height) {
  int x = threadIdx.x * W, y = blockIdx.x;
  EACH(w, W) {
    T sum = 0;
    EACH(i, R) EACH(j, R) sum += weights[i * R + j] * in[min(y + i, height - 1) * width + x + w + j];
    if (x + w < width) out[y * width + x + w] = sum;
  }
}

// A row in registers, through library functions and divisions, which have hidden needs.
template <class T, int N> KERNEL normalise(const T *in, T *out, int width, int rows) {
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    T items[N], sum = 0;
    EACH(i, N) {
      int at = threadIdx.x * N + i;
      sum += items[i] = at < width ? exp(in[row * width + at]) : 0;
    }
    EACH(step, 5) sum += __shfl_xor_sync(~0u, sum, 1 << step);
    EACH(i, N) if (threadIdx.x * N + i < width) out[row * width + threadIdx.x * N + i] = items[i] / sum;
  }
}

template <class T, int N> KERNEL mix(const T *in, T *out, int rounds, int modulus) {
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * N;
  T state[N];
  EACH(i, N) state[i] = in[first + i];
  for (int round = 0; round < rounds; round++) {
    EACH(i, N) state[i] += (state[(i + 1) % N] << 3 ^ state[(i + 5) % N]) + round;
    state[0] %= in[round] + modulus;
  }
  EACH(i, N) out[first + i] = state[i];
}

// Compares a patch with each in a window. The patch is the same in every iteration.
template <class T, int R> KERNEL patches(const T *__restrict__ in, T *out, int width, int window) {
  const T *centre = in + blockIdx.x * width + threadIdx.x;
  T total = 0;
#pragma unroll 1
  for (int shift = 0; shift < window; shift++) {
    T distance = 0;
    EACH(i, R) EACH(j, R) distance += abs(centre[i * width + j] - centre[i * width + j + shift]);
    total += 1 / (1 + distance);
  }
  out[blockIdx.x * width + threadIdx.x] = total;
}

// Each element is read twice, a window apart.
template <class T, int W> KERNEL sliding(const T *in, T *out, int length, int window) {
  const T *row = in + (blockIdx.x * blockDim.x + threadIdx.x) * length * W;
  T sums[W] = {};
  for (int at = 0; at < length; at++)
    EACH(w, W) {
      sums[w] += row[at * W + w] - (at >= window ? row[(at - window) * W + w] : 0);
      out[(at * W + w) * blockDim.x + threadIdx.x] = sums[w];
    }
}

void *kernels[] = {
#define OF(...) (void *)__VA_ARGS__,
    OF(tile_gemm<float, 2, 4>) OF(tile_gemm<float, 4, 4>) OF(tile_gemm<float, 4, 8>) OF(tile_gemm<float, 8, 8>)
    OF(tile_gemm<double, 2, 4>) OF(tile_gemm<double, 4, 4>) OF(tile_gemm<double, 6, 8>)
    OF(shared_gemm<float, 2>) OF(shared_gemm<float, 4>) OF(shared_gemm<float, 6>) OF(shared_gemm<float, 8>)
    OF(shared_gemm<double, 4>)
    OF(march<float, 1, 4>) OF(march<float, 4, 1>) OF(march<float, 2, 4>) OF(march<float, 4, 4>)
    OF(march<double, 2, 2>) OF(march<double, 6, 1>)
    OF(box<float, 3, 4>) OF(box<float, 5, 4>) OF(box<double, 3, 8>) OF(box<short, 7, 2>)
    OF(normalise<float, 8>) OF(normalise<float, 16>) OF(normalise<float, 32>) OF(normalise<double, 4>)
    OF(normalise<double, 12>)
    OF(mix<unsigned, 12>) OF(mix<unsigned, 28>) OF(mix<unsigned, 52>) OF(mix<unsigned char, 32>)
    OF(mix<long long, 8>) OF(mix<long long, 20>) OF(mix<long long, 48>)
    OF(patches<float, 3>) OF(patches<float, 5>) OF(patches<int, 7>)
    OF(sliding<float, 1>) OF(sliding<float, 4>) OF(sliding<double, 2>)
};
