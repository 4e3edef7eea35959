find_path(GEMMLOWP_INCLUDE_DIR gemmlowp/fixedpoint/fixedpoint.h REQUIRED)
tflpipe_floor(kernels)
target_include_directories(core_kernels SYSTEM PRIVATE ${GEMMLOWP_INCLUDE_DIR})
