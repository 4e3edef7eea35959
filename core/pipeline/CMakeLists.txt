tflpipe_floor(pipeline ON verify LIBRARIES Boost::filesystem ${CMAKE_DL_LIBS})
