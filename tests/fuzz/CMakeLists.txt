add_executable(mutation_sweep mutation_sweep.cpp mutate.cpp)
target_link_libraries(mutation_sweep PRIVATE tflpipe tflpipe_support fmt::fmt)
set_target_properties(mutation_sweep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# One program for all targets; TFLPIPE_FUZZ_TARGET picks one. Without libFuzzer it is only compiled.
add_library(fuzz_targets OBJECT fuzz_targets.cpp)
target_link_libraries(fuzz_targets PRIVATE tflpipe)
target_compile_definitions(fuzz_targets PRIVATE TFLPIPE_FUZZ_PIPELINE="${CMAKE_CURRENT_SOURCE_DIR}/pipeline.yaml")
if(TFLPIPE_SANITIZE MATCHES fuzzer-no-link)
  add_executable(fuzz mutate.cpp)
  target_link_libraries(fuzz PRIVATE fuzz_targets tflpipe)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
