# Gives the library tflpipe::tflpipe, the program tflpipe::program, tflpipe_add_plugin and tflpipe_add_cases.
include(${CMAKE_CURRENT_LIST_DIR}/tflpipe-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TflpipePlugin.cmake)
