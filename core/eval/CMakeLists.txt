tflpipe_core_part(eval Threads::Threads)
if(TFLPIPE_SANITIZE MATCHES fuzzer)
  target_compile_definitions(core_eval PRIVATE TFLPIPE_FUZZING)
endif()
