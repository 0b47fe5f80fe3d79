// Kernels whose threads work together. Each takes an input, an output and the length of a row.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void

KERNEL scan_rows(const int *in, int *out, int width) {
  extern __shared__ int totals[];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, carried = 0;
  for (int start = 0; start < width; start += blockDim.x) {
    int column = start + threadIdx.x, value = column < width ? in[blockIdx.x * width + column] : 0;
    for (int step = 1; step < 32; step *= 2) {
      int earlier = __shfl_up_sync(~0u, value, step);
      if (lane >= step) value += earlier;
    }
    if (lane == 31) totals[warp] = value;
    __syncthreads();
    value += carried;
    for (int other = 0; other < blockDim.x / 32; ++other) {
      if (other < warp) value += totals[other];
      carried += totals[other];
    }
    if (column < width) out[blockIdx.x * width + column] = value;
    __syncthreads();
  }
}

KERNEL sort_rows(const int *in, int *out, int width) {
  __shared__ int items[256];
  for (int at = threadIdx.x; at < width; at += blockDim.x) items[at] = in[blockIdx.x * width + at];
  for (int run = 2; run <= width; run *= 2) {
    for (int gap = run / 2; gap; gap /= 2) {
      __syncthreads();
      for (int at = threadIdx.x; at < width; at += blockDim.x) {
        int other = at ^ gap;
        if (other > at && (items[at] > items[other]) == !(at & run)) {
          int item = items[at];
          items[at] = items[other];
          items[other] = item;
        }
      }
    }
  }
  __syncthreads();
  for (int at = threadIdx.x; at < width; at += blockDim.x) out[blockIdx.x * width + at] = items[at];
}

// One warp moves a row's odd numbers to its front.
KERNEL keep_odd(const int *in, int *out, int width) {
  if (threadIdx.x >= 32) return;
  int kept = 0;
  for (int at = threadIdx.x; at < width; at += 32) {
    int value = in[blockIdx.x * width + at];
    unsigned odd = __ballot_sync(~0u, value & 1);
    if (value & 1) out[blockIdx.x * width + kept + __popc(odd & (1u << threadIdx.x) - 1)] = value;
    kept += __popc(odd);
  }
}

// The last block to finish adds up what all blocks have left.
__device__ unsigned finished;
KERNEL total(const int *in, volatile int *out, int width) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  for (int at = threadIdx.x; at < width; at += blockDim.x) atomicAdd(&sum, in[blockIdx.x * width + at]);
  __syncthreads();
  if (threadIdx.x) return;
  out[blockIdx.x * width + 1] = sum;
  __threadfence();
  if (atomicInc(&finished, gridDim.x - 1) == gridDim.x - 1) {
    for (int row = 0; row < gridDim.x; ++row) out[0] = out[0] + out[row * width + 1];
  }
}

KERNEL halves(const int *in, int *out, int width) {
  for (int at = blockIdx.x * width + 4 * threadIdx.x; at < (blockIdx.x + 1) * width; at += 4 * blockDim.x) {
    for (int j = at; j < at + 4; ++j) {
      __half2 pair = __hfma2(__floats2half2_rn(in[j] % 32, 1), __float2half2_rn(3), __float2half2_rn(-40));
      __nv_bfloat16 larger = __hmax(__float2bfloat16(__low2float(pair)), __float2bfloat16(__high2float(pair)));
      out[j] = __bfloat162int_rn(larger + __int2bfloat16_rz(2));
    }
  }
}
