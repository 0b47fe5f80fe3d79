// Runs each record of a data file against a plain reference. Inputs are small integers, so sums are exact.
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "arguments.h"
#include "miniblas.h"

namespace {

using Floats = std::vector<float>;

Floats Sample(int size, int seed) {
  Floats values(std::max(size, 1));
  for (size_t i = 0; i < values.size(); ++i) values[i] = int((i * 7 + seed) % 11) - 5;
  return values;
}

bool Passes(const suite::Arguments& r) {
  std::string function = suite::arguments_text(r.function);
  int length = std::max(r.m, r.n);
  Floats a = Sample(r.lda * r.n, 1), x = Sample(length * r.incx, 2), y = Sample(length * r.incy, 3);
  Floats right_x = x, right_y = y;
  float dot = 0, right_dot = 0;
  mb_status status;
  if (function == "mb_sscal") {
    for (int i = 0; i < r.n; ++i) right_x[i * r.incx] *= r.alpha;
    status = mb_sscal(r.n, r.alpha, x.data(), r.incx);
  } else if (function == "mb_saxpy") {
    for (int i = 0; i < r.n; ++i) right_y[i * r.incy] += r.alpha * x[i * r.incx];
    status = mb_saxpy(r.n, r.alpha, x.data(), r.incx, y.data(), r.incy);
  } else if (function == "mb_sdot") {
    for (int i = 0; i < r.n; ++i) right_dot += x[i * r.incx] * y[i * r.incy];
    status = mb_sdot(r.n, x.data(), r.incx, y.data(), r.incy, &dot);
  } else if (function == "mb_sgemv") {
    auto trans = static_cast<mb_operation>(r.trans);
    bool transposed = trans == MB_OP_TRANSPOSE;
    for (int i = 0; r.n > 0 && i < (transposed ? r.n : r.m); ++i) right_y[i * r.incy] *= r.beta;
    for (int column = 0; column < r.n; ++column) {
      for (int row = 0; row < r.m; ++row) {
        int from = transposed ? row : column, to = transposed ? column : row;
        right_y[to * r.incy] += r.alpha * a[row + column * r.lda] * x[from * r.incx];
      }
    }
    status = mb_sgemv(trans, r.m, r.n, r.alpha, a.data(), r.lda, x.data(), r.incx, r.beta, y.data(), r.incy);
  } else {
    return false;
  }
  return status == (r.n < 0 ? MB_INVALID_SIZE : MB_SUCCESS) && x == right_x && y == right_y && dot == right_dot;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s DATA\n", argv[0]);
    return 2;
  }
  std::vector<suite::Arguments> records = suite::read_arguments(argv[1]);
  size_t failed = 0;
  for (const suite::Arguments& record : records) {
    if (Passes(record)) continue;
    ++failed;
    std::printf("%s fails for m=%d n=%d\n", suite::arguments_text(record.name).c_str(), record.m, record.n);
  }
  std::printf("%zu of %zu records pass\n", records.size() - failed, records.size());
  return failed > 0 || records.empty();
}
