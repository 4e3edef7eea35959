tflpipe_shipped_plugin(optimize tflpipe_transform Boost::headers)
