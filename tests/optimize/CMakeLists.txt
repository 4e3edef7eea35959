tflpipe_unit_tests(optimize SOURCES random_graph.cpp LIBRARIES tflpipe_transform)
tflpipe_test_plugin(driver driver_plugin.cpp)
