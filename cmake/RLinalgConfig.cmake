# The package for find_package(RLinalg). It gives
#
#   rlinalg_add_kernels    kernels compiled ahead of time, which need no MLIR
#   rlinalg_add_ops        named ops for a dialect
#   rlinalg_add_attrs      attributes for a dialect
#   RLINALG_OPT            the rlinalg-opt program; set it to choose one
#   RLinalg_INCLUDE_DIRS   where mlir-tblgen finds RLinalg/AttrBase.td

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(RLinalg_FOUND FALSE)
  set(RLinalg_NOT_FOUND_MESSAGE "RLinalg needs CMake 3.20 or later.")
  return()
endif()

get_filename_component(_rlinalg_root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(RLinalg_INCLUDE_DIRS "${_rlinalg_root}/include")

# In a checkout, its own build comes before one on PATH.
find_program(RLINALG_OPT rlinalg-opt
  HINTS "${_rlinalg_root}/target/release" "${_rlinalg_root}/target/debug"
  DOC "The rlinalg-opt program")
unset(_rlinalg_root)
if(NOT EXISTS "${RLINALG_OPT}")
  set(RLinalg_FOUND FALSE)
  set(RLinalg_NOT_FOUND_MESSAGE "rlinalg-opt was not found. Put it on PATH, or set RLINALG_OPT to its full path.")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/RLinalgDialect.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/RLinalgKernels.cmake")
