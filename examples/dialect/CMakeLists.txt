cmake_minimum_required(VERSION 3.20)
project(dsp LANGUAGES C CXX)

find_package(MLIR REQUIRED CONFIG)
find_package(RLinalg 0.1 REQUIRED CONFIG)

add_executable(dsp-opt Dsp.cpp)
target_link_libraries(dsp-opt PRIVATE MLIR LLVM)

rlinalg_add_ops(dsp-opt DIALECT dsp DIALECT_TD Dsp.td SPECS ops.py filters.tc energy.yaml)
rlinalg_add_attrs(dsp-opt TD Dsp.td)

# The dialect's class and its hand-written op come from mlir-tblgen, as in any dialect.
list(APPEND CMAKE_MODULE_PATH "${LLVM_CMAKE_DIR}" "${MLIR_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${RLinalg_INCLUDE_DIRS} "${CMAKE_CURRENT_BINARY_DIR}")
set(LLVM_TARGET_DEFINITIONS Dsp.td)
mlir_tablegen(DspDialect.h.inc -gen-dialect-decls)
mlir_tablegen(DspDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(DspOps.h.inc -gen-op-decls)
mlir_tablegen(DspOps.cpp.inc -gen-op-defs)
target_sources(dsp-opt PRIVATE ${TABLEGEN_OUTPUT})

add_subdirectory(test)
