# rlinalg_add_ops and rlinalg_add_attrs. Both need find_package(MLIR 22) to have run.

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# rlinalg_add_ops(<target> DIALECT <name> SPECS <file>...
#                 [DIALECT_TD <file.td>] [INCLUDE_DIRS <dir>...])
#
# Compiles the ops of the specs into <target>, whose sources can then include <Name>NamedOps.h.
# If there is no such target, it becomes a static library that links MLIR.
function(rlinalg_add_ops target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DIALECT;DIALECT_TD" "SPECS;INCLUDE_DIRS")
  _rlinalg_check_call(rlinalg_add_ops DIALECT SPECS)
  if(NOT TARGET ${target})
    _rlinalg_add_library(${target})
  endif()

  string(REGEX MATCHALL "[A-Za-z0-9]+" words "${arg_DIALECT}")
  set(name "")
  foreach(word IN LISTS words)
    string(SUBSTRING "${word}" 0 1 initial)
    string(SUBSTRING "${word}" 1 -1 rest)
    string(TOUPPER "${initial}" initial)
    string(APPEND name "${initial}${rest}")
  endforeach()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/rlinalg/${target}/${name}NamedOps")
  set(stem "${folder}/${name}NamedOps")

  _rlinalg_absolute(specs ${arg_SPECS})
  _rlinalg_include_flags(includes ${arg_INCLUDE_DIRS})
  set(options "")
  if(arg_DIALECT_TD)
    cmake_path(ABSOLUTE_PATH arg_DIALECT_TD NORMALIZE)
    set(options --dialect-td "${arg_DIALECT_TD}" ${includes})
  endif()
  set(headers Body Bufferization Definition Inlining Maps Methods Misspelling NamedOp Range Rules Tiling Verify)
  list(TRANSFORM headers REPLACE ".+" "${folder}/RLinalg/\\0.h")

  # The depfile is the one output that each run writes. The rest change only when their text does.
  add_custom_command(
    OUTPUT "${stem}.deps"
    BYPRODUCTS "${stem}.td" "${stem}.h" "${stem}.cpp" "${stem}.h.inc" "${stem}.cpp.inc" ${headers}
    COMMAND "${RLINALG_OPT}" gen-ops ${specs} --dialect "${arg_DIALECT}" ${options}
            --out-dir "${folder}" --depfile "${stem}.deps"
    COMMAND ${MLIR_TABLEGEN_EXE} -gen-op-decls "${stem}.td" ${includes} --write-if-changed -o "${stem}.h.inc"
    COMMAND ${MLIR_TABLEGEN_EXE} -gen-op-defs "${stem}.td" ${includes} --write-if-changed -o "${stem}.cpp.inc"
    DEPENDS "${RLINALG_OPT}" ${specs}
    DEPFILE "${stem}.deps"
    COMMENT "Generating the named ops of ${arg_DIALECT}"
    VERBATIM)
  _rlinalg_use_generated(${target} "${folder}" "${stem}.deps" "${stem}.cpp")
endfunction()

# rlinalg_add_attrs(<target> TD <file.td> [DIALECT <name>] [INCLUDE_DIRS <dir>...])
#
# Lets the sources of <target> include <file>.h.inc and <file>.cpp.inc.
function(rlinalg_add_attrs target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TD;DIALECT" "INCLUDE_DIRS")
  _rlinalg_check_call(rlinalg_add_attrs TD)

  _rlinalg_absolute(td "${arg_TD}")
  _rlinalg_include_flags(includes ${arg_INCLUDE_DIRS})
  get_filename_component(name "${td}" NAME_WLE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/rlinalg/${target}/${name}")
  set(stem "${folder}/${name}")
  set(options "")
  if(arg_DIALECT)
    set(options --dialect "${arg_DIALECT}")
  endif()

  add_custom_command(
    OUTPUT "${stem}.deps"
    BYPRODUCTS "${stem}.h.inc" "${stem}.cpp.inc" "${folder}/RLinalg/AttrSupport.h"
    COMMAND "${RLINALG_OPT}" gen-attrs "${td}" ${options} ${includes}
            --out-dir "${folder}" --depfile "${stem}.deps"
    DEPENDS "${RLINALG_OPT}" "${td}"
    DEPFILE "${stem}.deps"
    COMMENT "Generating the attributes of ${name}"
    VERBATIM)
  _rlinalg_use_generated(${target} "${folder}" "${stem}.deps")
endfunction()

# Checks the caller's parsed arguments. The keywords after the function's name are required.
function(_rlinalg_check_call function)
  if(NOT MLIR_INCLUDE_DIRS)
    message(FATAL_ERROR "${function}: call find_package(MLIR) first")
  endif()
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${function}: unexpected arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(keyword IN LISTS ARGN)
    if("${arg_${keyword}}" STREQUAL "")
      message(FATAL_ERROR "${function}: ${keyword} is required")
    endif()
  endforeach()
endfunction()

function(_rlinalg_absolute result)
  set(paths "")
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    list(APPEND paths "${path}")
  endforeach()
  set(${result} "${paths}" PARENT_SCOPE)
endfunction()

# The given folders, then those of include_directories(), as for mlir_tablegen, then MLIR's.
function(_rlinalg_include_flags result)
  get_directory_property(inherited INCLUDE_DIRECTORIES)
  _rlinalg_absolute(flags ${ARGN} ${inherited} ${MLIR_INCLUDE_DIRS})
  list(REMOVE_DUPLICATES flags)
  list(TRANSFORM flags PREPEND -I)
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(_rlinalg_add_library target)
  add_library(${target} STATIC)
  if(NOT LLVM_ENABLE_RTTI)
    target_compile_options(${target} PUBLIC -fno-rtti)
  endif()
  if(TARGET MLIR AND TARGET LLVM)
    target_link_libraries(${target} PUBLIC MLIR LLVM)
  else()
    target_link_libraries(${target} PUBLIC
      MLIRBufferizationDialect MLIRComplexDialect MLIRLinalgDialect MLIRLinalgUtils MLIRTransformUtils)
  endif()
endfunction()

function(_rlinalg_use_generated target folder)
  target_sources(${target} PRIVATE ${ARGN})
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  foreach(dir IN LISTS MLIR_INCLUDE_DIRS LLVM_INCLUDE_DIRS)
    target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${dir}>")
  endforeach()
endfunction()

cmake_policy(POP)
