# The probe dialect holds what the tests need beyond the example. dsp-opt loads it as a plugin.
add_library(Probe MODULE Inputs/Probe.cpp)
target_link_libraries(Probe PRIVATE MLIR LLVM)
set_target_properties(Probe PROPERTIES UNITY_BUILD ON)
rlinalg_add_ops(Probe DIALECT probe SPECS Inputs/probe.py Inputs/probe.tc)
rlinalg_add_attrs(Probe TD Inputs/ProbeAttrs.td)

add_custom_target(check
  COMMAND "${LLVM_TOOLS_BINARY_DIR}/lit" --verbose --succinct "${CMAKE_CURRENT_SOURCE_DIR}"
          "--param=build=${PROJECT_BINARY_DIR}" "--param=probe=$<TARGET_FILE:Probe>"
          "--param=rlinalg_opt=${RLINALG_OPT}" "--param=llvm_tools=${LLVM_TOOLS_BINARY_DIR}"
  DEPENDS dsp-opt Probe
  USES_TERMINAL VERBATIM)
