add_library(tflpipe_python MODULE library.cpp)
target_link_libraries(tflpipe_python PRIVATE tflpipe tflpipe_pipeline fmt::fmt)
install(TARGETS tflpipe_python LIBRARY DESTINATION lib)

# A wheel has the package around the installation instead.
if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tflpipe/python)
  tflpipe_ship_data(tflpipe python/tflpipe)
endif()
