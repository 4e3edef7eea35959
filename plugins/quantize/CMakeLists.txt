tflpipe_shipped_plugin(quantize tflpipe_verify Eigen3::Eigen)
# These loops see every weight, or every activation of every sample, and -O2 leaves them scalar.
set_source_files_properties(calibration/histogram.cpp calibration/statistics.cpp channels.cpp encoding.cpp
                            PROPERTIES COMPILE_OPTIONS -O3)
