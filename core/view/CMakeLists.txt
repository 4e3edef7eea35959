find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
tflpipe_floor(view OUTSIDE_ENGINE ON pipeline)
target_include_directories(core_view SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
tflpipe_ship_data(page page)
