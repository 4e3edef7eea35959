cmake_minimum_required(VERSION 3.25)
project(tflpipe VERSION 1.0.0 LANGUAGES C CXX
        DESCRIPTION "Optimise, quantise, fit and export .tflite models, with evidence that they still compute the same")

option(TFLPIPE_TESTS "Build the tests and benchmarks" OFF)
option(TFLPIPE_DAEMON "Build tflpiped, which needs Linux" ON)
option(TFLPIPE_UNITY "Compile each folder as one file: quicker from cold, slower after one edit" ON)
option(TFLPIPE_WERROR "Treat warnings as errors" OFF)
set(TFLPIPE_SANITIZE "" CACHE STRING "Sanitisers to build with, such as address,undefined")

if(SKBUILD)
  # pip's environment may have TensorFlow's own protobuf and FlatBuffers, which do not go with the system's libraries.
  set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
endif()

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Layout.cmake)
include(sdk/cmake/TflpipePlugin.cmake)

find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)

include(cmake/PrecompiledHeader.cmake)

add_subdirectory(sdk)
add_subdirectory(core)
tflpipe_add_each_subdirectory(plugins)
tflpipe_ship_data(pipelines pipelines)
if(TFLPIPE_DAEMON)
  add_subdirectory(daemon)
endif()
add_subdirectory(python)
add_subdirectory(packaging)

if(TFLPIPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
