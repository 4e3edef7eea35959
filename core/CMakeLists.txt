add_library(tflpipe SHARED)
add_library(tflpipe::tflpipe ALIAS tflpipe)
target_link_libraries(tflpipe PUBLIC tflpipe_headers)
set_target_properties(tflpipe PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)

# The current folder as a part of libtflpipe. Each part names its own dependencies, so none sees another's.
function(tflpipe_core_part name)
  tflpipe_sources(sources .)
  add_library(core_${name} OBJECT ${sources})
  target_include_directories(core_${name} PRIVATE ${PROJECT_SOURCE_DIR}/core)
  target_link_libraries(core_${name} PRIVATE tflpipe_headers fmt::fmt ${ARGN})
  target_compile_options(core_${name} PRIVATE -fno-semantic-interposition)
  target_link_libraries(tflpipe PRIVATE core_${name})
endfunction()

tflpipe_add_each_subdirectory(.)
target_link_options(tflpipe PRIVATE
  LINKER:-Bsymbolic-functions LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_executable(tflpipe_program main.cpp)
target_link_libraries(tflpipe_program PRIVATE tflpipe)
set_target_properties(tflpipe_program PROPERTIES OUTPUT_NAME tflpipe EXPORT_NAME program)
install(TARGETS tflpipe tflpipe_headers tflpipe_program EXPORT tflpipe LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
