tflpipe_test_plugin(trouble trouble_plugin.cpp)
