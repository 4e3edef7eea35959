find_package(nlohmann_json REQUIRED)
tflpipe_floor(ir ON support LIBRARIES Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json PkgConfig::xxhash)
# Its loops over whole tensors are vectorised only with both options.
set_source_files_properties(array_conversion.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
target_include_directories(core_ir PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
