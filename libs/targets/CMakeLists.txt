tflpipe_private_library(targets tflpipe_placement tflpipe_yaml)
tflpipe_ship_data(${PROJECT_SOURCE_DIR}/targets targets)
