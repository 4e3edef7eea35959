tflpipe_unit_tests(data)
