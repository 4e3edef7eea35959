find_path(GEMMLOWP_INCLUDE_DIR gemmlowp/fixedpoint/fixedpoint.h REQUIRED)
tflpipe_floor(ops ON ir LIBRARIES Eigen3::Eigen)
target_include_directories(core_ops SYSTEM PRIVATE ${GEMMLOWP_INCLUDE_DIR})

# These hold the elementwise loops, which are vectorised only with both options.
set_source_files_properties(
  tensor/arithmetic.cpp tensor/conversions.cpp tensor/functions.cpp tensor/quantized_arithmetic.cpp
  tensor/reductions.cpp tensor/steps.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

# Integer sums wrap around, as they do in the runtimes.
tflpipe_sources(network_sources network)
set_property(SOURCE ${network_sources} APPEND PROPERTY COMPILE_OPTIONS -fwrapv)
set_property(SOURCE network/factors.cpp network/output_stage.cpp network/pooling.cpp network/resize.cpp
             APPEND PROPERTY COMPILE_OPTIONS -O3 -fno-trapping-math)
set_property(SOURCE network/matrix.cpp network/depthwise_convolution.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
