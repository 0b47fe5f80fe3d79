cmake_minimum_required(VERSION 3.20)
project(miniblas CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_program(KERNELWRIGHT kernelwright REQUIRED)
execute_process(COMMAND "${KERNELWRIGHT}" --cmake-dir OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(Kernelwright CONFIG REQUIRED HINTS "${package}")

include_directories(. include "${CMAKE_CURRENT_BINARY_DIR}/generated")

# The C API, with its tracing callbacks.
kernelwright_trace_header(trace_header INPUT include/miniblas.h OUTPUT generated/miniblas_trace.h
  OPTIONS --style plain --prefix mb_ --sources src)
add_library(miniblas SHARED src/miniblas.cc)
add_dependencies(miniblas trace_header)

# The kernels, their operators' table, and the page that lists them.
kernelwright_ops_extra_info(extra_info INPUT ops/op_compat.yaml OUTPUT generated/ops_extra_info.cc)
kernelwright_scan_list(kernel_page INPUT kernels OUTPUT generated/kernels.html OPTIONS --format html)
add_library(kernels OBJECT
  kernels/cpu/axpy_kernel.cc kernels/cpu/dot_kernel.cc kernels/cpu/gemv_kernel.cc kernels/cpu/scal_kernel.cc
  "${CMAKE_CURRENT_BINARY_DIR}/generated/ops_extra_info.cc")
add_dependencies(kernels extra_info)

enable_testing()

add_executable(kernel_test tests/kernel_test.cc)
target_link_libraries(kernel_test PRIVATE kernels)
add_test(NAME kernels COMMAND kernel_test)

add_executable(trace_test tests/trace_test.cc)
target_link_libraries(trace_test PRIVATE miniblas)
add_test(NAME tracing COMMAND trace_test)

# The test matrix, in shards of equal cost.
kernelwright_matrix_struct(arguments INPUT tests/suite.yaml OUTPUT generated/arguments.h
  OPTIONS --dialect plain --namespace suite)
add_executable(record_test tests/record_test.cc)
target_link_libraries(record_test PRIVATE miniblas)
add_dependencies(record_test arguments)
foreach(shard RANGE 1 3)
  kernelwright_matrix_shard(shard_${shard} SHARD ${shard}/3 INPUT tests/suite.yaml
    OUTPUT generated/shard_${shard}.data OPTIONS --dialect plain --cost "abs(m * n)")
  add_test(NAME records_${shard} COMMAND record_test generated/shard_${shard}.data)
endforeach()

# Each PTX entry, specialised to its launch and compared with the original on the CPU.
foreach(entry saxpy sgemv)
  kernelwright_ptx_specialize(${entry}_ptx INPUT ptx/blas.ptx OUTPUT generated/${entry}.ptx
    OPTIONS --launch ptx/${entry}.launch.json)
  add_test(NAME ptx_${entry} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMAND "${Kernelwright_EXECUTABLE}" ptx verify ptx/blas.ptx
            "${CMAKE_CURRENT_BINARY_DIR}/generated/${entry}.ptx" --launch ptx/${entry}.launch.json)
endforeach()

add_test(NAME drift COMMAND "${Kernelwright_EXECUTABLE}" check "${CMAKE_CURRENT_SOURCE_DIR}")
