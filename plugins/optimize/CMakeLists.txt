tflpipe_shipped_plugin(optimize Boost::headers)
