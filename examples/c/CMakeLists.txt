cmake_minimum_required(VERSION 3.20)
project(shortest_paths C)

find_package(RLinalg REQUIRED HINTS "${CMAKE_CURRENT_SOURCE_DIR}/../../cmake")
rlinalg_add_kernels(paths paths.mlir OPS ops.py)

add_executable(shortest_paths main.c)
target_link_libraries(shortest_paths PRIVATE paths)
