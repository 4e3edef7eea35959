cmake_minimum_required(VERSION 3.16)
project(@NAME@ CXX)

# PATHS is where the tflpipe that wrote this file was; -DCMAKE_PREFIX_PATH=... comes first.
find_package(tflpipe 1.0 REQUIRED PATHS [==[@PREFIX@]==])

tflpipe_add_plugin(@NAME@ plugin.cpp)

enable_testing()
tflpipe_add_cases(@NAME@ plugin.case)
