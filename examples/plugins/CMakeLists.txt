cmake_minimum_required(VERSION 3.16)
project(tflpipe_example_plugins CXX)

find_package(tflpipe 1.0 REQUIRED)
tflpipe_add_plugin(swish swish.cpp)
tflpipe_add_plugin(dead_channels dead_channels.cpp)
tflpipe_add_plugin(layer_table layer_table.cpp)

enable_testing()
tflpipe_add_cases(swish swish.case)
