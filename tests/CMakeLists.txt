find_package(GTest REQUIRED)
# These programs are not installed, and lie elsewhere.
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)

# The current folder's *_test.cpp files, and any other sources given, as one GoogleTest program.
function(tflpipe_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources} ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE tflpipe fmt::fmt GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
  # The time goes into compiling tests, not into running their own code.
  target_compile_options(${name}_tests PRIVATE -O0)
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# The current folder as a plugin for tests, alone in build/tests/plugins/NAME for --plugin-path.
function(tflpipe_test_plugin name)
  tflpipe_add_plugin(${name}_test_plugin ${ARGN})
  target_link_libraries(${name}_test_plugin PRIVATE fmt::fmt)
  target_compile_options(${name}_test_plugin PRIVATE -O0)
  set_target_properties(${name}_test_plugin PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins/${name})
endfunction()

tflpipe_add_each_subdirectory(.)
