tflpipe_test_plugin(sample sample_passes.cpp)

# One source, with one fault at a time.
foreach(fault newer_sdk other_library no_entry throws taken_name unknown_symbol)
  tflpipe_test_plugin(${fault} faulty_plugin.cpp)
  string(TOUPPER ${fault} macro)
  target_compile_definitions(${fault}_test_plugin PRIVATE ${macro})
endforeach()
