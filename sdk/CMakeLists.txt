add_library(tflpipe_headers INTERFACE)
target_include_directories(tflpipe_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(tflpipe_headers INTERFACE cxx_std_20)
install(DIRECTORY include/ DESTINATION include)
tflpipe_ship_data(template template)
