tflpipe_test_plugin(wrong wrong_passes.cpp)
tflpipe_test_plugin(unsure unsure_passes.cpp)
tflpipe_test_plugin(rare rare_passes.cpp)
