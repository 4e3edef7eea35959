# tflpipe_add_plugin(NAME SOURCE...) builds libNAME.so against the SDK.
function(tflpipe_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE tflpipe::tflpipe)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# tflpipe_add_cases(PLUGIN FILE_OR_FOLDER...) adds a CTest test that runs text cases with that plugin loaded.
function(tflpipe_add_cases plugin)
  add_test(NAME ${plugin}_cases COMMAND tflpipe::program test ${ARGN} --plugin-path $<TARGET_FILE:${plugin}>
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
