find_package(CLI11 REQUIRED)
tflpipe_floor(commands OUTSIDE_ENGINE ON support LIBRARIES CLI11::CLI11)
# Parsing a few words needs no optimiser, and CLI11 is slow to compile with one.
target_compile_options(core_commands PRIVATE -O0)
