include: gemm.inc
version: 1
name: rocblas
header: rocBLAS
trailer: ROCblas
other_keys: [call_count]
rules:
  - if: has(stride_scale)
    quirk: with `stride_scale`, rocBLAS computes this stride even where one is given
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
            - stride_x := trunc(abs(N * incx * stride_scale))
            - stride_y := trunc(abs(N * incy * stride_scale))
        - if: function == 'tpmv_strided_batched'
          then:
            - stride_x := trunc(abs(N * incx * stride_scale))
            - stride_a := trunc(abs(N * N * stride_scale))
        - if: >-
            function in ['trmv_strided_batched', 'trsv_strided_batched', 'tbsv_strided_batched']
          then:
            - stride_x := trunc(abs(N * incx * stride_scale))
            - stride_a := trunc(abs(N * lda * stride_scale))
        - if: function in ['ger_strided_batched', 'geru_strided_batched', 'gerc_strided_batched']
          then:
            - stride_x := trunc(abs(M * incx * stride_scale))
            - stride_y := trunc(abs(N * incy * stride_scale))
        - if: function in ['gemv_strided_batched', 'gbmv_strided_batched']
          then:
            - stride_x := trunc(abs((M if transA in ['T', 'C'] else N) * incx * stride_scale))
            - stride_y := trunc(abs((N if transA in ['T', 'C'] else M) * incy * stride_scale))
            - if: function == 'gbmv_strided_batched'
              then: stride_a := trunc(abs(N * lda * stride_scale))
        - if: >-
            function in ['hemv_strided_batched', 'hbmv_strided_batched', 'sbmv_strided_batched',
            'her_strided_batched', 'her2_strided_batched', 'syr2_strided_batched']
          then:
            - stride_x := trunc(abs(N * incx * stride_scale))
            - stride_y := trunc(abs(N * incy * stride_scale))
            - stride_a := trunc(abs(N * lda * stride_scale))
        - if: function == 'hpmv_strided_batched'
          then:
            - stride_x := trunc(abs(N * incx * stride_scale))
            - stride_y := trunc(abs(N * incy * stride_scale))
            - stride_a ?= trunc(N * (N + 1) * stride_scale / 2)
        - if: >-
            function in ['spr_strided_batched', 'spr2_strided_batched', 'hpr_strided_batched',
            'hpr2_strided_batched', 'tpsv_strided_batched']
          then:
            - stride_x := trunc(abs(N * incx * stride_scale))
            - stride_y := trunc(abs(N * incy * stride_scale))
            - stride_a := trunc(abs(N * N * stride_scale))
        - if: function == 'rotg_strided_batched'
          then:
            - stride_a ?= trunc(stride_scale)
            - stride_b ?= trunc(stride_scale)
            - stride_c ?= trunc(stride_scale)
            - stride_d ?= trunc(stride_scale)
        - if: function == 'rotmg_strided_batched'
          then:
            - stride_a ?= trunc(stride_scale)
            - stride_b ?= trunc(stride_scale)
            - stride_x ?= trunc(stride_scale)
            - stride_y ?= trunc(stride_scale)
            - stride_c ?= 5 * trunc(stride_scale)
        - if: function == 'dgmm_strided_batched'
          then:
            - stride_c := trunc(abs(N * ldc * stride_scale))
            - stride_a := trunc(abs(N * lda * stride_scale))
            - stride_x := trunc(abs((M if upper(side) == 'L' else N) * incx * stride_scale))
        - if: function == 'geam_strided_batched'
          then:
            - stride_c := trunc(abs(N * ldc * stride_scale))
            - stride_a := trunc(abs((N if upper(transA) == 'N' else M) * lda * stride_scale))
            - stride_b := trunc(abs((N if upper(transB) == 'N' else M) * ldb * stride_scale))
        - if: function == 'trmm_strided_batched'
          then:
            - stride_b := trunc(abs(N * ldb * stride_scale))
            - stride_c := trunc(abs(N * ldc * stride_scale))
            - stride_a := trunc(abs((M if upper(side) == 'L' else N) * lda * stride_scale))
        - if: function in ['trsm_strided_batched', 'trsm_strided_batched_ex']
          then:
            - stride_b := trunc(abs(N * ldb * stride_scale))
            - stride_a := trunc(abs((M if upper(side) == 'L' else N) * lda * stride_scale))
        - if: function == 'tbmv_strided_batched'
          then:
            - stride_a ?= trunc(N * lda * stride_scale)
            - stride_x ?= trunc(N * abs(incx) * stride_scale)
  - drop: stride_scale
  - stride_x ?= 0
  - stride_y ?= 0
  - if: *untransposed
    then: *zero_lds
    else:
      - *gemm_lds
      - if: batch_count > 0
        then: *gemm_strides
  - *zero_strides
