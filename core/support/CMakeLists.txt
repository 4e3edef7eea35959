pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(yaml_cpp REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp)
tflpipe_floor(support EXCEPT pictures/decoder.cpp sound/decoder.cpp
  LIBRARIES Boost::headers PkgConfig::libarchive PkgConfig::xxhash PkgConfig::yaml_cpp ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS TFLPIPE_VERSION="${PROJECT_VERSION}")

# Modules that are loaded when pictures or sound are read: linking the decoders would slow the start of every run.
pkg_check_modules(GraphicsMagick REQUIRED IMPORTED_TARGET GraphicsMagick)
add_library(tflpipe_pictures MODULE pictures/decoder.cpp)
target_link_libraries(tflpipe_pictures PRIVATE PkgConfig::GraphicsMagick Boost::headers)
pkg_check_modules(sound REQUIRED IMPORTED_TARGET sndfile soxr)
add_library(tflpipe_sound MODULE sound/decoder.cpp)
target_link_libraries(tflpipe_sound PRIVATE PkgConfig::sound)
add_dependencies(tflpipe tflpipe_pictures tflpipe_sound)
install(TARGETS tflpipe_pictures tflpipe_sound LIBRARY DESTINATION lib)
