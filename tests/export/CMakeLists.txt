set(runtimes ${PROJECT_SOURCE_DIR}/plugins/mace/engine.cpp ${PROJECT_SOURCE_DIR}/plugins/tinymaix/runtime.cpp)
tflpipe_unit_tests(export SOURCES ${runtimes} LIBRARIES tflpipe_pipeline)
target_include_directories(export_tests PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
