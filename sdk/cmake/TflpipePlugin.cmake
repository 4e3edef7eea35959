# tflpipe_add_plugin(NAME SOURCE...) builds libNAME.so against the SDK.
function(tflpipe_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE tflpipe::tflpipe)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
