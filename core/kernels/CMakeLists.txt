find_path(GEMMLOWP_INCLUDE_DIR gemmlowp/fixedpoint/fixedpoint.h REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)
tflpipe_floor(kernels)
# Without fmt's precompiled header: after Highway's target pragmas, GCC would use that header's flags in place of ours.
set_property(TARGET core_kernels PROPERTY LINK_LIBRARIES tflpipe_kernels PkgConfig::highway $<LINK_ONLY:fmt::fmt>)
target_include_directories(core_kernels SYSTEM PRIVATE ${GEMMLOWP_INCLUDE_DIR})
# A file that Highway compiles for several instruction sets includes itself, so it cannot be joined with others.
set_target_properties(core_kernels PROPERTIES UNITY_BUILD OFF)
# Integer sums wrap around, as they do in the runtimes.
target_compile_options(core_kernels PRIVATE -fwrapv)
# These have plain loops, which are vectorised only with both options.
set_source_files_properties(bilinear.cpp factors.cpp output_stage.cpp pooling.cpp
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
