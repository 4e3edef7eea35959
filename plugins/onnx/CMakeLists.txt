# libonnx needs all of protobuf, whose load would add 4 ms to every start. Its schema alone needs only protobuf-lite.
find_package(Protobuf REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto PATH_SUFFIXES include REQUIRED)
cmake_path(GET ONNX_SCHEMA PARENT_PATH schema_folder)
add_custom_command(OUTPUT onnx.pb.cc onnx.pb.h DEPENDS ${ONNX_SCHEMA}
  COMMAND protobuf::protoc --proto_path=${schema_folder} --cpp_out=lite:. ${ONNX_SCHEMA})

tflpipe_shipped_plugin(onnx tflpipe_verify protobuf::libprotobuf-lite)
target_sources(onnx_plugin PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb.cc)
target_include_directories(onnx_plugin SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${GEMMLOWP_INCLUDE_DIR})
target_compile_options(onnx_plugin PRIVATE -ffunction-sections -fdata-sections)
target_link_options(onnx_plugin PRIVATE LINKER:--gc-sections)
