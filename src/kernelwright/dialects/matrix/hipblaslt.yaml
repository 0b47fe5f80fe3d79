include: gemm.inc
version: 1
name: hipblaslt
header: hipBLASLt
trailer: HIPblaslT
other_keys: [call_count, stride_scale]
scalars_fill_arrays: true
terminated_arrays: {gsu_vector: -1, wgm_vector: -1}
groups:
  switch: grouped_gemm
  list: matrix_size
  keys: [M, N, K]
rules:
  - gsu_vector ?= 0
  - wgm_vector ?= 0
  - if: *untransposed
    then:
      - *zero_lds
      - lde ?= 0
    else:
      - *gemm_lds
      - lde ?= nz(M)
      - if: batch_count > 0
        then:
          - *gemm_strides
          - stride_e ?= lde * N
  - *zero_strides
  - stride_e ?= 0
