tflpipe_core_part(eval Threads::Threads)
