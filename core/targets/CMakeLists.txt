tflpipe_floor(targets ON format)
tflpipe_ship_data(${PROJECT_SOURCE_DIR}/targets targets)
