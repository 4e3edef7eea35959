add_library(tflpipe_python MODULE library.cpp)
target_link_libraries(tflpipe_python PRIVATE tflpipe tflpipe_pipeline fmt::fmt)
install(TARGETS tflpipe_python LIBRARY DESTINATION lib)

# The program runs plugins with this copy of the package, which also serves those who do without pip.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tflpipe/python)
tflpipe_ship_data(tflpipe python/tflpipe)
