tflpipe_unit_tests(graph)
