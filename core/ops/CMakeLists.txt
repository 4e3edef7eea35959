tflpipe_floor(ops ON ir kernels LIBRARIES Eigen3::Eigen)
target_include_directories(core_ops SYSTEM PRIVATE ${GEMMLOWP_INCLUDE_DIR})

# Each file FOLDER/definitions/NAME.cpp has a function define_NAME, which definition.cpp calls.
file(GLOB definition_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */definitions/*.cpp)
list(TRANSFORM definition_files REPLACE "^tensor/" "tensor_ops/" OUTPUT_VARIABLE calls)
list(TRANSFORM calls REPLACE "^(.+)/definitions/(.+)\\.cpp$" "TFLPIPE_DEFINITIONS(\\1, \\2)\n")
string(CONCAT calls ${calls})
file(CONFIGURE OUTPUT generated/definition_files.inc CONTENT "${calls}")
set_property(SOURCE definition.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

# These hold the elementwise loops, which are vectorised only with both options.
set_source_files_properties(
  tensor/definitions/arithmetic.cpp tensor/definitions/conversions.cpp tensor/definitions/functions.cpp
  tensor/definitions/reductions.cpp tensor/quantized_arithmetic.cpp tensor/steps.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

# Integer sums wrap around, as they do in the runtimes.
tflpipe_sources(network_sources network)
set_property(SOURCE ${network_sources} APPEND PROPERTY COMPILE_OPTIONS -fwrapv)
