find_package(FlatBuffers CONFIG REQUIRED NAMES FlatBuffers flatbuffers Flatbuffers GLOBAL)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(headers ${generated}/metadata_generated.h ${generated}/metadata_bfbs_generated.h)
add_custom_command(
  OUTPUT ${headers}
  COMMAND flatbuffers::flatc --cpp --scoped-enums --bfbs-gen-embed --binary --schema --no-warnings
          -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/metadata.fbs
  DEPENDS metadata.fbs)

tflpipe_private_library(metadata tflpipe_archive flatbuffers::flatbuffers_shared)
target_sources(tflpipe_metadata PRIVATE ${headers})
target_include_directories(tflpipe_metadata SYSTEM PRIVATE ${generated})
