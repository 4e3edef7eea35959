tflpipe_floor(targets ON format)
tflpipe_ship_data(${PROJECT_SOURCE_DIR}/targets targets)
# GCC 12 takes the move of a long string for an overrun of a short one's buffer.
set_source_files_properties(problems.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>;$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>")
