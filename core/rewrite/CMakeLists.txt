tflpipe_core_part(rewrite)
