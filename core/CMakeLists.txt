# The floors of the engine, from the ground up. Each can include only itself and those that it names.

add_library(tflpipe SHARED)
add_library(tflpipe::tflpipe ALIAS tflpipe)
target_link_libraries(tflpipe PUBLIC tflpipe_headers)
# It rises with `sdk_version`, so that a program built for other structs does not start.
set_target_properties(tflpipe PROPERTIES SOVERSION 2)
target_link_options(tflpipe PRIVATE
  LINKER:-Bsymbolic-functions LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

find_package(Boost CONFIG REQUIRED COMPONENTS filesystem GLOBAL)
find_package(Eigen3 REQUIRED NO_MODULE GLOBAL)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

foreach(floor support ir kernels ops format targets transform verify pipeline commands view cli)
  add_subdirectory(${floor})
endforeach()

install(TARGETS tflpipe tflpipe_headers tflpipe_program EXPORT tflpipe LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
