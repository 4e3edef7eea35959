find_package(FlatBuffers CONFIG REQUIRED NAMES FlatBuffers flatbuffers Flatbuffers GLOBAL)
tflpipe_floor(format ON ops LIBRARIES Boost::headers flatbuffers::flatbuffers_shared)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(core_format SYSTEM PRIVATE ${generated})
foreach(schema tflite/schema.fbs metadata/metadata.fbs)
  cmake_path(GET schema STEM name)
  set(headers ${generated}/${name}_generated.h ${generated}/${name}_bfbs_generated.h)
  add_custom_command(
    OUTPUT ${headers}
    COMMAND flatbuffers::flatc --cpp --scoped-enums --bfbs-gen-embed --binary --schema --no-warnings
            -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
  target_sources(core_format PRIVATE ${headers})
endforeach()
