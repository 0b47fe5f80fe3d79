include: gemm.inc
version: 1
name: hipblas
header: hipBLAS
trailer: HIPblas
other_keys: [call_count]
known_bugs:
  exempt: [known_bug, disabled]
rules:
  # Where a row uses `contains`, the fork takes any part of the name: `rot` gets rotg's strides.
  - if: has(stride_scale)
    quirk: hipBLAS computes this stride from `stride_scale` even where one is given
    then:
      first:
        - if: >-
            function in ['asum_strided_batched', 'swap_strided_batched', 'copy_strided_batched',
            'rotm_strided_batched', 'iamax_strided_batched', 'iamin_strided_batched',
            'nrm2_strided_batched', 'nrm2_strided_batched_ex', 'scal_strided_batched',
            'scal_strided_batched_ex', 'dot_strided_batched', 'dot_strided_batched_ex',
            'dotc_strided_batched', 'dotc_strided_batched_ex', 'rot_strided_batched',
            'rot_strided_batched_ex', 'axpy_strided_batched', 'axpy_strided_batched_ex']
          then:
            - stride_x := trunc(N * abs(incx) * stride_scale)
            - stride_y := trunc(N * abs(incy) * stride_scale)
        - if: contains('tpmv_strided_batched', function)
          then:
            - stride_x := trunc(M * abs(incx) * stride_scale)
            - stride_a := trunc(M * M * stride_scale)
        - if: contains('trmv_strided_batched', function)
          then:
            - stride_x := trunc(M * abs(incx) * stride_scale)
            - stride_a := trunc(M * lda * stride_scale)
        - if: >-
            function in ['ger_strided_batched', 'geru_strided_batched', 'gerc_strided_batched',
            'trsv_strided_batched']
          then:
            - stride_x := trunc(M * abs(incx) * stride_scale)
            - stride_y := trunc(N * abs(incy) * stride_scale)
        - if: function in ['gemv_strided_batched', 'gbmv_strided_batched']
          then:
            - stride_x := trunc((M if transA in ['T', 'C'] else N) * abs(incx) * stride_scale)
            - stride_y := trunc((N if transA in ['T', 'C'] else M) * abs(incy) * stride_scale)
            - if: function == 'gbmv_strided_batched'
              then: stride_a := trunc(N * lda * stride_scale)
        - if: >-
            function in ['hemv_strided_batched', 'hbmv_strided_batched', 'her_strided_batched',
            'her2_strided_batched', 'syr2_strided_batched']
          then:
            - stride_x := trunc(N * abs(incx) * stride_scale)
            - stride_y := trunc(N * abs(incy) * stride_scale)
            - stride_a := trunc(N * lda * stride_scale)
        - if: contains('hpmv_strided_batched', function)
          then:
            - stride_x := trunc(N * abs(incx) * stride_scale)
            - stride_y := trunc(N * abs(incy) * stride_scale)
            - stride_a ?= trunc(N * (N + 1) * stride_scale / 2)
        - if: >-
            function in ['spr_strided_batched', 'spr2_strided_batched', 'hpr_strided_batched',
            'hpr2_strided_batched', 'tpsv_strided_batched']
          then:
            - stride_x := trunc(N * abs(incx) * stride_scale)
            - stride_y := trunc(N * abs(incy) * stride_scale)
            - stride_a := trunc(N * N * stride_scale)
        - if: contains('rotg_strided_batched', function)
          then:
            - stride_a ?= trunc(stride_scale)
            - stride_b ?= trunc(stride_scale)
            - stride_c ?= trunc(stride_scale)
            - stride_d ?= trunc(stride_scale)
        - if: contains('rotmg_strided_batched', function)
          then:
            - stride_a ?= trunc(stride_scale)
            - stride_b ?= trunc(stride_scale)
            - stride_x ?= trunc(stride_scale)
            - stride_y ?= trunc(stride_scale)
            - stride_c ?= 5 * trunc(stride_scale)
        - if: contains('dgmm_strided_batched', function)
          then:
            - stride_c := trunc(N * ldc * stride_scale)
            - stride_a := trunc(N * lda * stride_scale)
            - stride_x := trunc((M if upper(side) == 'L' else N) * abs(incx) * stride_scale)
        - if: contains('geam_strided_batched', function)
          then:
            - stride_c := trunc(N * ldc * stride_scale)
            - stride_a := trunc((N if upper(transA) == 'N' else M) * lda * stride_scale)
            - stride_b := trunc((N if upper(transB) == 'N' else M) * ldb * stride_scale)
        - if: contains('trmm_strided_batched', function)
          then:
            - stride_b := trunc(N * ldb * stride_scale)
            - stride_a := trunc((M if upper(side) == 'L' else N) * lda * stride_scale)
        - if: function in ['trsm_strided_batched', 'trsm_strided_batched_ex']
          then:
            - stride_b := trunc(N * ldb * stride_scale)
            - stride_a := trunc((M if upper(side) == 'L' else N) * lda * stride_scale)
        - if: contains('tbmv_strided_batched', function)
          then:
            - stride_a ?= trunc(M * lda * stride_scale)
            - stride_x ?= trunc(M * abs(incx) * stride_scale)
        - if: contains('tbsv_strided_batched', function)
          then:
            - stride_a := trunc(N * lda * stride_scale)
            - stride_x := trunc(N * abs(incx) * stride_scale)
  - stride_x ?= 0
  - stride_y ?= 0
  - if: *untransposed
    then: *zero_lds
    else:
      # Unlike the other forks, these can be 0, and ldb is K whatever transB says.
      - lda ?= M if upper(transA) == 'N' else nz(K)
      - ldb ?= K if K != 0 else (1 if upper(transB) == 'N' else N)
      - ldc ?= M
      - ldd ?= M
      - if: batch_count > 0
        then: *gemm_strides
  - *zero_strides
