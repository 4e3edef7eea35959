tflpipe_shipped_plugin(quantize)
# These loops see every activation of every sample, and -O2 leaves them scalar.
set_source_files_properties(calibration/histogram.cpp calibration/statistics.cpp PROPERTIES COMPILE_OPTIONS -O3)
