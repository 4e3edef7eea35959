find_package(Boost CONFIG REQUIRED COMPONENTS filesystem GLOBAL)
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
tflpipe_core_part(pipeline tflpipe_files tflpipe_placement tflpipe_yaml
  Boost::headers Boost::filesystem PkgConfig::libarchive ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS TFLPIPE_VERSION="${PROJECT_VERSION}")
tflpipe_ship_data(bridge bridge)
