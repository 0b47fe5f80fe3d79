"""Small suites for the matrix tests."""

from pathlib import Path

from kernelwright import matrix

CASES = Path(__file__).parent.parent / "matrix/cases"

BLAS = """\
Datatypes:
  - dtype: {bases: [c_int], attr: {f32_r: 0, f16_r: 2, f32_c: 4}, attr_v2: {f32_r: 10, f16_r: 12, f32_c: 14}}
  - {half: f16_r}
Arguments:
  - function: c_char*32
  - name: c_char*16
  - category: c_char*16
  - known_bug_platforms: c_char*32
  - M: c_int64
  - N: c_int64
  - K: c_int64
  - lda: c_int64
  - ldb: c_int64
  - stride_a: c_int64
  - stride_b: c_int64
  - a_type: dtype
  - alphai: c_float
  - transA: c_char
  - transB: c_char
Dictionary lists to expand: [matrix_size, precision, {function: precision}]
Defaults: {function: gemm, name: t, category: quick, M: 3, N: 5, K: 7, a_type: f32_r, alphai: 0.0,
           transA: N, transB: N, batch_count: 1, incx: -2, incy: 1, side: L, orderA: C, orderB: C,
           orderC: C, orderD: C}
"""


def blas_suite(write, *tests, before="", name="suite.yaml"):
    """A suite whose first test is on line 3, unless something goes `before`."""
    write("blas.yaml", BLAS)
    return write(name, f"include: blas.yaml\n{before}Tests:\n" + "".join(f"- {test}\n" for test in tests))


def blas_records(write, *tests, before="", dialect="rocblas", **options):
    return matrix.expand(blas_suite(write, *tests, before=before), dialect=dialect, **options)


def table(records, *fields):
    return [tuple(case[field] for field in fields) for case in records]


def places(diagnostics):
    return [(each.code, Path(each.span.file).name, each.span.line) for each in diagnostics]
