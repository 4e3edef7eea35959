# Compiler, linker and cache settings for the whole tree.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Programs too, rather than -fPIE, so that one precompiled header serves all.
add_compile_options(-fPIC)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The library's interface is its headers, so an edit inside it need not relink every plugin.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# Contracting a * b + c would make results depend on the compiler's mood; fast kernels ask for FMA themselves.
add_compile_options(-Wall -Wextra -ffp-contract=off)
if(TFLPIPE_WERROR)
  add_compile_options(-Werror)
endif()
# Plugins load only the libraries that they use. A program keeps all, since its static libraries need libtflpipe too.
add_link_options("LINKER:$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,--no-as-needed,--as-needed>")
if(TFLPIPE_SANITIZE)
  add_compile_options(-fsanitize=${TFLPIPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TFLPIPE_SANITIZE})
endif()

find_program(TFLPIPE_CCACHE ccache)
if(TFLPIPE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${TFLPIPE_CCACHE})
endif()
find_program(TFLPIPE_MOLD mold)
if(TFLPIPE_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
