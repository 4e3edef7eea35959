tflpipe_core_part(text)
