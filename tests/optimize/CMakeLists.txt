tflpipe_unit_tests(optimize SOURCES random_graph.cpp)
tflpipe_test_plugin(driver driver_plugin.cpp)
