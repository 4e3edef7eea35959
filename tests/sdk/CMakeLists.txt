tflpipe_unit_tests(sdk)
