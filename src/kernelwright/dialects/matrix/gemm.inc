# The parts of the GEMM defaults that the ROCm dialects share.
anchors:
  - &untransposed "transA == '*' or transB == '*'"
  - &zero_lds [lda ?= 0, ldb ?= 0, ldc ?= 0, ldd ?= 0]
  - &zero_strides [stride_a ?= 0, stride_b ?= 0, stride_c ?= 0, stride_d ?= 0]
  - &gemm_lds
    - lda ?= nz(M) if upper(transA) == 'N' else nz(K)
    - ldb ?= nz(K) if upper(transB) == 'N' else nz(N)
    - ldc ?= nz(M)
    - ldd ?= nz(M)
  - &gemm_strides
    - stride_a ?= lda * (K if upper(transA) == 'N' else M)
    - stride_b ?= ldb * (N if upper(transB) == 'N' else K)
    - stride_c ?= ldc * N
    - stride_d ?= ldd * N
