tflpipe_test_plugin(facts facts_plugin.cpp)
