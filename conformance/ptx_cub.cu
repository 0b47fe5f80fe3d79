// Instantiates CUB's kernels, and wraps its block-wide algorithms in kernels of our own.
#include <cub/cub.cuh>

constexpr int THREADS = 128, ITEMS = 4;

struct Less {
  template <class T> __device__ bool operator()(T a, T b) const { return a < b; }
};

// Each block takes a row of THREADS * ITEMS elements, of which the first `valid` count.
#define ROW_KERNEL(name, T, filler, ...)                                            \
  extern "C" __global__ void name(const T *in, T *out, int valid) {                 \
    using Load = cub::BlockLoad<T, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>; \
    __shared__ Load::TempStorage loading;                                           \
    T items[ITEMS];                                                                 \
    Load(loading).Load(in + blockIdx.x * THREADS * ITEMS, items, valid, T(filler)); \
    __VA_ARGS__;                                                                    \
    cub::StoreDirectBlocked(threadIdx.x, out + blockIdx.x * THREADS * ITEMS, items, valid); \
  }

#define ROW_KERNELS(suffix, T)                                                                        \
  ROW_KERNEL(radix_sort_##suffix, T, 100, cub::BlockRadixSort<T, THREADS, ITEMS>().Sort(items))       \
  ROW_KERNEL(merge_sort_##suffix, T, 100, cub::BlockMergeSort<T, THREADS, ITEMS>().Sort(items, Less())) \
  ROW_KERNEL(raking_scan_##suffix, T, 0, cub::BlockScan<T, THREADS>().InclusiveSum(items, items))     \
  ROW_KERNEL(warp_scan_##suffix, T, 0,                                                                \
             cub::BlockScan<T, THREADS, cub::BLOCK_SCAN_WARP_SCANS>().InclusiveSum(items, items))

ROW_KERNELS(int16, short)
ROW_KERNELS(int32, int)
ROW_KERNELS(float32, float)
ROW_KERNELS(float64, double)

void instantiate(void *scratch, size_t &size, int *in, int *out, int count) {
  cub::DeviceReduce::Sum(scratch, size, in, out, count);
  cub::DeviceScan::InclusiveSum(scratch, size, in, out, count);
  cub::DeviceRadixSort::SortPairs(scratch, size, in, out, in, out, count);
}
