version: 1
name: rocsparse
header: rocSPARSE
trailer: ROCsparse
other_keys: [call_count, stride_scale]
keep_function_prefix: true
enum_names_only: true
known_bugs:
  exempt: [known_bug, disabled]
  platforms: false
files:
  key: filename
  extensions: [.csr, .bsr]
rules:
  - if: not any_enum('f[0-9]*_c')
    then: [alphai := 0.0, betai := 0.0, boostvali := 0.0]
