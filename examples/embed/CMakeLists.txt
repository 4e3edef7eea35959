cmake_minimum_required(VERSION 3.16)
project(tflpipe_embedded CXX)

find_package(tflpipe 1.0 REQUIRED)
add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE tflpipe::tflpipe)
