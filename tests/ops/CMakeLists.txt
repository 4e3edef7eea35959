tflpipe_test_plugin(facts facts_plugin.cpp)
tflpipe_unit_tests(ops LIBRARIES tflpipe_ops)
