tflpipe_unit_tests(export)
