include(../cmake/SchemaHeaders.cmake)

add_library(tflpipe_headers INTERFACE)
target_include_directories(tflpipe_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${schema_headers}>
  $<INSTALL_INTERFACE:include>)
target_compile_features(tflpipe_headers INTERFACE cxx_std_20)
install(DIRECTORY include/ ${schema_headers}/ DESTINATION include)
tflpipe_ship_data(template template)
