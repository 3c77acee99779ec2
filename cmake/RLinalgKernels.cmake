# rlinalg_add_kernels(<target> <source.mlir>
#                     [OPS <library>...] [ENTRY <function>] [PREFIX <text>]
#                     [CPU <name>] [THREADS <count>] [STRICT_FP])
#
# Compiles the functions of an .mlir file ahead of time into the static library <target>. What links to it
# can include "<target>.h". The options are those of `rlinalg-opt compile`.
function(rlinalg_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "STRICT_FP" "ENTRY;PREFIX;CPU;THREADS" "OPS")
  list(LENGTH ARG_UNPARSED_ARGUMENTS sources)
  if(NOT sources EQUAL 1)
    message(FATAL_ERROR "rlinalg_add_kernels(${target}) takes one .mlir file, but got: ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  if(ARG_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "rlinalg_add_kernels(${target}) needs a value after: ${ARG_KEYWORDS_MISSING_VALUES}")
  endif()

  get_filename_component(source "${ARG_UNPARSED_ARGUMENTS}" ABSOLUTE)
  set(inputs "${source}")
  set(options)
  foreach(library IN LISTS ARG_OPS)
    get_filename_component(library "${library}" ABSOLUTE)
    list(APPEND inputs "${library}")
    list(APPEND options "--ops=${library}")
  endforeach()
  foreach(option IN ITEMS entry prefix cpu threads)
    string(TOUPPER "${option}" keyword)
    if(DEFINED ARG_${keyword})
      list(APPEND options "--${option}=${ARG_${keyword}}")
    endif()
  endforeach()
  if(ARG_STRICT_FP)
    list(APPEND options --strict-fp)
  endif()

  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
    set(compiler "CC=${CMAKE_C_COMPILER}")
  else()
    set(language CXX)
    set(compiler)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.rlinalg")
  set(object "${folder}/${target}.o")
  set(header "${folder}/${target}.h")
  add_custom_command(
    OUTPUT "${object}" "${header}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E env ${compiler}
            "${RLINALG_OPT}" compile "${source}" ${options} -o "${object}" --header "${header}"
    DEPENDS ${inputs} "${RLINALG_OPT}"
    COMMENT "Compiling the kernels of ${target}"
    VERBATIM)

  find_package(Threads REQUIRED)
  add_library(${target} STATIC "${object}" "${header}")
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE ${language})
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${target} INTERFACE Threads::Threads m)
endfunction()
