tflpipe_test_plugin(wrong wrong_passes.cpp)
