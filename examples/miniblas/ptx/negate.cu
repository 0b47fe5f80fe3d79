// A kernel with MLIR's calling convention: five parameters describe each vector. To refresh its PTX:
//   nvcc -ptx -arch=sm_80 ptx/negate.cu -o ptx/negate.ptx
extern "C" __global__ void negate(float*, const float* x, long x_offset, long, long x_stride,
                                  float*, float* out, long out_offset, long, long out_stride) {
  long first = (long(blockIdx.x) * blockDim.x + threadIdx.x) * 4;
  float values[4];
  for (int k = 0; k < 4; ++k) values[k] = x[x_offset + (first + k) * x_stride];
  for (int k = 0; k < 4; ++k) out[out_offset + (first + k) * out_stride] = -values[k];
}
