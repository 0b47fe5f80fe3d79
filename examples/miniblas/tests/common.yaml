# The record that the test program reads.
Datatypes:
  - mb_operation: {bases: [c_int], attr: {MB_OP_NONE: 0, MB_OP_TRANSPOSE: 1}}

Arguments:
  - function: c_char*16
  - name: c_char*32
  - category: c_char*16
  - trans: mb_operation
  - m: c_int
  - n: c_int
  - lda: c_int
  - incx: c_int
  - incy: c_int
  - alpha: c_float
  - beta: c_float

Dictionary lists to expand: [shape, increments]

Defaults: {name: logged, category: quick, trans: MB_OP_NONE, m: 1, n: 1, lda: 1, incx: 1, incy: 1,
           alpha: 1.0, beta: 0.0}
