include: gemm.inc
version: 1
name: hipsparselt
header: hipSPARSELt
trailer: HIPsparselT
other_keys: [call_count, stride_scale]
rules:
  - if: *untransposed
    then: *zero_lds
    else:
      - if: upper(orderA) == 'R'
        then: lda ?= nz(M) if upper(transA) == 'T' else nz(K)
      - if: upper(orderB) == 'R'
        then: ldb ?= nz(K) if upper(transB) == 'T' else nz(N)
      - if: upper(orderC) == 'R'
        then: ldc ?= nz(N)
      - if: upper(orderD) == 'R'
        then: ldd ?= nz(N)
      - *gemm_lds
      - if: batch_count > 0
        then:
          # The fork picks B's stride by the order of A, and with its branches swapped.
          # Its releases without orders do not.
          - first:
              - if: upper(orderA) == 'R'
                then: stride_a ?= lda * (K if upper(transA) == 'T' else M)
              - if: has(orderA)
                then: stride_b ?= ldb * (N if upper(transB) == 'T' else K)
          - if: upper(orderC) == 'R'
            then: stride_c ?= ldc * M
          - if: upper(orderD) == 'R'
            then: stride_d ?= ldd * M
          - *gemm_strides
  - *zero_strides
