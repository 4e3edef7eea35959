tflpipe_shipped_plugin(c tflpipe_verify)
tflpipe_ship_data(kernels kernels)
tflpipe_ship_data(rig rig)
