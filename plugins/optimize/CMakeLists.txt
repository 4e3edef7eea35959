tflpipe_shipped_plugin(optimize tflpipe_placement Boost::headers)
