find_package(Boost CONFIG REQUIRED COMPONENTS filesystem GLOBAL)
tflpipe_core_part(pipeline tflpipe_archive tflpipe_files tflpipe_metadata tflpipe_placement tflpipe_yaml
  Boost::headers Boost::filesystem ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS TFLPIPE_VERSION="${PROJECT_VERSION}")
tflpipe_ship_data(bridge bridge)
