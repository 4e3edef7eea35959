tflpipe_unit_tests(yaml LIBRARIES tflpipe_yaml)
