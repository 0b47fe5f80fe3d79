// Entries for a host that loads PTX. blas.ptx is committed, so that building needs no nvcc:
//   nvcc -ptx -arch=sm_80 -I . ptx/blas.cu -o ptx/blas.ptx
#include "kernels/gpu/routines.cuh"

extern "C" __global__ void saxpy(int n, float alpha, const float* x, const float* y, float* out) {
  miniblas::AxpyThread(n, alpha, x, y, out);
}

extern "C" __global__ void sgemv(int rows, int columns, float alpha, const float* a, int row_stride,
                                 int column_stride, const float* x, float* out) {
  miniblas::GemvThread(rows, columns, alpha, a, row_stride, column_stride, x, out);
}
