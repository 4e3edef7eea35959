find_package(Boost CONFIG REQUIRED COMPONENTS filesystem GLOBAL)
tflpipe_core_part(data
  tflpipe_archive tflpipe_files tflpipe_metadata Boost::headers Boost::filesystem ${CMAKE_DL_LIBS})
add_dependencies(tflpipe tflpipe_pictures)
