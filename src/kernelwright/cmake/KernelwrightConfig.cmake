# find_package(Kernelwright CONFIG): build rules for kernelwright's generating commands.
#
#   kernelwright_<tool>_<verb>(<target> INPUT <path> OUTPUT <file>
#       [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <name[=value]>...] [OPTIONS <argument>...]
#       [BYPRODUCTS <file>...] [DEPENDS <file or target>...] [EXCLUDE_FROM_ALL])
#
# kernelwright_matrix_shard also takes SHARD <i/n>, and kernelwright_ptx_replace takes SHAPES <file>.
# OUTPUT and BYPRODUCTS are relative to the build folder, and every other path to the source folder.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Kernelwright_FOUND FALSE)
  set(Kernelwright_NOT_FOUND_MESSAGE "depfiles under Makefiles need CMake 3.20 or later")
  return()
endif()

# This file is installed in share/cmake/Kernelwright and in site-packages/kernelwright/cmake. The command of
# that same installation comes before any other on PATH.
if(CMAKE_CURRENT_LIST_DIR MATCHES "/share/cmake/Kernelwright$")
  set(_kernelwright_prefixes "${CMAKE_CURRENT_LIST_DIR}/../../..")
else()
  set(_kernelwright_prefixes "${CMAKE_CURRENT_LIST_DIR}/../../../../.." "${CMAKE_CURRENT_LIST_DIR}/../../../..")
endif()
if(CMAKE_CURRENT_LIST_DIR MATCHES "/share/cmake/Kernelwright$|-packages/kernelwright/cmake$")
  find_program(Kernelwright_EXECUTABLE kernelwright
    PATHS ${_kernelwright_prefixes} PATH_SUFFIXES bin Scripts NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
endif()
unset(_kernelwright_prefixes)
find_program(Kernelwright_EXECUTABLE kernelwright NO_CMAKE_FIND_ROOT_PATH)
if(NOT Kernelwright_EXECUTABLE)
  set(Kernelwright_FOUND FALSE)
  set(Kernelwright_NOT_FOUND_MESSAGE "the kernelwright command is neither beside its package nor on PATH")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.31)

# The rule behind every function below.
function(_kernelwright_rule target tool verb)
  cmake_parse_arguments(PARSE_ARGV 3 arg "EXCLUDE_FROM_ALL" "INPUT;OUTPUT;SHAPES;SHARD"
    "INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS;BYPRODUCTS;DEPENDS")
  string(REPLACE "-" "_" caller "kernelwright_${tool}_${verb}")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_OUTPUT)
    message(FATAL_ERROR "${caller} needs OUTPUT")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE output)
  set(depends "${Kernelwright_EXECUTABLE}" ${arg_DEPENDS})
  set(command "${Kernelwright_EXECUTABLE}" ${tool} ${verb} ${arg_SHARD})
  if(DEFINED arg_INPUT)
    cmake_path(ABSOLUTE_PATH arg_INPUT OUTPUT_VARIABLE input)
    list(APPEND depends "${input}")
    list(APPEND command "${arg_INPUT}")
  elseif(NOT verb STREQUAL "launcher")
    message(FATAL_ERROR "${caller} needs INPUT")
  endif()
  if(verb STREQUAL "replace")
    if(NOT DEFINED arg_SHAPES)
      message(FATAL_ERROR "${caller} needs SHAPES")
    endif()
    list(APPEND command "${arg_SHAPES}" "${output}" ${arg_OPTIONS})
  else()
    list(APPEND command ${arg_OPTIONS} -o "${output}")
  endif()
  list(TRANSFORM arg_INCLUDE_DIRECTORIES PREPEND "-I")
  list(TRANSFORM arg_DEFINITIONS PREPEND "-D")
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.d")
  list(APPEND command ${arg_INCLUDE_DIRECTORIES} ${arg_DEFINITIONS} --depfile "${depfile}")

  # An unchanged output keeps its time. Ninja notices that; Make would run the rule on every later build,
  # so there the rule's product is a stamp.
  if(CMAKE_GENERATOR MATCHES "Ninja")
    set(products "${output}" ${arg_BYPRODUCTS})
    set(byproducts "")
  else()
    set(products "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.stamp")
    set(byproducts "${output}" ${arg_BYPRODUCTS})
    list(APPEND command --stamp "${products}")
  endif()
  add_custom_command(
    OUTPUT ${products}
    BYPRODUCTS ${byproducts}
    COMMAND ${command}
    DEPENDS ${depends}
    DEPFILE "${depfile}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "kernelwright ${tool} ${verb}: ${arg_OUTPUT}"
    VERBATIM)
  if(arg_EXCLUDE_FROM_ALL)
    add_custom_target(${target} DEPENDS ${products})
  else()
    add_custom_target(${target} ALL DEPENDS ${products})
  endif()
endfunction()

function(_kernelwright_define tool)
  foreach(verb IN LISTS ARGN)
    string(REPLACE "-" "_" name "kernelwright_${tool}_${verb}")
    cmake_language(EVAL CODE "
      function(${name} target)
        _kernelwright_rule(\${target} ${tool} ${verb} \${ARGN})
      endfunction()")
  endforeach()
endfunction()

_kernelwright_define(scan signatures list)
_kernelwright_define(ops extra-info)
_kernelwright_define(trace api header)
_kernelwright_define(matrix expand reduce shard struct launcher)
_kernelwright_define(ptx replace specialize)

cmake_policy(POP)
