# With GCC, parsing the standard headers is two fifths of the build, so all targets share one precompiled copy.
# GCC finds it on the include path and passes over one that does not suit a file's flags. ccache and clang-tidy never see
# it, so checkouts still share their cache, which CMake's own precompiled headers would prevent.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR TFLPIPE_SANITIZE)
  return()
endif()

set(folder ${PROJECT_BINARY_DIR}/precompiled)
file(MAKE_DIRECTORY ${folder}/standard_headers.h.gch)
configure_file(${CMAKE_CURRENT_LIST_DIR}/standard_headers.h ${folder}/standard_headers.h COPYONLY)
set(levels O2)
if(TFLPIPE_TESTS)
  list(APPEND levels O0)
endif()
foreach(level IN LISTS levels)
  set(output ${folder}/standard_headers.h.gch/${level})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -${level} -DNDEBUG -DFMT_SHARED -fPIC -ffp-contract=off
            -fvisibility-inlines-hidden -x c++-header ${folder}/standard_headers.h -o ${output}
    DEPENDS ${folder}/standard_headers.h ${CMAKE_CXX_COMPILER})
  list(APPEND precompiled ${output})
endforeach()
add_custom_target(precompiled_header DEPENDS ${precompiled})
add_dependencies(fmt::fmt precompiled_header)
set_property(TARGET fmt::fmt APPEND PROPERTY INTERFACE_COMPILE_OPTIONS -I${folder} "SHELL:-include standard_headers.h")
