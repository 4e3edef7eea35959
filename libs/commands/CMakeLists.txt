find_package(CLI11 REQUIRED)
tflpipe_private_library(commands tflpipe_files CLI11::CLI11)
# Parsing a few words needs no optimiser, and CLI11 is slow to compile with one.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
