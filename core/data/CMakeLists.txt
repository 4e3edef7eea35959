find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
tflpipe_core_part(data tflpipe_archive tflpipe_files Boost::headers)
target_include_directories(core_data SYSTEM PRIVATE ${STB_INCLUDE_DIR})
