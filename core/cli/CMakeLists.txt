find_package(CLI11 REQUIRED)
tflpipe_core_part(cli tflpipe_targets tflpipe_files tflpipe_placement tflpipe_yaml CLI11::CLI11 spdlog::spdlog Threads::Threads)
# Parsing a few words needs no optimiser, and CLI11 is slow to compile with one.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
