find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
tflpipe_core_part(view tflpipe_archive tflpipe_files tflpipe_lowering tflpipe_metadata tflpipe_placement)
target_include_directories(core_view SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
tflpipe_ship_data(page page)
