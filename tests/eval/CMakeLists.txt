tflpipe_unit_tests(eval)

# For tests/bench/evaluator.py.
set(operators ${PROJECT_SOURCE_DIR}/plugins/operators)
add_executable(time_evaluator time_evaluator.cpp
               ${operators}/detection_post_process.cpp ${operators}/transposed_convolution_with_bias.cpp)
target_include_directories(time_evaluator PRIVATE ${operators})
target_link_libraries(time_evaluator PRIVATE tflpipe tflpipe_format fmt::fmt)
set_target_properties(time_evaluator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
