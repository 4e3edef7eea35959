tflpipe_floor(transform ON targets)
