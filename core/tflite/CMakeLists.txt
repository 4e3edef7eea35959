find_package(FlatBuffers CONFIG REQUIRED NAMES FlatBuffers flatbuffers Flatbuffers)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/schema_generated.h ${generated}/schema_bfbs_generated.h
  COMMAND flatbuffers::flatc --cpp --scoped-enums --bfbs-gen-embed --binary --schema --no-warnings
          -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs
  DEPENDS schema.fbs)

tflpipe_core_part(tflite flatbuffers::flatbuffers_shared)
target_sources(core_tflite PRIVATE ${generated}/schema_generated.h ${generated}/schema_bfbs_generated.h)
target_include_directories(core_tflite SYSTEM PRIVATE ${generated})
