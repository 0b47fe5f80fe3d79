#include "miniblas.h"

#include "kernels/cpu/routines.h"

mb_status mb_sscal(int n, float alpha, float* x, int incx) {
  if (n < 0 || incx < 1) return MB_INVALID_SIZE;
  if (n > 0 && !x) return MB_INVALID_POINTER;
  miniblas::Scal(n, alpha, x, incx);
  return MB_SUCCESS;
}

mb_status mb_saxpy(int n, float alpha, const float* x, int incx, float* y, int incy) {
  if (n < 0 || incx < 1 || incy < 1) return MB_INVALID_SIZE;
  if (n > 0 && (!x || !y)) return MB_INVALID_POINTER;
  miniblas::Axpy(n, alpha, x, incx, y, incy);
  return MB_SUCCESS;
}

mb_status mb_sdot(int n, const float* x, int incx, const float* y, int incy, float* result) {
  if (n < 0 || incx < 1 || incy < 1) return MB_INVALID_SIZE;
  if (!result || (n > 0 && (!x || !y))) return MB_INVALID_POINTER;
  *result = miniblas::Dot(n, x, incx, y, incy);
  return MB_SUCCESS;
}

mb_status mb_sgemv(mb_operation trans, int m, int n, float alpha, const float* a, int lda,
                   const float* x, int incx, float beta, float* y, int incy) {
  if (m < 0 || n < 0 || lda < m || incx < 1 || incy < 1) return MB_INVALID_SIZE;
  if (m == 0 || n == 0) return MB_SUCCESS;
  if (!a || !x || !y) return MB_INVALID_POINTER;
  miniblas::Gemv(trans == MB_OP_TRANSPOSE, m, n, alpha, a, lda, x, incx, beta, y, incy);
  return MB_SUCCESS;
}
