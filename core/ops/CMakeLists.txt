find_path(GEMMLOWP_INCLUDE_DIR gemmlowp/fixedpoint/fixedpoint.h REQUIRED)
tflpipe_core_part(ops)
target_include_directories(core_ops SYSTEM PRIVATE ${GEMMLOWP_INCLUDE_DIR})
