# A module that is loaded when pictures are read: linking the decoders would slow the start of every run.
pkg_check_modules(GraphicsMagick REQUIRED IMPORTED_TARGET GraphicsMagick)
add_library(tflpipe_pictures MODULE decoder.cpp)
target_link_libraries(tflpipe_pictures PRIVATE PkgConfig::GraphicsMagick Boost::headers)
install(TARGETS tflpipe_pictures LIBRARY DESTINATION lib)
