tflpipe_core_part(text Boost::headers)
